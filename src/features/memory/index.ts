import { Cleanup, CollectionOwner, definePack, provide, providePrompts, RunHooks } from 'heddle/pack';
import { deleteLesson, exportLessons, importLessons, listLessons } from './lessons/commands.ts';
import { lessonHooks } from './lessons/hooks.ts';
import { lessonSettings, prompts } from './lessons/lesson.ts';
import { recall } from './recall/command.ts';

const recallHooks: RunHooks = {
  // A session that is still wholly in view loads none of this.
  reminder: async (opening, ctx) =>
    opening.isCompacted ? (await import('./recall/reminder.ts')).remind(opening, ctx) : undefined,
};

/** Recall searches what was said and done in earlier sessions. Lessons carry what one run learned to a later one. */
export const memoryPack = definePack({
  name: 'memory',
  settings: [lessonSettings],
  commands: [recall, listLessons, deleteLesson, exportLessons, importLessons],
  provides: [
    provide(RunHooks, () => recallHooks, { name: 'recall' }),
    provide(CollectionOwner, async () => (await import('./recall/indexing.ts')).collectionOwner, { name: 'recall' }),
    provide(Cleanup, async () => ({ session: (await import('./recall/storage.ts')).forgetSession }), {
      name: 'recall',
    }),
    provide(RunHooks, () => lessonHooks, { name: 'lessons' }),
    provide(CollectionOwner, async () => (await import('./lessons/store.ts')).collectionOwner, { name: 'lessons' }),
    provide(Cleanup, async () => ({ session: (await import('./lessons/store.ts')).forgetSession }), {
      name: 'lessons',
    }),
    ...providePrompts(prompts),
  ],
});
