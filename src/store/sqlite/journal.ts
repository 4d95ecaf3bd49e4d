import { listedGoal, titleOf } from '../../lib/run.ts';
import type { JournalEntry, JournalEvent, RunRecord, SessionRecord, Stop, WholeSession } from '../../protocol/index.ts';
import type { Filter, Journal, Lease } from '../journal.ts';
import { alreadyImported, leaseLost, startOf, stopAfter } from '../journal-rules.ts';
import { type LeaseColumns, Leases } from './leases.ts';
import type { Store } from './store.ts';

interface RunRow extends LeaseColumns {
  readonly session_id: string;
  readonly workspace: string | null;
  readonly goal: string;
  readonly started_at: number;
  readonly stop: Stop | null;
  readonly imported_seq: number | null;
  readonly transcript: number;
}

/** The conditions of a filter, for a query on `runs`. */
function conditions(
  { workspace, idPrefix, sessionId, before, workOnly }: Filter,
  idColumn: string,
): [sql: string, values: (string | null)[]] {
  const all: [string, string | null | undefined][] = [
    ['workspace IS ?', workspace],
    [`instr(${idColumn}, ?) = 1`, idPrefix],
    ['session_id = ?', sessionId],
    ['key < (SELECT key FROM runs WHERE id = ?)', before],
    ['transcript = ?', workOnly ? '0' : undefined],
  ];
  const given = all.filter(([, value]) => value !== undefined);
  return [given.map(([sql]) => sql).join(' AND ') || 'TRUE', given.map(([, value]) => value ?? null)];
}

export class SqliteJournal implements Journal {
  readonly #store: Store;
  readonly #leases: Leases;

  constructor(store: Store) {
    this.#store = store;
    this.#leases = new Leases(store);
  }

  async create(runId: string, entries: readonly JournalEntry[]): Promise<Lease> {
    const { sessionId, place, goal } = startOf(entries);
    return this.#write(() => {
      this.#store.query('INSERT OR IGNORE INTO sessions (id, title) VALUES (?, ?)', sessionId, titleOf(goal));
      return this.#addRun(runId, entries, place.workspace, null);
    });
  }

  async importSession({ id, title, runs }: WholeSession, workspace: string | null): Promise<void> {
    await this.#write(() => {
      const [taken] = this.#store.query<RunRow>(
        'SELECT * FROM runs WHERE session_id = ? OR id IN (SELECT value FROM json_each(?)) LIMIT 1',
        id,
        JSON.stringify(runs.map((run) => run.id)),
      );
      if (taken) throw alreadyImported(id, taken.session_id);
      this.#store.query('INSERT INTO sessions (id, title) VALUES (?, ?)', id, title);
      for (const run of runs) this.#leases.release(this.#addRun(run.id, run.entries, workspace, run.entries.length));
    });
  }

  async acquire(runId: string): Promise<Lease> {
    return this.#write(() => this.#leases.take(runId));
  }

  async heartbeat(lease: Lease) {
    return this.#leases.heartbeat(lease);
  }

  async release(lease: Lease): Promise<void> {
    await this.#write(() => this.#leases.release(lease)).catch(() => this.#leases.abandon(lease));
  }

  async requestCancel(runId: string): Promise<void> {
    await this.#write(() => this.#store.query('UPDATE runs SET cancel_requested = 1 WHERE id = ?', runId));
  }

  async append(lease: Lease, entries: readonly JournalEntry[], options = { sync: true }): Promise<void> {
    const write = () => this.#store.transaction(() => this.#insert(lease, entries));
    return this.#store.patiently(options.sync ? write : () => this.#store.withoutSync(write));
  }

  async read(runId: string, after = 0): Promise<JournalEntry[]> {
    const rows = this.#store.query<Omit<JournalEntry, 'event'> & { event: string }>(
      'SELECT seq, at, clock, event FROM events WHERE run = (SELECT key FROM runs WHERE id = ?) AND seq > ? ORDER BY seq',
      runId,
      after,
    );
    return rows.map((row) => ({ ...row, event: JSON.parse(row.event) as JournalEvent }));
  }

  async list(filter: Filter): Promise<RunRecord[]> {
    const [where, values] = conditions(filter, 'id');
    const rows = this.#store.query<RunRow & { seq: number }>(
      `SELECT *, (SELECT max(seq) FROM events WHERE run = key) AS seq FROM runs WHERE ${where} ORDER BY key DESC LIMIT ?`,
      ...values,
      filter.limit ?? -1,
    );
    return rows.map((row) => ({
      id: row.id,
      sessionId: row.session_id,
      workspace: row.workspace,
      goal: row.goal,
      status: row.stop ?? (this.#leases.holderOf(row) ? 'running' : 'interrupted'),
      startedAt: new Date(row.started_at).toISOString(),
      seq: row.seq,
      ...(row.imported_seq !== null && { importedSeq: row.imported_seq }),
      ...(row.transcript === 1 && { transcript: true }),
    }));
  }

  async sessions(filter: Filter): Promise<SessionRecord[]> {
    const [where, values] = conditions(filter, 'session_id');
    const rows = this.#store.query<{ id: string; title: string; turns: number; latest: number }>(
      `SELECT session_id AS id, title, count(*) AS turns, max(started_at) AS latest
       FROM runs JOIN sessions ON sessions.id = session_id
       WHERE session_id IN (SELECT session_id FROM runs WHERE ${where})
       GROUP BY session_id ORDER BY max(key) DESC LIMIT ?`,
      ...values,
      filter.limit ?? -1,
    );
    return rows.map(({ id, title, turns, latest }) => ({
      id,
      title,
      turns,
      updatedAt: new Date(latest).toISOString(),
    }));
  }

  async renameSession(sessionId: string, title: string): Promise<void> {
    await this.#write(() => this.#store.query('UPDATE sessions SET title = ? WHERE id = ?', title, sessionId));
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#write(() => {
      for (const run of this.#store.query<RunRow>('SELECT * FROM runs WHERE session_id = ?', sessionId))
        this.#leases.refuseIfHeld(run);
      this.#store.query('DELETE FROM sessions WHERE id = ?', sessionId);
    });
    await this.#store.emptyLog();
  }

  #write<T>(work: () => T): Promise<T> {
    return this.#store.patiently(() => this.#store.transaction(work));
  }

  #addRun(
    runId: string,
    entries: readonly JournalEntry[],
    workspace: string | null,
    importedSeq: number | null,
  ): Lease {
    const { sessionId, goal, imported } = startOf(entries);
    this.#store.query(
      'INSERT INTO runs (id, session_id, workspace, goal, started_at, imported_seq, transcript) VALUES (?, ?, ?, ?, ?, ?, ?)',
      runId,
      sessionId,
      workspace,
      listedGoal(goal),
      entries[0]?.at ?? 0,
      importedSeq,
      imported ? 1 : 0,
    );
    const lease = this.#leases.take(runId);
    this.#insert(lease, entries);
    return lease;
  }

  #insert({ runId, token }: Lease, entries: readonly JournalEntry[]): void {
    const [run] = this.#store.query<{ key: number; seq: number | null }>(
      'SELECT key, (SELECT max(seq) FROM events WHERE run = key) AS seq FROM runs WHERE id = ? AND lease_token = ?',
      runId,
      token,
    );
    if (!run || entries.some(({ seq }, i) => seq !== (run.seq ?? 0) + i + 1)) throw leaseLost(runId);
    for (const { seq, at, clock, event } of entries) {
      this.#store.query(
        'INSERT INTO events (run, seq, at, clock, event) VALUES (?, ?, ?, ?, ?)',
        run.key,
        seq,
        at,
        clock,
        JSON.stringify(event),
      );
    }
    const stop = stopAfter(entries);
    if (stop !== undefined) this.#store.query('UPDATE runs SET stop = ? WHERE key = ?', stop, run.key);
  }
}
