// Follows a command through package.json, a Makefile and shell scripts, to see what it runs.

import { posix } from 'node:path';
import { isTable } from 'heddle/pack';
import { parseJson } from '../../../lib/json.ts';
import { isTest } from '../classify-files.ts';
import { testCommandIn } from '../runners/find-command.ts';

/**
 * A program at the start of a command, or the first file after an interpreter. One whose output is piped or captured is
 * what the check looks at, and does not decide it.
 */
const EXECUTED =
  /(?:^|[;&|\n]|(?<![$<])\()\s*(?:\w+=\S*\s+)*(?:(?:\S*\/)?(?:(?:ba|z|da)?sh|node|tsx|python[\d.]*|ruby|perl|php)\s+(?:-\S+\s+)*)?(?:"([^"]+)"|'([^']+)'|([^\s;&|()<>]+))(?!(?:[^;&|\n]|>&)*\|[^|])/g;

const programsIn = (command: string) =>
  Array.from(command.matchAll(EXECUTED), (match) => posix.normalize(match.slice(1).find(Boolean) ?? ''));

/** Gives the text of a file as it was before the change, or '' if there was none. */
export type ReadOriginal = (path: string) => string;

function packageScriptsRunBy(command: string, read: ReadOriginal): string[] {
  const manifest = parseJson(read('package.json'));
  const scripts = isTable(manifest) && isTable(manifest.scripts) ? manifest.scripts : {};
  return [...command.matchAll(/\b(?:npm|pnpm|yarn|bun) +(?:-\S+ +|run +)*([\w:.-]+)/g)]
    .flatMap(([, name]) => ['pre', '', 'post'].map((prefix) => scripts[prefix + name]))
    .filter((script) => typeof script === 'string');
}

/** The recipes of the targets that a command names, and their prerequisites as a further command. */
function recipesRunBy(command: string, read: ReadOriginal): string[] {
  const targets = [...command.matchAll(/(?:\bmake|\$\(MAKE\)) ([^;&|\n]*)/g)].flatMap(
    ([, words = '']) => words.match(/\S+/g) ?? [],
  );
  const rules = (read('GNUmakefile') || read('Makefile') || read('makefile')).matchAll(
    /^([^\s:=#][^:=\n]*):(?!:?=)(.*)((?:\n\t.*)*)/gm,
  );
  return [...rules].flatMap(([, names = '', prerequisites, recipe = '']) =>
    names.split(' ').some((name) => targets.includes(name))
      ? [`make ${prerequisites}`, recipe.replace(/^\t[@+-]*/gm, '')]
      : [],
  );
}

/** What a test starts is what it tests, and so is what has its output put in a file. */
const shellScriptsRunBy = (command: string, read: ReadOriginal): string[] =>
  programsIn(command)
    .filter((path) => !isTest(path) && /\.(ba|z)?sh$|(^|\/)[^./]+$/.test(path))
    .map((path) => read(path).replace(/^.*(?<![2&>])>(?![>&]|\s*\/dev\/null).*$/gm, ''));

/** The commands, and all the scripts that they lead to. */
function scriptsRunBy(commands: readonly string[], read: ReadOriginal): string[] {
  const reached = new Set(commands);
  for (const command of reached)
    for (const runBy of [packageScriptsRunBy, recipesRunBy, shellScriptsRunBy])
      for (const next of runBy(command, read)) reached.add(next);
  return [...reached];
}

const startsTests = (part: string) => !!testCommandIn(part) || /\b(npm|pnpm|yarn|bun) .*\btest/.test(part);

/** Whether a command has more to do after a test runner, and leaves that undone if a test fails. */
export const stopsEarly = (command: string, read: ReadOriginal): boolean =>
  scriptsRunBy([command], read).some((script) => script.trim().split(/&&|\n/).slice(0, -1).some(startsTests));

/** Whether some commands run a file as their script, from the workspace or from a folder that they enter. */
export function executedBy(commands: readonly string[], read: ReadOriginal): (path: string) => boolean {
  const words = scriptsRunBy(commands, read).flatMap(programsIn);
  const fromOutside = words.filter((word) => /^(\/|\$|\.\.\/)/.test(word));
  return (path) =>
    words.some((word) => word === path || path.endsWith(`/${word}`)) ||
    fromOutside.some((word) => word.endsWith(`/${path}`));
}
