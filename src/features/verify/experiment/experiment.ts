// Runs a project's tests with and without a change, on a copy, and reports what differs.

import { dirname, relative } from 'node:path';
import { type Check, type Context, copies, type Receipt, Workspace, type WorkspaceCopy } from 'heddle/pack';
import { classifier, globMatcher, isCode, isInstalled, isProse, isTest, nearestTests } from '../classify-files.ts';
import { otherWaysToRun, projectTestCommands } from '../runners/find-command.ts';
import { verifySettings } from '../settings.ts';
import { specialCasesIn } from '../source/special-cases.ts';
import { commandTrial } from '../trials.ts';
import { Comparison } from './compare.ts';
import { surveyPackages } from './installed-packages.ts';
import { Lab, type Trial } from './lab.ts';
import { pinLines } from './pin-lines.ts';
import { type Change, type Trees, textOf, treesOf } from './trees.ts';

const MAX_SPECIAL_CASES = 10;

export interface Setup {
  readonly changes: readonly Change[];
  /** When the work began, in milliseconds since the epoch. */
  readonly since: number;
  /** When each of its commands ended, likewise and in order. */
  readonly commandEnds?: readonly number[];
  /** The user's checks. Without any, the project's own test commands are run. */
  readonly checks: readonly Trial[];
  /** Other ways to start the project's whole suite, for when its own is unknown or cannot run. */
  readonly fallbacks?: readonly string[];
  /** Further tests. They are tried for proof only while there is none, and then run at all only if `isDue`. */
  readonly extras?: readonly (Trial & { readonly isDue: boolean })[];
  /** Why a command that the user did not give may not run, if so. */
  refusal?(command: string): Promise<string | undefined>;
  /** Whether the change should keep behaviour as it is. That is `assumed` where nobody has said what it is for. */
  keepsBehaviour(): Promise<'asked' | 'assumed' | false>;
}

/** What an experiment showed. */
export interface Observed extends Pick<Receipt, 'checks' | 'altered' | 'lines' | 'specialCases'> {
  /** The most that changed. */
  readonly subject?: 'code' | 'data' | 'tests' | 'setup' | 'comments' | 'text';
  readonly keepsBehaviour?: 'asked' | 'assumed' | false;
  /** Those of the `altered` files that `verify.protect` matches. */
  readonly protectedFiles?: readonly string[];
  readonly editedPackages?: readonly string[];
  /** Why there is no check, if there could have been one. */
  readonly refusal?: string;
  /** The experiment itself failed, and `refusal` says why. */
  readonly isUntried?: boolean;
  /** Commands saw the copy at a path of its own. */
  readonly isElsewhere?: boolean;
}

function subjectOf({ source, tests, setup, hasComments }: Trees, changes: readonly Change[]): Observed['subject'] {
  if (source.some(({ path }) => isCode(path))) return 'code';
  if (tests.length > 0) return 'tests';
  if (source.some(({ path }) => !isProse(path))) return 'data';
  if (hasComments) return 'comments';
  return setup.length > 0 || changes.some(({ path, isOutput }) => !isOutput && !isProse(path)) ? 'setup' : 'text';
}

/** As they stood before the change. A project that had none then may have them now. */
export function testCommandsOf(changes: readonly Change[], copy: WorkspaceCopy, root: string): string[] {
  const installed = copy.installed.map((folder) => relative(root, folder));
  const commandsIn = (differences: Trees['original']) => {
    const versionOf = (path: string) => (differences.has(path) ? differences.get(path) : copy.read(path));
    const all = [...new Set([...copy.digests.keys(), ...differences.keys()])];
    const paths = all.filter((path) => !differences.has(path) || differences.get(path));
    // Of an environment, only that it is there matters.
    const read = (path: string) => (installed.includes(dirname(path)) ? '' : versionOf(path)?.content?.toString());
    return projectTestCommands({ paths, read });
  };
  const before = commandsIn(new Map(changes.map(({ path, before }) => [path, before])));
  return before.length > 0 ? before : commandsIn(new Map());
}

function specialCasesOf({ source, tests }: Trees, checks: readonly Check[], copy: WorkspaceCopy) {
  const proving = checks.flatMap((check) => check.tests ?? []).flatMap(({ file }) => file ?? []);
  const files = [...copy.digests.keys()];
  const near = nearestTests(
    [...source, ...tests].map(({ path }) => path),
    files,
  );
  const paths = new Set([
    ...proving,
    ...tests.map(({ path }) => path),
    ...(near.length > 0 ? near : files.filter(isTest).slice(0, 20)),
  ]);
  const texts = [...paths].filter(isTest).flatMap((path) => textOf(copy.read(path)) || []);
  const found = source.flatMap(({ path, before, after }) =>
    specialCasesIn(path, before, after, [...texts, ...(tests.some((test) => test.path === path) ? [after] : [])]).map(
      (found) => ({ path, ...found }),
    ),
  );
  return found.length > 0 ? found.slice(0, MAX_SPECIAL_CASES) : undefined;
}

const isProven = (checks: readonly Check[]) => checks.some(({ counts }) => counts?.proof);

/** Whether a check leaves the way open to `verified`. */
const isClean = ({ counts = {}, environment, trouble, isPartial, passed, chosenBy }: Check) =>
  !(counts.regression || counts.bypassed || counts.removed || counts.unsteady || environment || trouble || isPartial) &&
  (passed || (chosenBy !== 'user' && !!counts.passed));

export async function experiment(setup: Setup, ctx: Context): Promise<Observed> {
  const settings = await ctx.settings(verifySettings);
  const changes = setup.changes.filter(({ path }) => !isInstalled(path));
  await using copy = await (await ctx.require(copies)).copyWorkspace(
    ctx,
    changes.flatMap(({ path, isOutput }) => (isOutput ? [] : path)),
  );
  const found = setup.checks.length > 0 ? [] : testCommandsOf(changes, copy, ctx.place.workspace ?? '');
  const before = new Map(changes.map(({ path, before }) => [path, before]));
  const readOriginal = (path: string) =>
    textOf(before.get(path) ?? (copy.digests.has(path) ? copy.read(path) : undefined)) ?? '';
  const given = [...setup.checks, ...(setup.extras ?? [])].filter(({ kind }) => kind === 'command');
  const commands = [...given.map(({ name }) => name), ...found];
  const trees = treesOf(changes, classifier(commands, readOriginal, settings.protect), copy);
  const altered = [...trees.tests, ...trees.setup].flatMap(({ path, existed }) => (existed ? path : []));
  const subject = subjectOf(trees, changes);
  const isOnlyText = subject === 'text' && setup.changes.every(({ path, isOutput }) => isOutput || !isInstalled(path));
  if (isOnlyText && setup.checks.length === 0 && !setup.extras?.length) return { checks: [], altered, subject };

  const packages = surveyPackages(copy.installed, setup.since, setup.commandEnds);
  const { sandbox } = (await ctx.configuration()).values;
  const lab = new Lab(copy, [ctx.place.workspace, packages.digest, sandbox, ctx.env.PATH], settings.test_seconds);
  const nearest = nearestTests(
    [...trees.source, ...trees.tests].map(({ path }) => path),
    [...copy.digests.keys()],
  );
  const tried: { comparison: Comparison; check: Check }[] = [];
  const checks = () => tried.map(({ check }) => check);
  let refusal: string | undefined;

  async function attempt(trial: Trial): Promise<(typeof tried)[number] | undefined> {
    const refused = trial.kind === 'command' && trial.chosenBy !== 'user' && (await setup.refusal?.(trial.name));
    refusal ||= refused || undefined;
    if (refused || tried.some(({ comparison }) => comparison.trial.definition === trial.definition)) return undefined;
    const comparison = new Comparison(trial, lab, trees, nearest);
    const seekProof = trial.chosenBy !== 'model' || !isProven(checks());
    return { comparison, check: await comparison.run({ seekProof }) };
  }

  for (const trial of [...setup.checks, ...found.map((command) => commandTrial(command, 'project'))]) {
    const result = await attempt(trial);
    if (result) tried.push(result);
  }
  const fallbacks = [
    ...found.flatMap(otherWaysToRun).map((command) => commandTrial(command, 'project')),
    ...(setup.fallbacks ?? []).map((command) => commandTrial(command, 'model')),
  ];
  for (const trial of setup.checks.length > 0 ? [] : fallbacks) {
    const stuck = tried.findIndex(({ check }) => !check.passed && !check.counts?.passed && !check.counts?.regression);
    if (tried.length > 0 && stuck === -1) break;
    const result = await attempt(trial);
    if (result?.check.counts?.passed) tried.splice(Math.max(stuck, 0), 1, result);
  }
  for (const trial of setup.extras ?? []) {
    const result = (trial.isDue || (!isProven(checks()) && checks().every(isClean))) && (await attempt(trial));
    // A command that only repeats a part of the suite, or that cannot run here, adds nothing.
    if (result && (trial.kind === 'exercise' || result.check.counts?.proof || result.check.counts?.regression))
      tried.push(result);
  }

  const isSound = tried.length > 0 && packages.edited.length === 0 && checks().every(isClean);
  const keepsBehaviour = isSound && !isProven(checks()) && (await setup.keepsBehaviour());
  const comparisons = tried.map(({ comparison }) => comparison);
  const breaking = { lab, trees, nearest, seconds: settings.mutation_seconds, keepsBehaviour };
  const lines = keepsBehaviour || (isSound && isProven(checks())) ? await pinLines(comparisons, breaking) : undefined;
  lab.keep({ isSound: isSound && checks().every(({ passed }) => passed) });

  const { display } = await ctx.require(Workspace);
  const handEdited = setup.changes
    .filter(({ path, isOutput }) => isInstalled(path) && !isOutput)
    .map(({ path }) => path);
  return {
    checks: checks(),
    altered,
    lines,
    specialCases: specialCasesOf(trees, checks(), copy),
    subject,
    keepsBehaviour,
    protectedFiles: [...trees.tests, ...trees.setup].map(({ path }) => path).filter(globMatcher(settings.protect)),
    editedPackages: [...new Set([...handEdited, ...packages.edited.map(display)])],
    refusal,
    isElsewhere: !copy.isInPlace,
  };
}
