import { Cleanup, CollectionOwner, definePack, provide, RunHooks } from 'heddle/pack';
import { evalMemory } from './commands/eval-memory.ts';
import { recall } from './commands/recall.ts';

/** A session that is still wholly in view loads none of this. */
const remind: Required<RunHooks>['reminder'] = async (opening, ctx) =>
  opening.isCompacted ? (await import('./remind.ts')).remind(opening, ctx) : undefined;

export const recallPack = definePack({
  name: 'recall',
  commands: [recall, evalMemory],
  provides: [
    provide(RunHooks, () => ({ reminder: remind }), { name: 'recall' }),
    provide(CollectionOwner, async () => (await import('./owner.ts')).owner, { name: 'recall' }),
    provide(Cleanup, async () => ({ session: (await import('./indexing/forget.ts')).forget }), { name: 'recall' }),
  ],
});
