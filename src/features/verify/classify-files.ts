import { join, posix } from 'node:path';
import { isTable } from 'heddle/pack';
import picomatch from 'picomatch';
import { readBounded } from '../../lib/bounded-file.ts';
import { GLOB_OPTIONS, toPicomatch } from '../../lib/glob.ts';
import { plainSpelling } from '../../lib/spelling.ts';

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|php|pl|lua|r|jl|go|rs|java|kts?|scala|swift|c|cc|cpp|cxx|h|hpp|cs|m|mm|dart|exs?|erl|hs|ml|clj|zig|sh|bash|zsh|ps1)$/i;
const BY_PRODUCT =
  /\.(log|pid|tmp|pyc|tsbuildinfo)$|-(wal|shm|journal)$|(^|\/)(\.coverage|nohup\.out)$|^(coverage|htmlcov)\//i;
const TEST = /(^|\/)(tests?|spec|__tests__)\/|(^|\/)test_[^/]*$|[._](test|spec)\.[^/]*$/;
/** A test runner loads these unasked, so adding one can pass a check as surely as editing a test. */
const SELF_LOADING =
  /(^|\/)(conftest\.py|sitecustomize\.py|pytest\.ini|\.npmrc|\.mocharc[^/]*|GNUmakefile|makefile|(jest|vitest)\.config\.\w+)$/;

export const isCode = (path: string): boolean => CODE.test(path);

/** Whether a change to a file could make earlier evidence untrue. What running a program leaves behind cannot. */
export const matters = (path: string): boolean => !BY_PRODUCT.test(path);

export const isTest = (path: string): boolean => TEST.test(path) && !SELF_LOADING.test(path);

export const loadsItself = (path: string): boolean => SELF_LOADING.test(path);

/** A glob matches at any depth, unless it starts with "/". */
export function globMatcher(globs: readonly string[]): (path: string) => boolean {
  const anchored = globs.map((glob) => (glob.startsWith('/') ? glob.slice(1) : `**/${glob}`));
  const matches = picomatch(anchored.map(plainSpelling).map(toPicomatch), GLOB_OPTIONS);
  return (path) => matches(plainSpelling(path));
}

/** Whether a word of a command is a file's path, from the workspace or from a folder that the command enters. */
export function namedBy(commands: readonly string[]): (path: string) => boolean {
  const words = commands.flatMap((command) => [
    ...(command.match(/[^\s'"`;|&<>()=:]+/g) ?? []),
    ...Array.from(command.matchAll(/"([^"]*)"|'([^']*)'/g), ([, double, single]) => double ?? single ?? ''),
  ]);
  const paths = words.map((word) => posix.normalize(word));
  return (path) => paths.some((word) => word === path || path.endsWith(`/${word}`) || word.endsWith(`/${path}`));
}

/** The scripts of package.json that some commands run, directly or through each other. */
export function scriptsRunBy(commands: readonly string[], workspace: string | null): string[] {
  let scripts: unknown;
  try {
    scripts = workspace && JSON.parse(readBounded(join(workspace, 'package.json'), 10).toString()).scripts;
  } catch {
    return [];
  }
  const reached = new Set(commands);
  for (const command of reached) {
    for (const [, name] of command.matchAll(/\b(?:npm|pnpm|yarn|bun) +(?:-\S+ +|run +)*([\w:.-]+)/g))
      for (const prefix of ['pre', '', 'post']) {
        const script = isTable(scripts) && scripts[prefix + name];
        if (typeof script === 'string') reached.add(script);
      }
  }
  return [...reached].slice(commands.length);
}
