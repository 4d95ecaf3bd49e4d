import { type Context, HeddleError } from '../../kernel/index.ts';
import { isGoing, type RunRecord } from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { forEachFolderOf, JoinedTurns } from './stored-run.ts';

/** The turns of a run's session that did work, oldest first. */
export const turnsAround = async ({ sessionId }: RunRecord, ctx: Context): Promise<RunRecord[]> =>
  (await (await ctx.require(Journal)).list({ sessionId, workOnly: true })).toReversed();

/** A context in which a run's changes include those of every later turn, so that one plan moves them all. */
export async function withLaterTurns(name: string, ctx: Context): Promise<Context> {
  const run = await findRun(name, ctx);
  const all = await turnsAround(run, ctx);
  const turns = all.slice(all.findIndex(({ id }) => id === run.id));
  const going = turns.find(({ status }) => isGoing(status));
  if (going)
    throw new HeddleError('run_busy', `Run ${going.id} is still going. Stop it first: heddle runs cancel ${going.id}`);
  const joined = ctx.with({ bind: [[JoinedTurns, turns]] });
  // A turn that has lost its snapshots must show before any file moves.
  await forEachFolderOf(run, joined, () => {});
  return joined;
}
