import type { JournalEntry, RunRecord, SessionRecord, WholeSession } from '../../protocol/index.ts';
import { type Holder, isDead, thisProcess } from '../holder.ts';
import type { Filter, Journal, Lease } from '../journal.ts';
import {
  alreadyImported,
  type EntryRow,
  entryOf,
  listRuns,
  listSessions,
  noSuchRun,
  type RunRow,
  recordOf,
  refuseIfHeld,
  type SessionRow,
  sessionOf,
} from '../sql-journal.ts';
import type { Database } from './database.ts';
import { appendEntries, insertRun, insertWhole, isStored, newLease } from './rows.ts';

interface Row extends RunRow {
  readonly lease_holder: Holder | null;
  readonly is_leased: boolean | null;
}

/**
 * Leases go by the server's clock alone, since machines disagree. An append is one statement, conditional on the lease's
 * token and the last `seq`, so a process that is paused holds no lock.
 */
const RUNS = 'SELECT *, lease_until > now() AS is_leased FROM heddle.runs';

const holderOf = ({ lease_holder: holder, is_leased }: Row): Holder | undefined =>
  holder && is_leased && !isDead(holder) ? holder : undefined;

export class PostgresJournal implements Journal {
  readonly pollMs = 500;
  readonly keepsChildren = true;
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async create(runId: string, entries: readonly JournalEntry[]): Promise<Lease> {
    const database = this.#database;
    const lease = newLease(runId);
    await database.patiently(async (isRepeat) => {
      if (isRepeat && (await isStored(database.query, runId, entries))) return;
      await database.transaction((query) => insertRun(query, { lease, entries, seconds: database.leaseSeconds }));
    });
    return lease;
  }

  async importSession({ id, title, runs }: WholeSession, workspace: string | null): Promise<void> {
    await this.#database.transaction(async (query) => {
      const added = await query(
        'INSERT INTO heddle.sessions VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id',
        ...[id, JSON.stringify(title)],
      );
      if (added.length === 0) throw alreadyImported(id, id);
      const [taken] = await query<Row>(
        `${RUNS} WHERE id = ANY($1) LIMIT 1`,
        runs.map((run) => run.id),
      );
      if (taken) throw alreadyImported(id, taken.session_id);
      for (const run of runs) await insertWhole(query, { ...run, workspace, importedSeq: run.entries.length });
    });
  }

  /** A request to cancel a queued run stands until it stops, since the worker that was asked may be dead. */
  async acquire(runId: string): Promise<Lease> {
    const { query, leaseSeconds } = this.#database;
    const lease = newLease(runId);
    return this.#database.patiently(async () => {
      for (;;) {
        const [run] = await query<Row>(`${RUNS} WHERE id = $1`, runId);
        if (!run) throw noSuchRun(runId);
        if (run.lease_token === lease.token) return lease;
        refuseIfHeld(run.id, holderOf(run));
        const taken = await query(
          `UPDATE heddle.runs SET lease_token = $2, lease_holder = $3, cancel_requested = cancel_requested AND queued,
             lease_until = now() + make_interval(secs => $4)
           WHERE id = $1 AND lease_token IS NOT DISTINCT FROM $5 RETURNING key`,
          ...[runId, lease.token, thisProcess(), leaseSeconds, run.lease_token],
        );
        if (taken.length > 0) return lease;
      }
    });
  }

  /** It writes only when a third of the lease has gone. */
  async heartbeat({ runId, token }: Lease): Promise<'held' | 'cancel' | 'lost'> {
    const [run] = await this.#database.query<{ cancel_requested: boolean }>(
      `WITH renewal AS (
         UPDATE heddle.runs SET lease_until = now() + make_interval(secs => $3)
         WHERE id = $1 AND lease_token = $2 AND lease_until < now() + make_interval(secs => $3 * 2 / 3)
       )
       SELECT cancel_requested FROM heddle.runs WHERE id = $1 AND lease_token = $2`,
      ...[runId, token, this.#database.leaseSeconds],
    );
    return run ? (run.cancel_requested ? 'cancel' : 'held') : 'lost';
  }

  async release({ runId, token }: Lease): Promise<void> {
    const sql = 'UPDATE heddle.runs SET lease_token = NULL, lease_holder = NULL WHERE id = $1 AND lease_token = $2';
    await this.#database.query(sql, runId, token).catch(() => {});
  }

  async requestCancel(runId: string): Promise<void> {
    await this.#database.read('UPDATE heddle.runs SET cancel_requested = true WHERE id = $1', runId);
  }

  /** Always synced: after a crash of the server, the process would go on from entries that were gone. */
  async append(lease: Lease, entries: readonly JournalEntry[]): Promise<void> {
    await appendEntries(this.#database, lease, entries);
  }

  async read(runId: string, after = 0): Promise<JournalEntry[]> {
    const rows = await this.#database.read<EntryRow>(
      `SELECT seq, at, clock, event FROM heddle.events
       WHERE run = (SELECT key FROM heddle.runs WHERE id = $1) AND seq > $2::bigint ORDER BY seq`,
      ...[runId, after],
    );
    return rows.map(entryOf);
  }

  async list(filter: Filter): Promise<RunRecord[]> {
    const rows = await this.#select<Row>(...listRuns(RUNS, 'heddle', filter));
    return rows.map((row) => recordOf({ ...row, goal: JSON.parse(row.goal) }, holderOf(row)));
  }

  async sessions(filter: Filter): Promise<SessionRecord[]> {
    const rows = await this.#select<SessionRow>(...listSessions('heddle', filter));
    return rows.map((row) => sessionOf({ ...row, title: JSON.parse(row.title) }));
  }

  async renameSession(sessionId: string, title: string): Promise<void> {
    await this.#database.read('UPDATE heddle.sessions SET title = $2 WHERE id = $1', sessionId, JSON.stringify(title));
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#database.transaction(async (query) => {
      await query('SELECT 1 FROM heddle.sessions WHERE id = $1 FOR UPDATE', sessionId);
      for (const run of await query<Row>(`${RUNS} WHERE session_id = $1 FOR UPDATE`, sessionId))
        refuseIfHeld(run.id, holderOf(run));
      await query('DELETE FROM heddle.sessions WHERE id = $1', sessionId);
    });
  }

  #select<Found>(sql: string, ...values: unknown[]): Promise<Found[]> {
    let count = 0;
    return this.#database.read(
      sql.replaceAll('?', () => `$${++count}`),
      ...values,
    );
  }
}
