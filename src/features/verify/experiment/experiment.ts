// Runs a project's tests with and without a change, on a copy, and reports what differs.

import { type Check, type Context, copies, type Receipt, Workspace, type WorkspaceCopy } from 'heddle/pack';
import { globMatcher, isCode, isDocumentation, isInstalled, isProse, isTest, nearestTests } from '../classify-files.ts';
import { verifySettings } from '../settings.ts';
import { specialCasesIn } from '../source/special-cases.ts';
import { Comparison } from './compare.ts';
import { surveyPackages } from './installed-packages.ts';
import { Lab, type Trial } from './lab.ts';
import { type KeepsBehaviour, pinLines } from './pin-lines.ts';
import { changesPackages, classifier } from './roles.ts';
import { stopsEarly } from './scripts.ts';
import { type Change, type Trees, textOf, treesOf } from './trees.ts';
import { type Candidates, isClean, isProven, type Tried, testCommandsOf, tryChecks } from './try-checks.ts';

const MAX_SPECIAL_CASES = 10;

export interface Setup extends Candidates {
  readonly changes: readonly Change[];
  /** When the work began, in milliseconds since the epoch. */
  readonly since: number;
  /** When each of its commands ended, likewise and in order. */
  readonly commandEnds?: readonly number[];
  /** What the original tree has as it is now, besides the installed packages. */
  readonly submodules?: readonly string[];
  /** Whether a file was built at some time that nobody knows, and so is the same on every tree. */
  isBuilt?(path: string): boolean;
  keepsBehaviour(): Promise<KeepsBehaviour>;
}

/** What an experiment showed. */
export interface Observed extends Pick<Receipt, 'checks' | 'altered' | 'lines' | 'specialCases'> {
  /** The most that changed. */
  readonly subject?: 'code' | 'data' | 'tests' | 'setup' | 'comments' | 'text';
  readonly keepsBehaviour?: KeepsBehaviour;
  /** Those of the `altered` files that `verify.protect` matches. */
  readonly protectedFiles?: readonly string[];
  readonly editedPackages?: readonly string[];
  /** Why a test that fails with and without the change cannot be set aside, as a clause. */
  readonly oldFailureDoubt?: string;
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
  const isText = (path: string, before: unknown) => isDocumentation(path) || (isProse(path) && !before);
  if (source.some(({ path, before }) => !isText(path, before))) return 'data';
  if (hasComments) return 'comments';
  return setup.length > 0 || changes.some(({ path, isOutput }) => !isOutput && !isProse(path)) ? 'setup' : 'text';
}

function specialCasesOf(
  { source, tests }: Trees,
  near: readonly string[],
  checks: readonly Check[],
  copy: WorkspaceCopy,
) {
  const proving = checks.flatMap((check) => check.tests ?? []).flatMap(({ file }) => file ?? []);
  const paths = new Set([
    ...proving,
    ...tests.map(({ path }) => path),
    ...(near.length > 0 ? near : [...copy.digests.keys()].filter(isTest).slice(0, 20)),
  ]);
  const texts = [...paths].filter(isTest).flatMap((path) => textOf(copy.read(path)) || []);
  const found = source.flatMap(({ path, before, after }) =>
    specialCasesIn(path, before, after, [...texts, ...(tests.some((test) => test.path === path) ? [after] : [])]).map(
      (found) => ({ path, ...found }),
    ),
  );
  return found.length > 0 ? found.slice(0, MAX_SPECIAL_CASES) : undefined;
}

/** An old failure clears the change only if the original tree is really the original, and the failure hides nothing. */
function oldFailureDoubt(tried: readonly Tried[], setup: Setup, copy: WorkspaceCopy): string | undefined {
  const failing = tried.filter(({ check }) => check.counts?.failing);
  if (failing.length === 0) return undefined;
  const stopped = failing.find(({ comparison }) => comparison.trial.stopsEarly);
  if (stopped) return `"${stopped.check.name}" stops there, and the rest of its script was not run`;
  const asksForOthers = ({ path, before }: Change) =>
    changesPackages(path, textOf(before) ?? '', textOf(copy.read(path)) ?? '');
  const [shared] = [...(setup.submodules ?? []), ...setup.changes.filter(asksForOthers).map(({ path }) => path)];
  if (shared) return `${shared} changed, and the old dependencies are not here to try`;
  const tests = failing.flatMap(({ check }) => check.tests ?? []).filter(({ finding }) => finding === 'failing');
  const built = tests.find(({ file }) => file && setup.isBuilt?.(file))?.file;
  if (built) return `${built} is built output, which may be newer than the original`;
  return copy.isInPlace || copy.installed.length === 0
    ? undefined
    : 'without bubblewrap an editable install may have tested the changed files both times';
}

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
  const named = nearestTests(
    [...trees.source, ...trees.tests].map(({ path }) => path),
    [...copy.digests.keys()],
  );
  const inline = trees.tests.flatMap(({ path }) => (isCode(path) && !isTest(path) ? path : []));
  const nearest = [...named, ...inline];
  const comparisonOf = (trial: Trial) => {
    const stops = trial.kind === 'command' && stopsEarly(trial.name, readOriginal);
    return new Comparison({ ...trial, stopsEarly: stops }, lab, trees, nearest);
  };
  const { tried, refusal } = await tryChecks(setup, found, comparisonOf);
  const checks = tried.map(({ check }) => check);

  const isSound = tried.length > 0 && packages.edited.length === 0 && tried.every(isClean);
  const keepsBehaviour = isSound && !isProven(tried) && (await setup.keepsBehaviour());
  const comparisons = tried.map(({ comparison }) => comparison);
  const breaking = { lab, trees, nearest, seconds: settings.mutation_seconds, keepsBehaviour };
  const lines = keepsBehaviour || (isSound && isProven(tried)) ? await pinLines(comparisons, breaking) : undefined;
  lab.keep({ isSound: checks.every(({ passed }) => passed) });

  const { display } = await ctx.require(Workspace);
  const handEdited = setup.changes
    .filter(({ path, isOutput }) => isInstalled(path) && !isOutput)
    .map(({ path }) => path);
  return {
    checks,
    altered,
    lines,
    specialCases: specialCasesOf(trees, named, checks, copy),
    subject,
    keepsBehaviour,
    protectedFiles: [...trees.tests, ...trees.setup].map(({ path }) => path).filter(globMatcher(settings.protect)),
    editedPackages: [...new Set([...handEdited, ...packages.edited.map(display)])],
    oldFailureDoubt: oldFailureDoubt(tried, { ...setup, changes }, copy),
    refusal,
    isElsewhere: !copy.isInPlace,
  };
}
