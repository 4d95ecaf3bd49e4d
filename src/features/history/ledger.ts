import { type JournalEntry, totalOf } from 'heddle/pack';
import { columns, formatCost, formatCount } from '../../lib/format.ts';

/**
 * Tokens and cost by model and role, with those of children. `inputTokens` includes the cache's reads and writes. A
 * request that failed, or that a crash cut short, counts as a call.
 */
export function ledgerOf(entries: readonly JournalEntry[]) {
  const events = entries.flatMap(({ event }) =>
    event.type === 'model.started' || event.type === 'model.finished' ? [event] : [],
  );
  return Array.from(Map.groupBy(events, ({ model, role }) => `${role} ${model}`).values()).flatMap((group) => {
    const finished = group.filter((event) => event.type === 'model.finished');
    return group.slice(0, 1).map(({ model, role }) => ({
      model,
      role,
      calls: group.filter(({ type }) => type === 'model.started').length,
      ...totalOf(finished),
    }));
  });
}

/** A turn's entries, less those that a fork inherited, which were paid for in the original. */
export function paidHere(entries: readonly JournalEntry[]): readonly JournalEntry[] {
  const start = entries[0]?.event;
  return entries.slice(start?.type === 'run.started' ? start.inherited?.seq : 0);
}

export const price = (costUsd: number | null): string => (costUsd === null ? 'unknown' : formatCost(costUsd));

export function renderLedger(ledger: ReturnType<typeof ledgerOf>): string {
  if (ledger.length === 0) return '';
  const rows = ledger.map((row) => [
    row.model,
    row.role,
    ...[row.calls, row.inputTokens, row.cacheReadTokens, row.cacheWriteTokens, row.outputTokens].map(formatCount),
    price(row.costUsd),
  ]);
  return columns([['MODEL', 'ROLE', 'CALLS', 'INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', 'COST'], ...rows]);
}
