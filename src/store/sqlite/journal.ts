import type { JournalEntry, RunRecord, SessionRecord, WholeSession } from '../../protocol/index.ts';
import { type Holder, isDead, thisProcess } from '../holder.ts';
import { type Filter, type Journal, type Lease, startOf } from '../journal.ts';
import {
  alreadyImported,
  type EntryRow,
  entryOf,
  leaseLost,
  listedGoal,
  listRuns,
  listSessions,
  noSuchRun,
  type RunRow,
  recordOf,
  refuseIfHeld,
  type SessionRow,
  sessionOf,
  stopAfter,
  titleOf,
} from '../sql-journal.ts';
import type { Database } from './database.ts';

interface Row extends RunRow {
  readonly key: number;
  readonly lease_holder: string | null;
  readonly lease_until: number | null;
  readonly cancel_requested: number;
}

const RUNS = 'SELECT *, coalesce((SELECT max(seq) FROM events WHERE run = key), 0) AS seq FROM runs';
const HELD = 'WHERE id = ? AND lease_token = ?';

/**
 * A holder that is silent for this long loses its lease, even if it is only suspended. That is safe, because
 * it stores an event before each act, and that write is refused once the token has changed.
 */
const LEASE_MS = 30_000;

export class SqliteJournal implements Journal {
  readonly keepsChildren = true;
  readonly #store: Database;
  /** The tokens of leases that were given up when the store could not be written. */
  readonly #abandoned = new Set<string>();

  constructor(store: Database) {
    this.#store = store;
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
      const [taken] = this.#store.query<Row>(
        `${RUNS} WHERE session_id = ? OR id IN (SELECT value FROM json_each(?)) LIMIT 1`,
        ...[id, JSON.stringify(runs.map((run) => run.id))],
      );
      if (taken) throw alreadyImported(id, taken.session_id);
      this.#store.query('INSERT INTO sessions (id, title) VALUES (?, ?)', id, title);
      for (const run of runs) this.#release(this.#addRun(run.id, run.entries, workspace, run.entries.length));
    });
  }

  async acquire(runId: string): Promise<Lease> {
    return this.#write(() => this.#take(runId));
  }

  async heartbeat({ runId, token }: Lease) {
    const [run] = this.#store.query<Row>(`${RUNS} ${HELD}`, runId, token);
    if (!run) return 'lost';
    if ((run.lease_until ?? 0) - Date.now() < LEASE_MS * 0.7)
      this.#store.query(`UPDATE runs SET lease_until = ? ${HELD}`, Date.now() + LEASE_MS, runId, token);
    return run.cancel_requested ? 'cancel' : 'held';
  }

  async release(lease: Lease): Promise<void> {
    await this.#write(() => this.#release(lease)).catch(() => this.#abandoned.add(lease.token));
  }

  async requestCancel(runId: string): Promise<void> {
    await this.#write(() => this.#store.query('UPDATE runs SET cancel_requested = 1 WHERE id = ?', runId));
  }

  async append(lease: Lease, entries: readonly JournalEntry[], options = { sync: true }): Promise<void> {
    const write = () => this.#store.transaction(() => this.#insert(lease, entries));
    return this.#store.patiently(options.sync ? write : () => this.#store.withoutSync(write));
  }

  async read(runId: string, after = 0): Promise<JournalEntry[]> {
    const sql =
      'SELECT seq, at, clock, event FROM events WHERE run = (SELECT key FROM runs WHERE id = ?) AND seq > ? ORDER BY seq';
    return this.#store.query<EntryRow>(sql, runId, after).map(entryOf);
  }

  async list(filter: Filter): Promise<RunRecord[]> {
    return this.#store.query<Row>(...listRuns(RUNS, 'main', filter)).map((row) => recordOf(row, this.#holderOf(row)));
  }

  async sessions(filter: Filter): Promise<SessionRecord[]> {
    return this.#store.query<SessionRow>(...listSessions('main', filter)).map(sessionOf);
  }

  async renameSession(sessionId: string, title: string): Promise<void> {
    await this.#write(() => this.#store.query('UPDATE sessions SET title = ? WHERE id = ?', title, sessionId));
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#write(() => {
      for (const run of this.#store.query<Row>(`${RUNS} WHERE session_id = ?`, sessionId))
        refuseIfHeld(run.id, this.#holderOf(run));
      this.#store.query('DELETE FROM sessions WHERE id = ?', sessionId);
    });
    await this.#store.emptyLog();
  }

  #write<T>(work: () => T): Promise<T> {
    return this.#store.patiently(() => this.#store.transaction(work));
  }

  #holderOf({ lease_token: token, lease_holder, lease_until }: Row): Holder | undefined {
    if (!token || !lease_holder || this.#abandoned.has(token) || (lease_until ?? 0) < Date.now()) return undefined;
    const holder: Holder = JSON.parse(lease_holder);
    return isDead(holder) ? undefined : holder;
  }

  #take(runId: string): Lease {
    const [run] = this.#store.query<Row>(`${RUNS} WHERE id = ?`, runId);
    if (!run) throw noSuchRun(runId);
    refuseIfHeld(runId, this.#holderOf(run));
    const token = `${Date.now()}-${Math.random()}`;
    this.#store.query(
      'UPDATE runs SET lease_token = ?, lease_holder = ?, lease_until = ?, cancel_requested = 0 WHERE id = ?',
      ...[token, JSON.stringify(thisProcess()), Date.now() + LEASE_MS, runId],
    );
    return { runId, token };
  }

  #release({ runId, token }: Lease): void {
    this.#store.query(`UPDATE runs SET lease_token = NULL, lease_holder = NULL ${HELD}`, runId, token);
  }

  #addRun(id: string, entries: readonly JournalEntry[], workspace: string | null, importedSeq: number | null): Lease {
    const { sessionId, goal, imported } = startOf(entries);
    this.#store.query(
      'INSERT INTO runs (id, session_id, workspace, goal, started_at, imported_seq, transcript) VALUES (?, ?, ?, ?, ?, ?, ?)',
      ...[id, sessionId, workspace, listedGoal(goal), entries[0]?.at ?? 0, importedSeq, imported ? 1 : 0],
    );
    const lease = this.#take(id);
    this.#insert(lease, entries);
    return lease;
  }

  #insert({ runId, token }: Lease, entries: readonly JournalEntry[]): void {
    const [run] = this.#store.query<Row>(`${RUNS} ${HELD}`, runId, token);
    if (!run || entries.some(({ seq }, i) => seq !== run.seq + i + 1)) throw leaseLost(runId);
    for (const { seq, at, clock, event } of entries)
      this.#store.query('INSERT INTO events VALUES (?, ?, ?, ?, ?)', run.key, seq, at, clock, JSON.stringify(event));
    const stop = stopAfter(entries);
    if (stop !== undefined) this.#store.query('UPDATE runs SET stop = ? WHERE key = ?', stop, run.key);
  }
}
