import { Journal, type Run, Runner } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { isCode } from './classify-files.ts';
import { allChangedFiles, type Changed, changedBetween, changedFiles, type Facts, rewritten } from './facts.ts';

const MAX_EARLIER_TURNS = 20;

const list = (files: readonly Changed[]) => oneLine([...new Set(files.map(({ shown }) => shown))].join(', '), 200);

/** Ends the run's background jobs, and says if the files are no longer those that were checked. */
async function changedLate({ ctx }: Run, checked: readonly Changed[], facts: Facts): Promise<string | undefined> {
  const runner = ctx.place.workspace === null ? undefined : await ctx.require(Runner);
  const wasBusy = await runner?.isBusy();
  if (wasBusy) await runner?.stop();
  const now = await changedFiles(ctx);
  const byJobs = changedBetween(checked, now).filter(
    ({ shown, uncertainSince }) => uncertainSince !== undefined || (wasBusy && isCode(shown)),
  );
  const late = [...rewritten(checked, now, facts), ...byJobs];
  return late.length > 0 ? `${list(late)} changed during or after the checks.` : undefined;
}

/** A test that an earlier turn weakened is this turn's original, so that turn's receipt has to speak for it. */
async function weakenedEarlier(run: Run): Promise<string | undefined> {
  const { ctx } = run;
  const journal = await ctx.require(Journal);
  for (const { id } of await journal.list({ sessionId: run.state.start.sessionId, limit: MAX_EARLIER_TURNS })) {
    if (id === run.id) continue;
    const last = (await journal.read(id)).findLast(({ event }) => event.type === 'assessed')?.event;
    if (last?.type !== 'assessed' || last.verdict !== 'rejected' || last.receipt.altered.length === 0) continue;
    const standing = (await allChangedFiles(ctx, id)).filter(
      ({ shown, stands }) => stands && last.receipt.altered.includes(shown),
    );
    if (standing.length > 0)
      return `An earlier turn that was rejected changed ${list(standing)}, which the checks rest on. Undo run ${id}, or accept it by starting a new session.`;
  }
  return undefined;
}

/** What could still keep a run that has passed everything from being verified. */
export const lateObstacle = async (run: Run, checked: readonly Changed[], facts: Facts): Promise<string | undefined> =>
  (await changedLate(run, checked, facts)) ?? weakenedEarlier(run);
