import { HeddleError } from '../../kernel/index.ts';
import type { JournalEntry, JournalEvent, RunRecord, SessionRecord, Stop, WholeSession } from '../../protocol/index.ts';
import { type Holder, isAlive, thisProcess } from '../holder.ts';
import type { Filter, Journal, Lease } from '../journal.ts';
import { alreadyImported, runBusy } from '../journal-rules.ts';
import type { Database } from './database.ts';
import { appendEntries, insertRun, isStored, newLease, releaseLease } from './rows.ts';

interface RunRow {
  readonly id: string;
  readonly session_id: string;
  readonly workspace: string | null;
  readonly goal: string;
  readonly started_at: number;
  readonly seq: number;
  readonly stop: Stop | null;
  readonly imported_seq: number | null;
  readonly transcript: boolean;
  readonly queued: boolean;
  readonly lease_token: string | null;
  readonly lease_holder: Holder | null;
  readonly is_leased: boolean | null;
}

/** Leases go by the server's clock alone, since machines disagree. */
const RUNS = 'SELECT *, lease_until > now() AS is_leased FROM heddle.runs';

/** The conditions of a filter, for a query on the runs. The last value is the limit. */
function conditions(filter: Filter, idColumn: string): [sql: string, values: unknown[]] {
  const { workspace, idPrefix, sessionId, before, workOnly, limit = null } = filter;
  const all: [string, string | null | undefined][] = [
    ['workspace = ?', workspace ?? undefined],
    [`${idColumn} LIKE ?`, idPrefix && `${idPrefix.replace(/[\\%_]/g, '\\$&')}%`],
    ['session_id = ?', sessionId],
    ['key < (SELECT key FROM heddle.runs WHERE id = ?)', before],
  ];
  const given = all.filter(([, value]) => value !== undefined);
  const sql = [
    ...given.map(([text], i) => text.replace('?', () => `$${i + 1}`)),
    workspace === null && 'workspace IS NULL',
    workOnly && 'NOT transcript',
  ];
  // No stored name has a NUL, which Postgres would refuse.
  const values = given.map(([, value]) => (value?.includes('\0') ? null : value || '%'));
  return [sql.filter(Boolean).join(' AND ') || 'TRUE', [...values, limit]];
}

export class PostgresJournal implements Journal {
  readonly pollMs = 500;
  readonly #database: Database;
  readonly #self = thisProcess();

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
      const [taken] = await query<RunRow>(
        `${RUNS} WHERE id = ANY($1) LIMIT 1`,
        runs.map((run) => run.id),
      );
      if (taken) throw alreadyImported(id, taken.session_id);
      for (const { id: runId, entries } of runs) {
        const lease = newLease(runId);
        await insertRun(query, { lease, seconds: 0, entries, workspace, importedSeq: entries.length });
        await releaseLease(query, lease);
      }
    });
  }

  /** A request to cancel a queued run stands until it stops, since the worker that was asked may be dead. */
  async acquire(runId: string): Promise<Lease> {
    const { query, leaseSeconds } = this.#database;
    const lease = newLease(runId);
    return this.#database.patiently(async () => {
      for (;;) {
        const [run] = await query<RunRow>(`${RUNS} WHERE id = $1`, runId);
        if (!run) throw new HeddleError('invalid_input', `There is no run ${runId}.`);
        if (run.lease_token === lease.token) return lease;
        this.#refuseIfHeld(run);
        const taken = await query(
          `UPDATE heddle.runs SET lease_token = $2, lease_holder = $3, cancel_requested = cancel_requested AND queued,
             lease_until = now() + make_interval(secs => $4)
           WHERE id = $1 AND lease_token IS NOT DISTINCT FROM $5 RETURNING key`,
          ...[runId, lease.token, this.#self, leaseSeconds, run.lease_token],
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

  async release(lease: Lease): Promise<void> {
    await releaseLease(this.#database.query, lease).catch(() => {});
  }

  async requestCancel(runId: string): Promise<void> {
    await this.#database.read('UPDATE heddle.runs SET cancel_requested = true WHERE id = $1', runId);
  }

  /** Always synced: after a crash of the server, the process would go on from entries that were gone. */
  async append(lease: Lease, entries: readonly JournalEntry[]): Promise<void> {
    await appendEntries(this.#database, lease, entries);
  }

  async read(runId: string, after = 0): Promise<JournalEntry[]> {
    const rows = await this.#database.read<Omit<JournalEntry, 'event'> & { event: string }>(
      `SELECT seq, at, clock, event FROM heddle.events
       WHERE run = (SELECT key FROM heddle.runs WHERE id = $1) AND seq > $2::bigint ORDER BY seq`,
      ...[runId, after],
    );
    return rows.map((row) => ({ ...row, event: JSON.parse(row.event) as JournalEvent }));
  }

  async list(filter: Filter): Promise<RunRecord[]> {
    const [where, values] = conditions(filter, 'id');
    const sql = `${RUNS} WHERE ${where} ORDER BY key DESC LIMIT $${values.length}`;
    return (await this.#database.read<RunRow>(sql, ...values)).map((row) => ({
      id: row.id,
      sessionId: row.session_id,
      workspace: row.workspace,
      goal: JSON.parse(row.goal),
      status: row.stop ?? (this.#holderOf(row) ? 'running' : row.queued ? 'queued' : 'interrupted'),
      startedAt: new Date(row.started_at).toISOString(),
      seq: row.seq,
      ...(row.imported_seq !== null && { importedSeq: row.imported_seq }),
      ...(row.transcript && { transcript: true }),
      ...(row.queued && { queued: true }),
    }));
  }

  async sessions(filter: Filter): Promise<SessionRecord[]> {
    const [where, values] = conditions(filter, 'session_id');
    const rows = await this.#database.read<{ id: string; title: string; turns: number; latest: number }>(
      `SELECT sessions.id, title, count(*) AS turns, max(started_at) AS latest
       FROM heddle.runs JOIN heddle.sessions ON sessions.id = session_id
       WHERE session_id IN (SELECT session_id FROM heddle.runs WHERE ${where})
       GROUP BY sessions.id ORDER BY max(key) DESC LIMIT $${values.length}`,
      ...values,
    );
    return rows.map(({ id, title, turns, latest }) => ({
      id,
      title: JSON.parse(title),
      turns,
      updatedAt: new Date(latest).toISOString(),
    }));
  }

  async renameSession(sessionId: string, title: string): Promise<void> {
    await this.#database.read('UPDATE heddle.sessions SET title = $2 WHERE id = $1', sessionId, JSON.stringify(title));
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#database.transaction(async (query) => {
      await query('SELECT 1 FROM heddle.sessions WHERE id = $1 FOR UPDATE', sessionId);
      for (const run of await query<RunRow>(`${RUNS} WHERE session_id = $1 FOR UPDATE`, sessionId))
        this.#refuseIfHeld(run);
      await query('DELETE FROM heddle.sessions WHERE id = $1', sessionId);
    });
  }

  #holderOf({ lease_holder: holder, is_leased }: RunRow): Holder | undefined {
    return holder && is_leased && isAlive(holder, this.#self) !== false ? holder : undefined;
  }

  #refuseIfHeld(run: RunRow): void {
    const holder = this.#holderOf(run);
    if (holder) throw runBusy(run.id, holder, this.#self);
  }
}
