import { posix } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../../lib/json.ts';
import type { TestResult } from '../suite-run.ts';
import { type Format, relativeTo } from './report.ts';

const Metadata = z.object({
  workspace_root: z.string(),
  workspace_default_members: z.array(z.string()).optional(),
  packages: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      targets: z.array(
        z.object({
          name: z.string(),
          kind: z.array(z.string()),
          src_path: z.string(),
          test: z.boolean(),
          doctest: z.boolean(),
        }),
      ),
    }),
  ),
});

/** The file of the innermost module that has one. */
function fileOfTest(name: string, [main = '', ...others]: readonly string[]): string {
  for (const modules = name.split('::').slice(0, -1); modules.length > 0; modules.pop()) {
    const stem = posix.join(posix.dirname(main), ...modules.slice(0, 20));
    const file = others.find((path) => path === `${stem}.rs` || path === `${stem}/mod.rs`);
    if (file) return file;
  }
  return main;
}

/** What one test binary printed. */
function readBinary(text: string, group: string, fileOf: (name: string) => string | undefined) {
  const hasEnded = /^test result: /m.test(text);
  const failures = new Set(/^failures:\n((?: {4}.*\n)+)\ntest result/m.exec(text)?.[1]?.split(/\n? {4}|\n/));
  const messages = new Map<string, string>();
  for (const part of text.split(/^---- /m).slice(1)) {
    const [, name = '', message = ''] = /^(.*) stdout ----\n([\s\S]*)/.exec(part) ?? [];
    messages.set(name, message.split(/^(?:failures|successes):$/m)[0] ?? '');
  }
  const found: (TestResult & { line: number })[] = [];
  const results = text.split(/^failures:$/m)[0] ?? '';
  for (const [, title = '', rest = ''] of results.matchAll(/^test (.{1,1000}?) \.\.\. (.*)/gm)) {
    const name = title.replace(/ - (should panic|compile fail|compile)$/, '');
    const hasFailed = rest.startsWith('FAILED') || failures.has(name);
    // A test's own output can come between its name and its result.
    if (!hasEnded && !hasFailed && !/^(ok$|ignored)/.test(rest)) continue;
    const [place = '', line = 0] = / ?\(line (\d+)\)/.exec(name) ?? [];
    const file = fileOf(name);
    found.push({
      id: `${group} ${name.replace(place, '').replace(/ -$/, '')}`,
      status: hasFailed ? 'failed' : rest.startsWith('ignored') ? 'skipped' : 'passed',
      group,
      ...(file && { file }),
      message: messages.get(name) ?? '',
      line: Number(line),
    });
  }
  // The examples of one item differ only in their order.
  const tests = found.sort((a, b) => a.line - b.line).map(({ line: _, ...test }) => test);
  return { tests, hasCrashed: !hasEnded && /^running \d+ test|^error: (doc)?test failed/m.test(text) };
}

/** The text of `cargo test`, after that of `cargo metadata`. A group is a target's main file, or a crate's doc tests. */
export const libtest: Format = (text, { root }) => {
  const metadata = Metadata.safeParse(parseJson(text.slice(0, text.indexOf('\n')))).data;
  const inWorkspace = (path: string) => relativeTo(root, posix.resolve(metadata?.workspace_root ?? root, path));
  const tests: TestResult[] = [];
  const broken: { group: string; message: string }[] = [];
  const unfinished: string[] = [];
  const ran = new Set<string>();

  const [building = '', ...binaries] = text.split(/^ +(?=Running .*\)$|Doc-tests \S+$)/m);
  for (const binary of binaries) {
    const crate = /^Doc-tests (\S+)/.exec(binary)?.[1];
    const sources = /^heddle: sources (.*)/m.exec(binary)?.[1]?.split(/(?<!\\) /) ?? [];
    const files = sources.map((path) => inWorkspace(path.replaceAll('\\ ', ' '))).filter((it) => it.endsWith('.rs'));
    const group = crate ? `${crate} (doc)` : (files[0] ?? /^Running (?:unittests )?(\S+)/.exec(binary)?.[1] ?? '');
    const read = readBinary(binary, group, (name) =>
      crate ? inWorkspace(name.split(' - ')[0] ?? '') : fileOfTest(name, files),
    );
    ran.add(group);
    for (const test of read.tests) tests.push(test);
    if (read.hasCrashed && /^error: /m.test(binary))
      broken.push({ group, message: binary.replace(/^heddle.*\n/m, '') });
    else if (read.hasCrashed) unfinished.push(group);
  }

  const failed = [...building.matchAll(/^error: could not compile `(.*?)`(?: \((.*?)\))?/gm)];
  const message = building.slice(building.search(/^error/m));
  const isEveryTarget = /^heddle: every target$/m.test(building);
  for (const { id, name, targets } of failed.length > 0 ? (metadata?.packages ?? []) : []) {
    const isDefault = metadata?.workspace_default_members?.includes(id) ?? true;
    for (const target of targets) {
      const label = /^(test|bin|example|bench)$/.test(target.kind[0] ?? '') ? `"${target.name}"` : 'lib';
      const isNamed = failed.some(([, crate, what = '']) => crate === name && what.includes(label));
      if (!isNamed && !(isEveryTarget && isDefault)) continue;
      const doc = `${target.name.replaceAll('-', '_')} (doc)`;
      for (const group of [target.test && inWorkspace(target.src_path), target.doctest && isEveryTarget && doc])
        if (group && !ran.has(group)) broken.push({ group, message });
    }
  }
  if (failed.length > 0 && ran.size === 0) broken.push({ group: '', message });
  return { tests, broken, unfinished };
};
