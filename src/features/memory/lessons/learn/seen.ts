import type { Journal, JournalEntry } from 'heddle/pack';
import { ownWords } from '../../../../lib/piped.ts';
import { actsOf } from './acts.ts';
import { lastOf } from './episodes.ts';
import { foreignIn, type Seen } from './foreign.ts';

/** The journals of a session's earlier turns that were in view when this one began, newest first. */
export async function turnsInView(
  { runId, sessionId }: { runId: string; sessionId: string },
  journal: Journal,
): Promise<JournalEntry[][]> {
  const turns: JournalEntry[][] = [];
  let oldest: string | undefined;
  for (const { id } of await journal.list({ sessionId, before: runId })) {
    const turn = await journal.read(id);
    turns.push(turn);
    oldest ??= lastOf(turn, 'compacted')?.from?.runId;
    if (id === oldest) break;
  }
  return turns;
}

/** All that the model saw, as foreign text and as the user's own words. */
export function whatWasSeen(
  entries: readonly JournalEntry[],
  earlier: readonly (readonly JournalEntry[])[],
): { seen: Seen[]; said: string[] } {
  const all = [...earlier.flat().map(({ event }) => ({ seq: -1, event })), ...entries];
  const asked = all.flatMap(({ event }) =>
    event.type === 'run.started' && !event.imported ? [ownWords(event.goal), ...(event.checks ?? [])] : [],
  );
  return {
    seen: all.flatMap(({ seq, event }) => foreignIn(event).map((text) => ({ seq, text }))),
    said: [...asked, ...actsOf(entries).flatMap(({ refusal }) => refusal ?? [])],
  };
}
