// The package registries of each ecosystem: the well-known ones, the user's own, and those that a project names.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readBounded } from '../../../lib/bounded-file.ts';
import { entriesOf, tryRead } from '../../../lib/file-system.ts';
import { targetOf } from '../../../lib/network/address.ts';
import { isHostName, patternOf } from '../../../lib/network/host-patterns.ts';

export interface Ecosystem {
  /** As a prompt names it. */
  readonly name: string;
  /** The rows of the table of toolchains whose settings may name its registries. */
  readonly toolchains: readonly string[];
  /** The default registries, with the hosts that their downloads come from. */
  readonly hosts: readonly string[];
  /** A project that has one of these uses it. They may also name registries. */
  readonly files: readonly string[];
  /** The variables that keep its tools off the network, so that they build from their caches and nobody is asked. */
  readonly offline: readonly string[];
  /** Commands whose purpose is to download. */
  readonly downloads?: RegExp;
  /** With this file, its tools use the network only for what they lack. */
  readonly lockFile?: string;
}

export const ECOSYSTEMS: readonly Ecosystem[] = [
  {
    name: 'npm',
    toolchains: ['npm', 'pnpm'],
    hosts: ['registry.npmjs.org', 'registry.yarnpkg.com', 'repo.yarnpkg.com'],
    files: ['package.json', '.npmrc', '.yarnrc', '.yarnrc.yml'],
    offline: [],
  },
  {
    name: 'Python',
    toolchains: ['pip', 'uv'],
    hosts: ['pypi.org', 'files.pythonhosted.org'],
    files: ['pyproject.toml', 'requirements.txt', 'setup.py', 'uv.toml', 'Pipfile'],
    offline: ['UV_OFFLINE'],
    downloads: /\buv (add|lock|pip (install|compile|sync)|tool|python install|run .*--with)\b|\buvx /,
  },
  {
    name: 'Cargo',
    toolchains: ['cargo'],
    hosts: ['index.crates.io', 'static.crates.io', 'crates.io'],
    files: ['Cargo.toml', '.cargo/config.toml'],
    offline: ['CARGO_NET_OFFLINE'],
    downloads: /\bcargo (add|fetch|update|install|search|info|vendor)\b/,
    lockFile: 'Cargo.lock',
  },
  { name: 'Go', toolchains: ['go'], hosts: ['proxy.golang.org', 'sum.golang.org'], files: ['go.mod'], offline: [] },
  {
    name: 'Maven and Gradle',
    toolchains: ['maven', 'gradle'],
    hosts: [
      'repo.maven.apache.org',
      'repo1.maven.org',
      'plugins.gradle.org',
      'plugins-artifacts.gradle.org',
      'services.gradle.org',
    ],
    files: ['pom.xml', 'build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'],
    offline: ['HEDDLE_GRADLE_OFFLINE'],
    downloads: /\bgradlew? .*(--refresh-dependencies|\bdependencies\b)/,
  },
];

const REGISTRY_KEY = /registry|index|find[-_]links|^url$|^GO(PROXY|SUMDB)$/i;
const ADDRESS = /https?:\/\/[^\s"'<>,|]+/gi;
/** In a project's files, `url` alone may as well be its home page. */
const PROJECT_REGISTRY =
  /(?:registry(?:Server)?|index(?:-url)?|find-links|^-i|\[\[(?:tool\.\w+\.)?(?:index|source)\]\][^[]{0,200}?url|<(?:plugin)?repository>[^/]{0,200}(?:<\/(?:id|name)>[^/]{0,200}){0,2}<url>|\bmaven\b[\s{(]{1,40}(?:url)?(?:\s?=\s?uri\()?)["'\s=:[]{0,10}(?:sparse\+)?(https?:\/\/[^\s"'<>,]+)/gim;
const MAX_FILE_MEGABYTES = 1;
const MAX_FOLDERS = 100;

function hostsIn(text: string): string[] {
  const urls = (text.match(ADDRESS) ?? []).flatMap((address) => URL.parse(address) ?? []);
  return urls.map(targetOf).flatMap((target) => (isHostName(target.host) ? patternOf(target) : []));
}

/** The registries that one of a tool's settings or variables names. */
export const registriesIn = (key: string, value: string): string[] => (REGISTRY_KEY.test(key) ? hostsIn(value) : []);

/** Whether the workspace, or a folder at its top, has a project of this ecosystem. */
export function isUsedIn(root: string, { files }: Ecosystem): boolean {
  const folders = entriesOf(root).filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
  const names = ['', ...folders.slice(0, MAX_FOLDERS).map(({ name }) => name)];
  return names.some((name) => files.some((file) => existsSync(join(root, name, file))));
}

/** A model can write these files, so what they name is never allowed without being shown as theirs. */
export function projectRegistries(root: string, { files }: Ecosystem): string[] {
  const plainFiles = files.filter((file) => existsSync(join(root, file)));
  const texts = plainFiles.map((file) => tryRead(() => readBounded(join(root, file), MAX_FILE_MEGABYTES).toString()));
  return texts.flatMap((text = '') =>
    [...text.matchAll(PROJECT_REGISTRY)].flatMap(([, address = '']) => hostsIn(address)),
  );
}
