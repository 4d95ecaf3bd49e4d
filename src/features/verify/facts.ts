import { type ChangedFile, type Context, CurrentRun, type Receipt, type Run, snapshots, Workspace } from 'heddle/pack';
import { type Action, historyOf, latestExercises } from './call-history.ts';
import { globMatcher, isCode, isTest, loadsItself, matters, namedBy, scriptsRunBy } from './classify-files.ts';
import { verifySettings } from './settings.ts';

export interface Changed extends ChangedFile {
  /** As tools show it. */
  readonly shown: string;
}

/** What the journal and the snapshots say of a run. Nothing here comes from the model's words. */
export interface Facts {
  readonly actions: readonly Action[];
  /** The last change that matters, and the calls after it. */
  readonly fresh: readonly Action[];
  readonly changed: readonly Changed[];
  /** What its commands built, and git ignores. */
  readonly output: readonly Changed[];
  /** Those of the changed files that the checks rest on. `guarded` ones match `verify.protect`; the rest are only named. */
  readonly altered: readonly (Changed & { readonly guarded: boolean })[];
  readonly commands: Receipt['commands'];
  /** Those that ran on the tree as it is now, and those that failed, whenever that was. */
  readonly exercises: readonly (ReturnType<typeof latestExercises>[number] & { readonly isFresh: boolean })[];
}

export async function allChangedFiles(ctx: Context, runId = ctx.bound(CurrentRun)?.runId): Promise<Changed[]> {
  if (!runId || ctx.place.workspace === null) return [];
  const { display } = await ctx.require(Workspace);
  return (await (await ctx.require(snapshots)).filesOf(runId)).map((file) => ({ ...file, shown: display(file.path) }));
}

const isWork = ({ ignored, shown }: Changed) => !ignored && matters(shown);

export const changedFiles = async (ctx: Context): Promise<Changed[]> => (await allChangedFiles(ctx)).filter(isWork);

export const changedBetween = (before: readonly Changed[], now: readonly Changed[]): Changed[] =>
  now.filter(({ path, lastChange }) => !before.some((file) => file.path === path && file.lastChange === lastChange));

/** The agent's own code that has changed since, or has gone back to what it was. A check that only builds changes none. */
export const rewritten = (before: readonly Changed[], now: readonly Changed[], { actions }: Facts): Changed[] =>
  [...changedBetween(before, now), ...before.filter(({ path }) => !now.some((file) => file.path === path))].filter(
    ({ shown }) => isCode(shown) && actions.some(({ files }) => files.includes(shown)),
  );

function freshAmong(actions: readonly Action[], changed: readonly Changed[]): Action[] {
  // A program writes its output when it is run, so of a command's changes only those to code put earlier calls out of date.
  const last = actions.findLastIndex(({ files, evidence }) => files.some(evidence ? isCode : matters));
  // A command that made the change has not tested it. An exercise may have built and run it, and is repeated anyway.
  const from = actions[last]?.evidence?.kind === 'exercise' ? last : last + 1;
  // A background job's changes come between the calls.
  const lastUncertain = Math.max(0, ...changed.map(({ uncertainSince = 0 }) => uncertainSince));
  return actions.slice(from).filter(({ step }) => step > lastUncertain);
}

async function alteredAmong(
  changed: readonly Changed[],
  checks: readonly string[],
  ctx: Context,
): Promise<Facts['altered']> {
  const isProtected = globMatcher((await ctx.settings(verifySettings)).protect);
  const isNamed = namedBy([...checks, ...scriptsRunBy(checks, ctx.place.workspace)]);
  // Beside new tests, new configuration may well be theirs, so it casts doubt and no more.
  const addedTests = changed.some(({ existed, shown }) => !existed && isTest(shown));
  return changed.flatMap((file) => {
    const { existed, shown, ignored } = file;
    // A compiled test changes with its source, but what a test runner loads unasked counts wherever it is.
    if (ignored && !loadsItself(shown)) return [];
    if (!existed) return isProtected(shown) && loadsItself(shown) ? { ...file, guarded: !addedTests } : [];
    return isProtected(shown) || isNamed(shown) ? { ...file, guarded: isProtected(shown) } : [];
  });
}

export async function gatherFacts(run: Run): Promise<Facts> {
  const { ctx } = run;
  const { actions, segment } = historyOf(await run.entries());
  const all = await allChangedFiles(ctx);
  const changed = all.filter(isWork);
  const fresh = freshAmong(actions, changed);
  const current = latestExercises(fresh.filter((action) => action.segment === segment));
  const failedBefore = latestExercises(actions).filter(
    ({ name, passed }) => !passed && !current.some((other) => other.name === name),
  );
  return {
    actions,
    fresh,
    changed,
    output: all.filter(({ ignored }) => ignored),
    altered: await alteredAmong(all, run.state.terms.checks ?? [], ctx),
    commands: fresh.flatMap(({ step, evidence }) =>
      evidence?.kind === 'command' ? { step, command: evidence.command, exitCode: evidence.exitCode } : [],
    ),
    exercises: [
      ...failedBefore.map((one) => ({ ...one, isFresh: false })),
      ...current.map((one) => ({ ...one, isFresh: true })),
    ],
  };
}
