// Finds the folders that the user's programs need. Nothing that a workspace says is believed without proof.

import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { readBounded } from '../../../lib/bounded-file.ts';
import { entriesOf, tryRead } from '../../../lib/file-system.ts';
import { holdsHome, isInside } from '../../../lib/paths.ts';

const MAX_LINKS = 40;
/** One of these beside a `bin` shows that its programs need more than that folder. */
const TOOLCHAIN_MARKERS = ['lib', 'libexec', 'pkg/tool', 'versions', 'installs'];
/** What programs need beside their folder, by the file that shows what kind they are. The rest may be private. */
const TOOLCHAIN_PARTS: Readonly<Record<string, readonly string[]>> = {
  '.': ['bin', 'sbin', 'shims', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share', 'etc/npmrc'],
  'pyvenv.cfg': ['pyvenv.cfg', 'pip.conf'],
  'conda-meta': ['ssl', 'compiler_compat', 'x86_64-conda-linux-gnu', 'aarch64-conda-linux-gnu'],
  'pkg/tool': ['pkg', 'src', 'api', 'misc', 'go.env', 'VERSION'],
  'bin/java': ['conf', 'jre', 'jmods', 'release'],
  'bin/m2.conf': ['boot', 'conf'],
  // pyenv and rbenv, and then asdf and mise.
  versions: ['versions', 'version', 'plugins', 'pyenv.d', 'rbenv.d'],
  installs: ['installs', 'plugins'],
  Cellar: ['Cellar', 'opt', 'Homebrew', 'Library', 'etc/ca-certificates', 'etc/openssl@3'],
};

/** Every link that is followed on the way to an existing path, and then the real path. */
function stepsTo(path: string): string[] {
  const steps: string[] = [];
  let at = '/';
  const left = path.split('/');
  for (let name = left.shift(); name !== undefined && steps.length < MAX_LINKS; name = left.shift()) {
    const next = join(at, name);
    if (lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink()) {
      steps.push(next);
      const target = readlinkSync(next);
      if (target.startsWith('/')) at = '/';
      left.unshift(...target.split('/'));
    } else at = next;
  }
  return [...steps, at];
}

/** Whether an existing path is in one of the folders, or leads through one, where a model could redirect it. */
export const passesThrough = (folders: readonly string[], path: string): boolean =>
  stepsTo(path).some((step) => ['/proc', ...folders].some((folder) => isInside(folder, step)));

/** The paths that a link names, one after another. */
export function targetsOf(link: string): string[] {
  const targets: string[] = [];
  for (let at = link; targets.length < MAX_LINKS && existsSync(at) && lstatSync(at).isSymbolicLink(); ) {
    const target = readlinkSync(at);
    const named = resolve(dirname(at), target);
    at = target.includes('..') ? resolve(realpathSync(dirname(at)), target) : named;
    targets.push(at);
  }
  return targets.filter(existsSync);
}

/** A folder of programs, and what they need beside them. Its parent may be a project, so that is never taken whole. */
function toolchainOf(folder: string): string[] | undefined {
  const parent = dirname(folder);
  if (basename(parent) === 'node_modules') return [parent];
  if (parent === join(homedir(), '.local')) return [folder, join(parent, 'lib')];
  const has = (part: string) => existsSync(join(parent, part));
  if (!/^(s?bin|shims)$/.test(basename(folder)) || !TOOLCHAIN_MARKERS.some(has) || isInside(parent, homedir()))
    return undefined;
  const parts = Object.entries(TOOLCHAIN_PARTS)
    .flatMap(([marker, names]) => (has(marker) ? names.filter(has) : []))
    .map((part) => join(parent, part));
  return [folder, ...parts.filter((path) => isInside(realpathSync(parent), realpathSync(path)))];
}

/** What a linked program needs. */
function installationOf(program: string): string[] {
  const [modules] = /^.*?\/node_modules(?=\/)/.exec(program) ?? [];
  return modules ? [modules] : (toolchainOf(dirname(program)) ?? [program]);
}

/** The folders that programs are installed in, such as a virtual environment for its `bin`. */
export const prefixesOf = (paths: readonly string[]): string[] =>
  paths.flatMap((path) => (basename(path) === 'bin' && !holdsHome(dirname(path)) ? dirname(path) : []));

/** The interpreter that an environment was made from. One that was made with `--copies` has no link to it. */
function baseInterpreter(environment: string): string[] {
  const settings = tryRead(() => readBounded(join(environment, 'pyvenv.cfg'), 0.1).toString());
  const [, home] = /^home *= *(\/.*?)\s*$/m.exec(settings ?? '') ?? [];
  return home ? [resolve(home, 'python3')].filter(existsSync) : [];
}

/** The parts of the Python installations that an environment's interpreter leads to. Any other target gives nothing. */
export function pythonOf(environment: string, untrusted: readonly string[]): string[] {
  return [...targetsOf(join(environment, 'bin/python')), ...baseInterpreter(environment)].flatMap((program) => {
    if (!/\/bin\/(python|pypy)[\d.]*t?$/.test(program) || passesThrough(untrusted, program)) return [];
    const prefix = dirname(dirname(program));
    const real = realpathSync(prefix);
    const parts = ['bin', 'lib', 'lib64', 'include']
      .map((part) => join(prefix, part))
      .filter((path) => existsSync(path) && dirname(realpathSync(path)) === real);
    const hasLibrary = (part: string) =>
      entriesOf(part).some(({ name }) => /^(python|pypy)\d/.test(name) && existsSync(join(part, name, 'os.py')));
    return !holdsHome(real) && parts.some(hasLibrary) ? parts : [];
  });
}

/** The folders on the PATH, their toolchains, and what the links in them lead to, as those of pipx do. */
export function programsOn(path: readonly string[], untrusted: readonly string[]): string[] {
  const isTrusted = (at: string) => existsSync(at) && !passesThrough(untrusted, at);
  const found = [...new Set(path)].filter(isTrusted).flatMap((folder) => {
    // The system's own links lead only to the system's own folders.
    const links = /^(\/usr)?\/s?bin$/.test(folder) ? [] : entriesOf(folder).filter((entry) => entry.isSymbolicLink());
    const linked = links
      .map(({ name }) => join(folder, name))
      .filter(isTrusted)
      .flatMap(targetsOf)
      .filter((target) => dirname(target) !== folder && !lstatSync(realpathSync(target)).isDirectory());
    return [
      ...(toolchainOf(folder) ?? (isInside(folder, homedir()) ? [] : [folder])),
      ...linked.flatMap(installationOf),
    ];
  });
  const folders = [...new Set(found)];
  return [...folders, ...prefixesOf(folders).flatMap((prefix) => pythonOf(prefix, untrusted))];
}
