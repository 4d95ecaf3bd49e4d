import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type { Journal, JournalEntry, JournalEvent, Lease, RunFilter, RunRecord, Stop } from '../../contracts/index.ts';
import { HeddleError } from '../../kernel/index.ts';
import { head } from '../../text/clip.ts';
import { transaction } from './driver.ts';
import { type Holder, isAlive, thisProcess } from './holder.ts';

interface RunRow {
  readonly key: number;
  readonly id: string;
  readonly session_id: string;
  readonly workspace: string | null;
  readonly goal: string;
  readonly started_at: number;
  readonly stop: Stop | null;
  readonly lease_token: string | null;
  readonly lease_holder: string | null;
}

const LISTED_GOAL_LENGTH = 500;

export class SqliteJournal implements Journal, AsyncDisposable {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #self = thisProcess();

  constructor(db: DatabaseSync) {
    this.#db = db;
  }

  async create(runId: string, first: JournalEntry): Promise<Lease> {
    const { event } = first;
    if (event.type !== 'run.started') throw new Error('A journal begins with run.started.');
    const lease = { runId, token: `${Date.now()}-${Math.random()}` };
    transaction(this.#db, () => {
      this.#query(
        'INSERT INTO runs (id, session_id, workspace, goal, started_at, lease_token, lease_holder) VALUES (?, ?, ?, ?, ?, ?, ?)',
        [
          runId,
          event.sessionId,
          event.place.workspace,
          head(event.goal, LISTED_GOAL_LENGTH),
          first.at,
          lease.token,
          JSON.stringify(this.#self),
        ],
      );
      this.#insert(lease, [first]);
    });
    return lease;
  }

  async append(lease: Lease, entries: readonly JournalEntry[]): Promise<void> {
    transaction(this.#db, () => this.#insert(lease, entries));
  }

  async release({ runId, token }: Lease): Promise<void> {
    this.#query('UPDATE runs SET lease_token = NULL, lease_holder = NULL WHERE id = ? AND lease_token = ?', [
      runId,
      token,
    ]);
  }

  async read(runId: string): Promise<JournalEntry[]> {
    const rows = this.#query<{ seq: number; at: number; event: string }>(
      'SELECT seq, at, event FROM events WHERE run = (SELECT key FROM runs WHERE id = ?) ORDER BY seq',
      [runId],
    );
    return rows.map(({ seq, at, event }) => ({ seq, at, event: JSON.parse(event) as JournalEvent }));
  }

  async list({ workspace, idPrefix = '', limit = -1 }: RunFilter): Promise<RunRecord[]> {
    const rows = this.#query<RunRow>(
      'SELECT * FROM runs WHERE (? OR workspace IS ?) AND substr(id, 1, ?) = ? ORDER BY key DESC LIMIT ?',
      [Number(workspace === undefined), workspace ?? null, idPrefix.length, idPrefix, limit],
    );
    return rows.map((row) => ({
      id: row.id,
      sessionId: row.session_id,
      workspace: row.workspace,
      goal: row.goal,
      status: row.stop ?? (this.#isHeld(row) ? 'running' : 'interrupted'),
      startedAt: new Date(row.started_at).toISOString(),
    }));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#db.close();
  }

  #isHeld({ lease_holder }: RunRow): boolean {
    return lease_holder !== null && isAlive(JSON.parse(lease_holder) as Holder, this.#self) !== false;
  }

  #insert({ runId, token }: Lease, entries: readonly JournalEntry[]): void {
    const [run] = this.#query<{ key: number; seq: number | null }>(
      'SELECT key, (SELECT max(seq) FROM events WHERE run = key) AS seq FROM runs WHERE id = ? AND lease_token = ?',
      [runId, token],
    );
    if (!run || entries.some(({ seq }, i) => seq !== (run.seq ?? 0) + i + 1)) {
      throw new HeddleError('lease_lost', `Another process has taken over run ${runId}.`);
    }
    for (const { seq, at, event } of entries) {
      this.#query('INSERT INTO events (run, seq, at, event) VALUES (?, ?, ?, ?)', [
        run.key,
        seq,
        at,
        JSON.stringify(event),
      ]);
      if (event.type === 'run.stopped') this.#query('UPDATE runs SET stop = ? WHERE key = ?', [event.stop, run.key]);
    }
  }

  #query<Row>(sql: string, values: readonly SQLInputValue[]): Row[] {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement.all(...values) as Row[];
  }
}
