import { events } from './formats/events.ts';
import { goJson } from './formats/go-json.ts';
import { junit } from './formats/junit.ts';
import { libtest } from './formats/libtest.ts';
import type { Format } from './formats/report.ts';
import { tap } from './formats/tap.ts';
import * as node from './hooks/node-runners.ts';
import { PYTHON_HOOKS, SITE_CUSTOMIZE } from './hooks/python.ts';
import * as shims from './hooks/shims.ts';

/** A hook makes its runner report, go on after a failure, and keep to the wanted files. */
export interface TestRunner {
  readonly name: string;
  readonly format: Format;
  /** A hook for a Node process whose main file has this path, or else imports this. */
  readonly node?: { readonly path?: RegExp; readonly imports?: RegExp; readonly hook: string };
  /** A hook in front of a program on the PATH, and of the project's wrapper for it. */
  readonly shim?: { readonly program: string; readonly wrapper?: string; readonly hook: string };
  /** Other files that its hook needs. */
  readonly files?: Readonly<Record<string, string>>;
}

const python = { 'python/sitecustomize.py': SITE_CUSTOMIZE, 'python/hooks.txt': PYTHON_HOOKS };

export const RUNNERS: readonly TestRunner[] = [
  { name: 'pytest', format: events('::'), files: python },
  { name: 'unittest', format: events('::'), files: python },
  {
    name: 'node:test',
    format: events(' > '),
    node: { imports: /(from|require\()\s*['"]node:test['"]/, hook: node.NODE_TEST },
  },
  {
    name: 'vitest',
    format: events(' > '),
    node: { path: /\/vitest\/vitest\.mjs$/, hook: node.VITEST },
    files: { 'vitest-reporter.mjs': node.VITEST_REPORTER },
  },
  {
    name: 'jest',
    format: events(' > '),
    node: { path: /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, hook: node.JEST },
    files: { 'jest-filter.cjs': node.JEST_FILTER },
  },
  {
    name: 'mocha',
    format: events(' > '),
    node: { path: /\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.[cm]?js)?$/, hook: node.MOCHA },
  },
  { name: 'ava', format: events(' > '), node: { path: /\/ava\/(entrypoints\/)?cli\.m?js$/, hook: node.AVA } },
  {
    name: 'TAP',
    format: tap,
    node: { path: /\/node_modules\/tape?\/(bin|dist)\//, imports: /(from|require\()\s*['"]tape?['"]/, hook: node.TAP },
  },
  { name: 'go', format: goJson, shim: { program: 'go', hook: shims.GO }, files: { 'go.awk': shims.GO_OUTPUT } },
  {
    name: 'cargo',
    format: libtest,
    shim: { program: 'cargo', hook: shims.CARGO },
    files: { 'cargo.awk': shims.CARGO_OUTPUT },
  },
  { name: 'maven', format: junit, shim: { program: 'mvn', wrapper: 'mvnw', hook: shims.MAVEN } },
  {
    name: 'gradle',
    format: junit,
    shim: { program: 'gradle', wrapper: 'gradlew', hook: shims.GRADLE },
    files: { 'init.gradle': shims.GRADLE_INIT },
  },
];
