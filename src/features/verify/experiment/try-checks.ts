// Chooses the checks of a change, and compares each.

import { dirname, relative } from 'node:path';
import type { Check, Files, WorkspaceCopy } from 'heddle/pack';
import { isSameKind, otherWaysToRun, projectTestCommands } from '../runners/find-command.ts';
import { commandTrial } from '../trials.ts';
import type { Comparison } from './compare.ts';
import type { Trial } from './lab.ts';
import type { Change } from './trees.ts';

export interface Candidates {
  /** The user's checks. Without any, the project's own test commands are run. */
  readonly checks: readonly Trial[];
  /** Other ways to start the project's whole suite, for when its own is unknown or cannot run. */
  readonly fallbacks?: readonly string[];
  /** Further tests. They are tried for proof only while there is none, and then run at all only if `isDue`. */
  readonly extras?: readonly (Trial & { readonly isDue: boolean })[];
  /** Why a command that the user did not give may not run, if so. */
  refusal?(command: string): Promise<string | undefined>;
}

export interface Tried {
  readonly comparison: Comparison;
  readonly check: Check;
}

/** As they stood before the change. A project that had none then may have them now. */
export function testCommandsOf(changes: readonly Change[], copy: WorkspaceCopy, root: string): string[] {
  const installed = copy.installed.map((folder) => relative(root, folder));
  const commandsIn = (differences: Files) => {
    const versionOf = (path: string) => (differences.has(path) ? differences.get(path) : copy.read(path));
    const all = [...new Set([...copy.digests.keys(), ...differences.keys()])];
    const paths = all.filter((path) => !differences.has(path) || differences.get(path));
    // Of an environment, only that it is there matters.
    const read = (path: string) => (installed.includes(dirname(path)) ? '' : versionOf(path)?.content?.toString());
    return projectTestCommands(
      { paths, read },
      changes.map(({ path }) => path),
    );
  };
  const before = commandsIn(new Map(changes.map(({ path, before }) => [path, before])));
  return before.length > 0 ? before : commandsIn(new Map());
}

export const isProven = (tried: readonly Tried[]): boolean => tried.some(({ check }) => check.counts?.proof);

/** Whether a check leaves the way open to `verified`. */
export function isClean({ check }: Tried): boolean {
  const { counts = {}, environment, trouble, isPartial, passed, chosenBy } = check;
  const hasFinding = counts.regression || counts.bypassed || counts.removed || counts.unsteady;
  return !(hasFinding || environment || trouble || isPartial) && (passed || (chosenBy !== 'user' && !!counts.passed));
}

const cannotStart = ({ check }: Tried) => !check.passed && !check.counts?.passed && !check.counts?.regression;

/** A project's command that finds no tests, and found none before, is no check. */
const isEmpty = ({ check, comparison }: Tried) =>
  check.chosenBy === 'project' && comparison.final?.foundNoTests && check.tests?.length === 0;

/** `found` are the project's own commands. */
export async function tryChecks(
  { checks, fallbacks = [], extras = [], ...candidates }: Candidates,
  found: readonly string[],
  comparisonOf: (trial: Trial) => Comparison,
): Promise<{ tried: Tried[]; refusal?: string }> {
  const tried: Tried[] = [];
  const seen = new Set<unknown>();
  let refusal: string | undefined;

  async function attempt(trial: Trial): Promise<Tried | undefined> {
    const refused = trial.kind === 'command' && trial.chosenBy !== 'user' && (await candidates.refusal?.(trial.name));
    refusal ||= refused || undefined;
    if (refused || seen.has(trial.definition)) return undefined;
    seen.add(trial.definition);
    const comparison = comparisonOf(trial);
    return { comparison, check: await comparison.run({ seekProof: trial.chosenBy !== 'model' || !isProven(tried) }) };
  }

  /** The first of some commands that gets to run tests. With a runner that gives no report, only the exit code says so. */
  async function firstToStart(commands: readonly string[], chosenBy: Trial['chosenBy']): Promise<Tried | undefined> {
    for (const command of commands) {
      const result = await attempt(commandTrial(command, chosenBy));
      const isSameScript = chosenBy === 'project' && !result?.check.environment;
      if (result && !result.comparison.final?.foundNoTests && (isSameScript || !cannotStart(result))) return result;
    }
    return undefined;
  }

  for (const trial of [...checks, ...found.map((command) => commandTrial(command, 'project'))]) {
    const result = await attempt(trial);
    const alike = fallbacks.filter((command) => found.length === 1 || isSameKind(command, trial.name));
    const isStuck = result && trial.chosenBy === 'project' && cannotStart(result);
    const other =
      isStuck && ((await firstToStart(otherWaysToRun(trial.name), 'project')) ?? (await firstToStart(alike, 'model')));
    if (result && !isEmpty(result)) tried.push(other || result);
  }
  const standIn = checks.length + found.length === 0 && (await firstToStart(fallbacks, 'model'));
  if (standIn) tried.push(standIn);
  for (const trial of extras) {
    const result = (trial.isDue || (!isProven(tried) && tried.every(isClean))) && (await attempt(trial));
    // A command that only repeats a part of the suite, or that cannot run here, adds nothing.
    if (result && (trial.kind === 'exercise' || result.check.counts?.proof || result.check.counts?.regression))
      tried.push(result);
  }
  return { tried, refusal };
}
