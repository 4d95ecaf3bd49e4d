import { Cleanup, CollectionOwner, definePack, provide, providePrompts, RunHooks } from 'heddle/pack';
import { deleteLesson, exportLessons, importLessons, listLessons } from './lessons/commands.ts';
import { lessonHooks } from './lessons/hooks.ts';
import { lessonSettings, prompts } from './lessons/lesson.ts';
import { listNotes, noteInstructions, notePrompts, rememberNote } from './notes.ts';
import { recall } from './recall/command.ts';
import { taskHooks, taskPrompts, updateTasks } from './tasks.ts';

const recallHooks: RunHooks = {
  // A session that is still wholly in view loads none of this.
  reminder: async (opening, ctx) =>
    opening.isCompacted ? (await import('./recall/reminder.ts')).remind(opening, ctx) : undefined,
};

/** What outlasts the context window: the task list, a person's notes, recall of earlier sessions, and lessons. */
export const memoryPack = definePack({
  name: 'memory',
  settings: [lessonSettings],
  commands: [updateTasks, rememberNote, listNotes, recall, listLessons, deleteLesson, exportLessons, importLessons],
  provides: [
    provide(RunHooks, () => taskHooks, { name: 'tasks' }),
    provide(RunHooks, () => ({ instructions: noteInstructions }), { name: 'notes' }),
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
    ...providePrompts({ ...prompts, ...notePrompts, ...taskPrompts }),
  ],
});
