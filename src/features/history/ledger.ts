import { type JournalEntry, type Role, totalOf } from 'heddle/pack';
import { columns, formatCost, formatCount } from '../../lib/format.ts';

export interface LedgerRow {
  readonly model: string;
  readonly role: Role;
  readonly calls: number;
  /** All of the prompts, cache reads and writes included. */
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
  readonly costUsd: number | null;
}

/** Tokens and cost by model and role. A request that failed, or that a crash cut short, counts as a call. */
export function ledgerOf(entries: readonly JournalEntry[]): LedgerRow[] {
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

export function renderLedger(ledger: readonly LedgerRow[]): string {
  if (ledger.length === 0) return '';
  const rows = ledger.map((row) => [
    row.model,
    row.role,
    ...[row.calls, row.inputTokens, row.cacheReadTokens, row.cacheWriteTokens, row.outputTokens].map(formatCount),
    row.costUsd === null ? 'unknown' : formatCost(row.costUsd),
  ]);
  return columns([['MODEL', 'ROLE', 'CALLS', 'INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', 'COST'], ...rows]);
}
