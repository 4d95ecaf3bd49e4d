import type { RunRecord } from '../protocol/index.ts';
import type { Journal } from '../store/journal.ts';

async function memoryOf({ id, importedSeq }: RunRecord, journal: Journal): Promise<Map<string, string>> {
  // What came from a file is no record of what happened here.
  const entries = await journal.read(id, importedSeq);
  return new Map(
    entries.flatMap(({ event }) => (event.type === 'tool.finished' ? Object.entries(event.memory ?? {}) : [])),
  );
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
