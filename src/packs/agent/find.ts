import * as z from 'zod';
import { Journal, type JournalEntry, type RunRecord } from '../../contracts/index.ts';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { apply, begin, type RunState } from './state.ts';

export const runName = z.string().trim().min(1).describe('An id, a prefix of one, or "last"');

export async function findRun(name: string, ctx: Context): Promise<RunRecord> {
  const journal = await ctx.require(Journal);
  const wanted = name.toLowerCase();
  const runs = await journal.list(
    wanted === 'last' ? { workspace: ctx.place.workspace, limit: 1 } : { idPrefix: wanted, limit: 6 },
  );
  const [run] = runs;
  if (!run) {
    const problem = wanted === 'last' ? 'This workspace has no runs yet' : `No run's id starts with "${name}"`;
    throw new HeddleError('invalid_input', `${problem}. "heddle runs list --all" shows every run.`);
  }
  if (runs.length > 1) {
    throw new HeddleError(
      'invalid_input',
      `"${name}" fits several runs: ${runs.map(({ id }) => id).join(', ')}. Give more of the id.`,
    );
  }
  return run;
}

/** Folds a journal, showing `visit` each entry with the state just after it. */
export function replay(
  entries: readonly JournalEntry[],
  visit?: (entry: JournalEntry, state: RunState) => void,
): RunState {
  const first = entries[0]?.event;
  if (first?.type !== 'run.started')
    throw new HeddleError('store_failed', "This run's journal has lost its beginning.");
  return entries.reduce((before, entry) => {
    const state = apply(before, entry.event);
    visit?.(entry, state);
    return state;
  }, begin(first));
}
