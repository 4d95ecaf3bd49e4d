import { type Context, Index, type JournalEvent, type Run, type RunHooks, showsFailure, warning } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { collectionOf, lessonSettings } from './lesson.ts';

// How lessons take part in runs. These decide cheaply whether there is anything to do, and only then load the rest.

const isOff = async (ctx: Context) => (await ctx.settings(lessonSettings)).enabled === false;

const reminder: Required<RunHooks>['reminder'] = async (opening, ctx) => {
  const { workspace } = ctx.place;
  if (workspace === null || !(await (await ctx.require(Index)).has(collectionOf(workspace))) || (await isOff(ctx)))
    return undefined;
  return (await import('./hint.ts')).hintFor(opening, workspace, ctx);
};

/** Something failed or was corrected, so the run may have a lesson in it. */
const isSetback = (event: JournalEvent) =>
  event.type === 'steered' ||
  (event.type === 'planned' && event.corrects) ||
  (event.type === 'reviewed' && event.objection) ||
  (event.type === 'tool.finished' && (event.outcome === 'failed' || showsFailure(event.evidence)));

async function afterAnswer(run: Run): Promise<void> {
  const { place, guards } = run.ctx;
  const { workspace } = place;
  if (run.parent || workspace === null || place.readOnly || guards.readOnly) return;
  const { stopped, assessment } = run.previousTurn ?? {};
  const followsSetback = stopped?.stop === 'cancelled' || assessment?.verdict === 'rejected';
  // It costs a request, and no gain has been measured.
  if (!run.budget.mayRequest || !(await run.ctx.settings(lessonSettings)).enabled) return;
  const entries = await run.entries();
  if (!followsSetback && !entries.some(({ event }) => isSetback(event))) return;
  try {
    await (await import('./learn/learn.ts')).learn(entries, workspace, run.ctx);
  } catch (error) {
    run.ctx.signal.throwIfAborted();
    run.ctx.emit(warning(`Nothing was learned from this run. ${messageOf(error)}`));
  }
}

export const lessonHooks: RunHooks = { reminder, afterAnswer };
