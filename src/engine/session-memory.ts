import { CurrentRun, renderPrompt } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import type { RunRecord } from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import type { RunHooks } from './hooks.ts';

// What a run learns from the journals of its session's earlier turns, apart from their messages.

async function memoryOf({ id, importedSeq }: RunRecord, journal: Journal): Promise<Map<string, string>> {
  // What came from a file is no record of what happened here.
  const entries = await journal.read(id, importedSeq);
  return new Map(entries.flatMap(({ event }) => ('memory' in event ? Object.entries(event.memory ?? {}) : [])));
}

/** Looks a key up in the turns before a run, compacted ones too. Each is read once, and only when a key needs it. */
export function earlierMemory(journal: Journal, sessionId: string, runId: string) {
  let turns: RunRecord[] | undefined;
  const memories = new Map<string, Map<string, string>>();
  return async (key: string): Promise<string | undefined> => {
    turns ??= await journal.list({ sessionId, before: runId });
    for (const turn of turns) {
      const memory = memories.get(turn.id) ?? (await memoryOf(turn, journal));
      memories.set(turn.id, memory);
      if (memory.has(key)) return memory.get(key);
    }
    return undefined;
  };
}

/** A goal that got no answer runs into the next one, and a model would take both for what it is asked to do. */
export const remindOfStop: Required<RunHooks>['reminder'] = async (_opening, ctx) => {
  const run = ctx.bound(CurrentRun);
  if (!run) return undefined;
  const [previous] = await (await ctx.require(Journal)).list({ sessionId: run.sessionId, before: run.runId, limit: 1 });
  const wasStopped = previous?.status === 'cancelled' || previous?.status === 'interrupted';
  return wasStopped ? renderPrompt(ctx, 'agent.stopped', { goal: oneLine(previous.goal, 200) }) : undefined;
};
