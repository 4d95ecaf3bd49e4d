import {
  Cleanup,
  CollectionOwner,
  type Context,
  definePack,
  Index,
  type JournalEvent,
  provide,
  providePrompts,
  type Run,
  RunHooks,
  showsFailure,
  warning,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { lessonCommands } from './commands.ts';
import { shelfName } from './lesson.ts';
import { prompts } from './prompts.ts';
import { lessonSettings } from './settings.ts';

const isOff = async (ctx: Context) => (await ctx.settings(lessonSettings)).enabled === false;

const reminder: Required<RunHooks>['reminder'] = async (opening, ctx) => {
  const { workspace } = ctx.place;
  if (workspace === null || !(await (await ctx.require(Index)).has(shelfName(workspace))) || (await isOff(ctx)))
    return undefined;
  return (await import('./remind.ts')).remind(opening, workspace, ctx);
};

/** Something failed or was corrected, so the run may have a lesson in it. */
const isSetback = (event: JournalEvent) =>
  event.type === 'steered' ||
  (event.type === 'planned' && event.corrects) ||
  (event.type === 'reviewed' && event.objection) ||
  (event.type === 'tool.finished' && (event.outcome === 'failed' || showsFailure(event.evidence)));

async function afterAnswer(run: Run): Promise<void> {
  if (run.parent || run.ctx.place.workspace === null || !run.budget.mayRequest || (await isOff(run.ctx))) return;
  const entries = await run.entries();
  const { stopped, assessment } = run.previousTurn ?? {};
  const followsSetback = stopped?.stop === 'cancelled' || assessment?.verdict === 'rejected';
  if (!followsSetback && !entries.some(({ event }) => isSetback(event))) return;
  try {
    await (await import('./learn/hindsight.ts')).learn(entries, run.ctx);
  } catch (error) {
    run.ctx.signal.throwIfAborted();
    run.ctx.emit(warning(`Nothing was learned from this run. ${messageOf(error)}`));
  }
}

export const lessonsPack = definePack({
  name: 'lessons',
  settings: [lessonSettings],
  commands: lessonCommands,
  provides: [
    provide(RunHooks, () => ({ reminder, afterAnswer }), { name: 'lessons' }),
    provide(Cleanup, async () => ({ session: (await import('./forget.ts')).forget }), { name: 'lessons' }),
    provide(CollectionOwner, async () => (await import('./owner.ts')).owner, { name: 'lessons' }),
    ...providePrompts(prompts),
  ],
});
