// What the journal and the snapshots say that a run has changed. Nothing here comes from the model's words.

import { type ChangedFile, type Run, Runner, snapshots, Workspace } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { isInside } from '../../lib/paths.ts';
import { type Action, isOwnWork } from './call-history.ts';
import { isByProduct, isCode } from './classify-files.ts';

export interface Changed extends ChangedFile {
  /** As tools show it. */
  readonly shown: string;
  /** It is no work of the agent's, but was built, or left behind by a check. */
  readonly isOutput: boolean;
  /** Only a merge or a checkout changed it, so it is others' work. */
  readonly isBrought: boolean;
  readonly isInWorkspace: boolean;
}

export async function changedFiles({ id, ctx }: Run, actions: readonly Action[]): Promise<Changed[]> {
  const { workspace } = ctx.place;
  if (workspace === null) return [];
  const { display } = await ctx.require(Workspace);
  const written = new Set(actions.flatMap(({ files }) => files));
  const own = new Set(actions.filter(isOwnWork).flatMap(({ files }) => files));
  return (await (await ctx.require(snapshots)).filesOf(id)).map((file) => {
    const shown = display(file.path);
    const isByAgent = written.has(shown) || file.uncertainSince !== undefined;
    const isOutput = file.ignored || isByProduct(shown) || !isByAgent;
    const isBrought = written.has(shown) && !own.has(shown) && file.uncertainSince === undefined;
    return { ...file, shown, isOutput, isBrought, isInWorkspace: isInside(workspace, file.path) };
  });
}

/** The work that has changed between two moments, or has gone back to what it was. */
export const changedBetween = (before: readonly Changed[], now: readonly Changed[]): Changed[] =>
  [
    ...now.filter(
      ({ path, lastChange }) => !before.some((file) => file.path === path && file.lastChange === lastChange),
    ),
    ...before.filter(({ path }) => !now.some((file) => file.path === path)),
  ].filter(({ isOutput }) => !isOutput);

/** Ends the run's background jobs, and says if the files are no longer those that were checked. */
export async function lateChanges(run: Run, actions: readonly Action[], checked: readonly Changed[]) {
  const runner = run.ctx.place.workspace === null ? undefined : await run.ctx.require(Runner);
  if (await runner?.isBusy()) await runner?.stop();
  const late = changedBetween(checked, await changedFiles(run, actions))
    .filter(({ shown, uncertainSince }) => isCode(shown) || uncertainSince !== undefined)
    .map(({ shown }) => shown);
  return late.length > 0 ? `${oneLine(late.join(', '), 200)} changed during or after the checks.` : undefined;
}
