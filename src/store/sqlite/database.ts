import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { HeddleError, messageOf, systemCode } from '../../kernel/index.ts';

const BUSY_MS = 30_000;
const LOG_BUSY_MS = 2000;
/** A `blockMs` that keeps signals and timers prompt. */
export const BLOCK_MS = 200;

export const storePath = (home: string): string => join(home, 'heddle.db');

/** Node 22 warns that SQLite is experimental as the module loads. That one warning is dropped. */
function loadSqlite(): typeof import('node:sqlite') {
  const { emitWarning } = process;
  process.emitWarning = (warning: string | Error, ...rest: unknown[]) => {
    if (!String(warning).includes('SQLite is an experimental')) Reflect.apply(emitWarning, process, [warning, ...rest]);
  };
  try {
    return process.getBuiltinModule('node:sqlite');
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Opens a database that only this user can read. SQLite gives its side files the same mode. */
export function openPrivate(path: string, busyMs: number): DatabaseSync {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Only when it is new: closing a descriptor drops every lock that this process holds on the file.
  if (!statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  return new (loadSqlite().DatabaseSync)(path, { timeout: busyMs });
}

const hasCode = (code: number) => (error: unknown) =>
  error instanceof Error && 'errcode' in error && (Number(error.errcode) & 0xff) === code;

export const isBusy = hasCode(5);
const isFull = hasCode(13);
const isDamaged = (error: unknown): boolean => hasCode(11)(error) || hasCode(26)(error);

function explain(error: unknown, path: string): HeddleError {
  if (error instanceof HeddleError) return error;
  if (isFull(error) || systemCode(error) === 'ENOSPC') {
    return new HeddleError(
      'disk_full',
      `The disk that holds ${path} is full. Make room; nothing stored so far is lost.`,
    );
  }
  if (isDamaged(error)) {
    const advice = 'Put it back from a backup, move it away to start a new one, or set HEDDLE_HOME to another folder.';
    return new HeddleError('store_damaged', `Cannot use ${path}: ${messageOf(error)}. ${advice}`, { cause: error });
  }
  const advice = 'Check its permissions and free space, or set HEDDLE_HOME to another folder.';
  return new HeddleError('store_failed', `Cannot use ${path}: ${messageOf(error)}. ${advice}`, { cause: error });
}

/** A private SQLite database. Its errors name the file, the cause and the way forward. */
export class Database implements AsyncDisposable {
  readonly #db: DatabaseSync;
  readonly #path: string;
  readonly #statements = new Map<string, StatementSync>();

  private constructor(path: string, blockMs: number) {
    this.#db = openPrivate(path, blockMs);
    this.#path = path;
  }

  /**
   * Runs the migrations that the file lacks, each of which takes it from the version of its index to the next.
   * SQLite waits for another process's lock without yielding. With a short `blockMs`, write through `patiently`.
   * `layout` holds the pragmas that a file takes only while it is empty.
   */
  static async open(path: string, migrations: readonly string[], blockMs = BUSY_MS, layout = ''): Promise<Database> {
    let store: Database | undefined;
    try {
      store = new Database(path, blockMs);
      const opened = store;
      await opened.patiently(() => opened.#migrate(migrations, layout));
      return store;
    } catch (error) {
      await store?.[Symbol.asyncDispose]();
      throw explain(error, path);
    }
  }

  query<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    try {
      const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
      this.#statements.set(sql, statement);
      return statement.all(...values) as Row[];
    } catch (error) {
      throw explain(error, this.#path);
    }
  }

  /** A `DEFERRED` one that only reads sees a single state, and neither waits for a writer nor holds one up. */
  transaction<T>(work: () => T, mode: 'IMMEDIATE' | 'DEFERRED' = 'IMMEDIATE'): T {
    this.query(`BEGIN ${mode}`);
    try {
      const result = work();
      this.query('COMMIT');
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
      throw error;
    }
  }

  /** Commits made by `work` survive a crash of the process, and reach the disk with the next ordinary one. */
  withoutSync<T>(work: () => T): T {
    this.#db.exec('PRAGMA synchronous = NORMAL');
    try {
      return work();
    } finally {
      this.#db.exec('PRAGMA synchronous = FULL');
    }
  }

  /** Tries `work` until no other process is in its way, and lets signals and timers through meanwhile. */
  async patiently<T>(work: () => T): Promise<T> {
    for (const deadline = Date.now() + BUSY_MS; ; await sleep(10)) {
      try {
        return work();
      } catch (error) {
        if (!isBusy(error instanceof HeddleError ? error.cause : error) || Date.now() > deadline) throw error;
      }
    }
  }

  /** The write-ahead log holds deleted text until this. If other processes keep it busy, the last to close does it. */
  async emptyLog(): Promise<void> {
    const isHeld = () => this.query<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')[0]?.busy;
    for (const deadline = Date.now() + LOG_BUSY_MS; isHeld() && Date.now() < deadline; ) await sleep(10);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#db.close();
  }

  #migrate(migrations: readonly string[], layout: string): void {
    const readVersion = () => {
      const version = this.query<{ user_version: number }>('PRAGMA user_version')[0]?.user_version ?? 0;
      if (version <= migrations.length) return version;
      const formats = `format ${version}; this one reads up to ${migrations.length}`;
      const advice = 'Upgrade Heddle, or set HEDDLE_HOME to another folder.';
      throw new HeddleError(
        'store_too_new',
        `${this.#path} was written by a newer Heddle (${formats}), and is untouched. ${advice}`,
      );
    };
    const version = readVersion();
    if (version === 0) this.#db.exec(layout);
    this.#db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON');
    if (version === migrations.length) return;
    this.transaction(() => {
      // Read again under the lock: another process may have been migrating.
      for (const migration of migrations.slice(readVersion())) this.#db.exec(migration);
      this.#db.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }
}
