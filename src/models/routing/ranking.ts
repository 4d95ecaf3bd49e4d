import type { Context } from '../../kernel/index.ts';
import { wilson } from '../../lib/statistics.ts';
import { isGoing, type JournalEvent, type RunRecord } from '../../protocol/index.ts';
import { readHistory } from '../../store/history.ts';
import { Journal } from '../../store/journal.ts';
import type { ModelName } from './chain.ts';

// Orders a chain by how often each model's work was verified.

const RECENT_RUNS = 100;
/** A model with fewer judged runs than this keeps its place. */
export const MIN_JUDGED = 10;

interface PastRun extends Pick<RunRecord, 'status'> {
  readonly events: readonly JournalEvent[];
}

interface Judged {
  readonly model: string;
  readonly verdict: 'verified' | 'rejected';
}

export interface VerdictTally {
  readonly verified: number;
  readonly rejected: number;
  /** The share verified, at the low end of its 95% interval. Null with too few runs. */
  readonly score: number | null;
}

/** What `read` finds in the latest runs of every workspace. Only one journal is in memory at a time. */
export async function fromRecentRuns<T>(ctx: Context, read: (run: PastRun) => T): Promise<T[]> {
  const journal = await ctx.require(Journal);
  const found: T[] = [];
  // An imported run's record is someone else's word.
  const own = (await journal.list({ limit: RECENT_RUNS })).filter(({ importedSeq }) => !importedSeq);
  for (const { id, status } of own)
    found.push(read({ status, events: (await readHistory(journal, id)).map(({ event }) => event) }));
  return found;
}

/** Runs are recorded under the model that `local/auto` stood for. */
export const isRecordOf = ({ id }: ModelName, recorded: string): boolean =>
  recorded === id || (id === 'local/auto' && recorded.startsWith('local/'));

const deciders = (event: JournalEvent): string[] =>
  event.type === 'delegated' ? deciders(event.event) : event.type === 'decided' ? [event.model] : [];

/** A run's verdict, if it has one that a single model answers for. */
export function judgedIn({ status, events }: PastRun): Judged[] {
  const verdict = events.findLast((event) => event.type === 'assessed')?.verdict ?? 'unchecked';
  const [model, ...others] = new Set(events.flatMap(deciders));
  return isGoing(status) || verdict === 'unchecked' || !model || others.length > 0 ? [] : [{ model, verdict }];
}

export function tallyOf(name: ModelName, judged: readonly Judged[]): VerdictTally {
  const own = judged.filter(({ model }) => isRecordOf(name, model));
  const verified = own.filter(({ verdict }) => verdict === 'verified').length;
  const score = own.length < MIN_JUDGED ? null : wilson(verified, own.length)[0];
  return { verified, rejected: own.length - verified, score };
}

/** The models that have a score trade places among themselves, best first. A tie keeps the given order. */
export function rank<T extends ModelName>(chain: readonly T[], judged: readonly Judged[]): T[] {
  const scored = chain.flatMap((model) => {
    const { score } = tallyOf(model, judged);
    return score === null ? [] : [{ model, score }];
  });
  const best = scored.toSorted((a, b) => b.score - a.score);
  return chain.map((model) => best[scored.findIndex((entry) => entry.model === model)]?.model ?? model);
}
