import { type ChangedFile, CurrentRun, Journal, type Receipt, Snapshots, Workspace } from '../../../contracts/index.ts';
import type { Context } from '../../../kernel/index.ts';
import type { Run } from '../run.ts';
import { globMatcher, isCode, isTest, loadsItself, matters, namedBy } from './files.ts';
import { verifySettings } from './settings.ts';
import { type Deed, latestExercises, trailOf } from './trail.ts';

export interface Changed extends ChangedFile {
  /** As tools show it. */
  readonly shown: string;
}

/** What the journal and the snapshots say of a run. Nothing here comes from the model's words. */
export interface Facts {
  readonly deeds: readonly Deed[];
  /** The calls that came after the last change that matters. */
  readonly fresh: readonly Deed[];
  readonly changed: readonly Changed[];
  /** Those of the changed files that the checks rest on. `guarded` ones match `verify.protect`; the rest are only named. */
  readonly altered: readonly (Changed & { readonly guarded: boolean })[];
  readonly commands: Receipt['commands'];
  /** Those that ran on the tree as it is now. */
  readonly exercises: ReturnType<typeof latestExercises>;
}

export async function changedFiles(ctx: Context): Promise<Changed[]> {
  const run = ctx.bound(CurrentRun);
  if (!run || ctx.place.workspace === null) return [];
  const { display } = await ctx.require(Workspace);
  const all = await (await ctx.require(Snapshots)).filesOf(run.runId);
  return all.map((file) => ({ ...file, shown: display(file.path) })).filter(({ shown }) => matters(shown));
}

function freshAmong(deeds: readonly Deed[], changed: readonly Changed[]): Deed[] {
  // A program writes its output when it is run, so of a command's own changes only those to code put it out of date.
  const outdates = ({ files, evidence }: Deed) => files.some(evidence ? isCode : matters);
  // A background job's changes come between the calls.
  const lastUncertain = Math.max(0, ...changed.map(({ uncertainSince = 0 }) => uncertainSince));
  const after = deeds.slice(deeds.findLastIndex(outdates) + 1).filter(({ step }) => step > lastUncertain);
  return after.slice(
    Math.max(
      0,
      after.findLastIndex(({ files }) => files.some(matters)),
    ),
  );
}

export async function gatherFacts({ log, ctx }: Run): Promise<Facts> {
  await log.flush();
  const { deeds, stretch } = trailOf(await (await ctx.require(Journal)).read(log.runId));
  const changed = await changedFiles(ctx);
  const fresh = freshAmong(deeds, changed);

  const isProtected = globMatcher((await ctx.settings(verifySettings)).protect);
  const isNamed = namedBy(log.state.terms.checks ?? []);
  // Beside new tests, new configuration is most likely theirs, and without it there might be no test to run.
  const addedTests = changed.some(({ existed, shown }) => !existed && isTest(shown));
  const altered = changed.flatMap((file) => {
    const { existed, shown } = file;
    const guarded = isProtected(shown) && (existed || (loadsItself(shown) && !addedTests));
    return guarded || (existed && isNamed(shown)) ? { ...file, guarded } : [];
  });

  return {
    deeds,
    fresh,
    changed,
    altered,
    commands: fresh.flatMap(({ step, evidence }) =>
      evidence?.kind === 'command' ? { step, command: evidence.command, exitCode: evidence.exitCode } : [],
    ),
    exercises: latestExercises(fresh.filter((deed) => deed.stretch === stretch)),
  };
}
