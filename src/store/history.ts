import { childId, type JournalEntry, type RunRecord } from '../protocol/index.ts';
import type { Journal } from './journal.ts';

/**
 * A run's journal, with each event of its children in its place as a `delegated` event. It has the same entries as
 * `Journal.read` gives, and folds to the same state.
 */
export async function readHistory(journal: Journal, runId: string): Promise<JournalEntry[]> {
  const entries = await journal.read(runId);
  const children = new Map<string, JournalEntry[]>();
  for (const { event } of entries)
    if (event.type === 'child.recorded' && !children.has(event.child))
      children.set(event.child, await readHistory(journal, childId(runId, event.child)));
  return entries.map((entry) => {
    if (entry.event.type !== 'child.recorded') return entry;
    const { index, child, seq } = entry.event;
    // The parent is written first, so a kill can leave it naming an entry that the child never stored.
    const { event } = children.get(child)?.[seq - 1] ?? {};
    return event ? { ...entry, event: { type: 'delegated', index, event } } : entry;
  });
}

/** The children of a run that have journals of their own, oldest first. */
export const childrenOf = async (journal: Journal, runId: string): Promise<RunRecord[]> =>
  (await journal.list({ idPrefix: childId(runId, '') })).toReversed();
