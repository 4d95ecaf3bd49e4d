import {
  type Context,
  CurrentRun,
  defineCommand,
  hasSmallModel,
  oncePerRun,
  type Prompt,
  produced,
  type RunHooks,
  remember,
  renderPrompt,
  runOf,
  TASK_STATUSES,
  TASKS_TOOL,
  type Task,
} from 'heddle/pack';
import * as z from 'zod';

const KEY = 'tasks';

export const taskPrompts: Readonly<Record<string, Prompt>> = {
  'tasks.kept': ({ tasks }) => `From Heddle, your task list as it stands:\n${tasks}`,
};

export const updateTasks = defineCommand({
  name: TASKS_TOOL,
  description:
    'Set the task list that the user sees, for work of many steps. Send it along with other calls, never alone.',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  // A child's list would be shown to nobody.
  available: oncePerRun(async (ctx) => runOf(ctx) !== undefined && !runOf(ctx)?.parent && !(await hasSmallModel(ctx))),
  input: () =>
    z.strictObject({
      tasks: z
        .array(z.strictObject({ text: z.string().trim().min(1).max(300), status: z.enum(TASK_STATUSES) }))
        .max(30),
    }),
  run({ tasks }, ctx) {
    remember(ctx, KEY, JSON.stringify(tasks));
    return produced('The list is set.');
  },
});

/** The session's latest list, unless all of it is done. */
async function openTasks(ctx: Context): Promise<string | undefined> {
  const run = ctx.bound(CurrentRun);
  const tasks: Task[] = JSON.parse(run?.recall(KEY) ?? (await run?.recallEarlier?.(KEY)) ?? '[]');
  if (tasks.every(({ status }) => status === 'completed')) return undefined;
  return renderPrompt(ctx, 'tasks.kept', {
    tasks: tasks.map(({ text, status }) => `- [${status}] ${text}`).join('\n'),
  });
}

/** A compaction may take the call that set the list out of view, so the list is told again after one. */
export const taskHooks: RunHooks = {
  async reminder({ isCompacted, isInView }, ctx) {
    const text = isCompacted && (await openTasks(ctx));
    return text && !isInView(text) ? text : undefined;
  },
  async beforeRequest(run) {
    const { isJustCompacted, messages } = run.state;
    const text = isJustCompacted && !run.parent && (await openTasks(run.ctx));
    // Once for each step, or a list that does not fit would be told and dropped without end.
    if (text && messages.at(-1)?.note !== 'reminder' && !(await run.showsNote(text)))
      run.record({ type: 'noted', about: 'reminder', text });
  },
};
