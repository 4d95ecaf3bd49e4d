import { CurrentRun, renderPrompt } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import { Journal } from '../store/journal.ts';
import type { RunHooks } from './hooks.ts';

/** A goal that got no answer runs into the next one, and a model would take both for what it is asked to do. */
export const remindOfStop: Required<RunHooks>['reminder'] = async (_opening, ctx) => {
  const run = ctx.bound(CurrentRun);
  if (!run) return undefined;
  const [previous] = await (await ctx.require(Journal)).list({ sessionId: run.sessionId, before: run.runId, limit: 1 });
  const wasStopped = previous?.status === 'cancelled' || previous?.status === 'interrupted';
  return wasStopped ? renderPrompt(ctx, 'agent.stopped', { goal: oneLine(previous.goal, 200) }) : undefined;
};
