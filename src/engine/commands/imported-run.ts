import type { Context } from '../../kernel/index.ts';
import type { JournalEntry } from '../../protocol/index.ts';
import { placeOfRun } from '../../store/find.ts';
import { replay } from '../fold.ts';
import type { RunRequest } from '../hooks.ts';
import type { RunState } from '../state.ts';
import { cappedLimits } from '../terms.ts';

/** What a tool remembers can stand for a guard that was met, such as a file having been read. */
const withoutMemory = (entry: JournalEntry): JournalEntry =>
  entry.event.type === 'tool.finished' ? { ...entry, event: { ...entry.event, memory: undefined } } : entry;

/**
 * The state from which an imported run goes on. Importing a file is not consent to what is in it, so the file may
 * tighten a guard or a limit, and the rest is as for a new run here.
 */
export async function adopt(
  { record: run, entries, input, imported }: Extract<RunRequest, { kind: 'resume' }>,
  outer: Context,
): Promise<RunState> {
  const isForeign = ({ seq }: JournalEntry) => seq <= (run.importedSeq ?? 0);
  const stored = replay(entries.map((entry) => (isForeign(entry) ? withoutMemory(entry) : entry)));
  const { place, pinned } = placeOfRun(run, stored.start, outer);
  const state = { ...stored, start: { ...stored.start, place, pinned } };
  if (!imported) return state;

  await using ctx = outer.scope({ trust: input.trust });
  const limits = await cappedLimits(state.terms.limits, ctx);
  return { ...state, terms: { ...state.terms, model: '', chosenModel: undefined, limits } };
}
