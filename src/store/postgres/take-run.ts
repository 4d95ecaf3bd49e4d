import { hash } from 'node:crypto';
import { toFailure } from '../../kernel/index.ts';
import { isChildId, type JournalEntry, type RunRecord } from '../../protocol/index.ts';
import { startOf } from '../journal.ts';
import { IS_TURN } from '../sql-journal.ts';
import type { Database } from './database.ts';
import { PostgresJournal } from './journal.ts';
import { insertWhole } from './rows.ts';

export interface WholeRun extends Pick<RunRecord, 'id' | 'workspace' | 'importedSeq'> {
  readonly entries: readonly JournalEntry[];
  /** The turn before it in its session. A session's first run has the session's `title` instead. */
  readonly previous?: string;
  readonly title?: string;
}

interface StoredRun {
  readonly key: number;
  readonly seq: number;
  readonly workspace: string | null;
  readonly imported_seq: number | null;
}

/** Compared by digest, so that a second copy does not fetch the whole store. */
async function agree({ query }: Database, { key }: StoredRun, entries: readonly JournalEntry[]): Promise<boolean> {
  const rows = await query<{ seq: number; at: number; digest: string }>(
    `SELECT seq, at, encode(sha256(convert_to(event, 'UTF8')), 'hex') AS digest FROM heddle.events
     WHERE run = $1 AND seq <= $2`,
    ...[key, entries.length],
  );
  return rows.every(({ seq, at, digest }) => {
    const entry = entries[seq - 1];
    return entry?.at === at && hash('sha256', JSON.stringify(entry.event)) === digest;
  });
}

function add(database: Database, { id, entries, workspace, importedSeq, previous, title }: WholeRun) {
  const { sessionId } = startOf(entries);
  return database.transaction(async (query) => {
    // This also holds off a new turn, whose row refers to the session.
    await query('SELECT 1 FROM heddle.sessions WHERE id = $1 FOR UPDATE', sessionId);
    const [last] = await query<{ id: string }>(
      `SELECT id FROM heddle.runs WHERE session_id = $1 AND ${IS_TURN} ORDER BY key DESC LIMIT 1`,
      sessionId,
    );
    if (!isChildId(id) && last?.id !== previous) return 'other_turns';
    if (title !== undefined)
      await query(
        'INSERT INTO heddle.sessions VALUES ($1, $2) ON CONFLICT DO NOTHING',
        sessionId,
        JSON.stringify(title),
      );
    await insertWhole(query, { id, entries, workspace, importedSeq });
    return 'added';
  });
}

async function extend(database: Database, { id, entries }: WholeRun, after: number) {
  const journal = new PostgresJournal(database);
  try {
    const lease = await journal.acquire(id);
    await journal.append(lease, entries.slice(after)).finally(() => journal.release(lease));
    return 'extended';
  } catch (error) {
    if (['run_busy', 'lease_lost'].includes(toFailure(error).code)) return 'busy';
    throw error;
  }
}

/**
 * Stores a run exactly as it is, or the entries that the stored one lacks at its end. Nothing changes if the result is
 * `present`, `busy` (it is running there), `other_run` (its id has other entries) or `other_turns` (its session has).
 */
export const takeRun = (database: Database, run: WholeRun) =>
  database.patiently(async () => {
    const [stored] = await database.query<StoredRun>(
      'SELECT key, seq, workspace, imported_seq FROM heddle.runs WHERE id = $1',
      run.id,
    );
    if (!stored) return add(database, run);
    const isAlike = stored.workspace === run.workspace && stored.imported_seq === (run.importedSeq ?? null);
    if (!isAlike || !(await agree(database, stored, run.entries))) return 'other_run';
    return stored.seq < run.entries.length ? extend(database, run, stored.seq) : 'present';
  });
