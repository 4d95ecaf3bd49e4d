import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { systemCode } from '../../../kernel/index.ts';
import { lstatIfPresent } from '../../../lib/file-system.ts';
import { Database } from '../../../store/sqlite/database.ts';
import { Contents, digestOf, digestOfFile } from './contents.ts';
import type { AttributedChange, Author, Marks, StoredChange } from './records.ts';
import { partsOf, type Version, versionOf } from './version.ts';

const MIGRATIONS = [
  `CREATE TABLE contents (digest TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT;
   CREATE TABLE entries (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, version TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE changes (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     run TEXT NOT NULL,
     step INTEGER NOT NULL,
     path TEXT NOT NULL,
     before TEXT,
     after TEXT,
     certain INTEGER NOT NULL,
     undone INTEGER NOT NULL DEFAULT 0,
     at INTEGER NOT NULL
   ) STRICT;
   CREATE INDEX changes_by_run ON changes (run);
   CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;`,
  `ALTER TABLE changes ADD COLUMN named INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE changes ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE entries ADD COLUMN blob TEXT;
   CREATE TABLE interim (
     run TEXT NOT NULL, step INTEGER NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL, at INTEGER NOT NULL
   ) STRICT;`,
];

const DAY_MS = 86_400_000;
const LISTED = '(SELECT value FROM json_each(?1))';

/** A row for each change that a forked turn has inherited. */
const HEIRS = `SELECT marks.value ->> 'runId' AS heir, ids.value AS id FROM marks, json_each(marks.value, '$.ids') AS ids
  WHERE name LIKE 'inherits %'`;

const linkMark = ({ ino }: Stats, digest: string) => `linked ${ino} ${digest}` as const;

interface CaptureOptions {
  readonly stats?: Stats;
  /** False if only the version is wanted. */
  readonly keep?: boolean;
  /** Content for which this holds is not copied. */
  isStoredElsewhere?(bytes: Buffer): boolean;
  /** Takes in a file of any size. */
  readonly whole?: boolean;
  /** The content, if it has been read already. */
  readonly bytes?: Buffer;
}

export const storePath = (home: string, root: string): string =>
  join(home, 'snapshots', `${hash('sha256', root).slice(0, 24)}.db`);

/** The database and what belongs to it. */
export const storeFiles = (path: string): string[] => ['', '-wal', '-shm', '-large'].map((suffix) => path + suffix);

export const isStoreFile = (path: string): boolean => /\.db(\.damaged)?$/.test(path);

export function removeStore(path: string): void {
  for (const file of storeFiles(path)) rmSync(file, { recursive: true, force: true });
}

/** One folder's stored contents, and the changes that runs made to it. It is outside the folder and its git history. */
export class SnapshotStore implements AsyncDisposable {
  readonly root: string;
  readonly db: Database;
  readonly contents: Contents;
  readonly maxBytes: number;
  readonly #path: string;

  private constructor(root: string, path: string, db: Database, maxBytes: number) {
    this.root = root;
    this.db = db;
    this.#path = path;
    this.contents = new Contents(db, `${path}-large`);
    this.maxBytes = maxBytes;
  }

  static async open(home: string, root: string, maxBytes = 0): Promise<SnapshotStore> {
    const path = storePath(home, root);
    return new SnapshotStore(root, path, await Database.open(path, MIGRATIONS), maxBytes);
  }

  /** A store by its own path. Its folder is not known, and may be gone, so it can only share and forget. */
  static async at(path: string): Promise<Pick<SnapshotStore, 'db' | 'knows' | 'forget' | 'share'>> {
    return new SnapshotStore('', path, await Database.open(path, MIGRATIONS), 0);
  }

  lstat(path: string): Stats | undefined {
    return lstatIfPresent(join(this.root, path));
  }

  /** A transaction that survives a crash of the process, and reaches the disk with the next ordinary one. */
  batch<T>(work: () => T): T {
    return this.db.withoutSync(() => this.db.transaction(work));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.db[Symbol.asyncDispose]();
  }

  /** What is at a path now. Its content is kept. */
  capture(path: string, options: CaptureOptions = {}): Version {
    const real = join(this.root, path);
    const { stats = lstatIfPresent(real), keep = true, isStoredElsewhere, whole } = options;
    if (stats?.isDirectory()) return versionOf('folder', stats.mode);
    if (!stats || !(stats.isFile() || stats.isSymbolicLink())) return null;
    const kind = stats.isFile() ? 'file' : 'link';
    const lost = (why: string) => versionOf(kind, stats.mode, `!${why} ${stats.size} ${stats.mtimeMs}`);
    if (stats.size > this.maxBytes)
      return whole
        ? versionOf(kind, stats.mode, keep ? this.contents.keepLarge(real) : digestOfFile(real))
        : lost('large');
    let { bytes } = options;
    try {
      bytes ??= kind === 'file' ? readFileSync(real) : readlinkSync(real, 'buffer');
    } catch (error) {
      return systemCode(error) === 'ENOENT' ? null : lost('unreadable');
    }
    const digest = digestOf(bytes);
    if (keep && !isStoredElsewhere?.(bytes)) this.contents.keep(bytes, digest);
    if (keep && stats.nlink > 1) this.setMark(linkMark(stats, digest), true);
    return versionOf(kind, stats.mode, digest);
  }

  /** Whether a file had other hard links when it held a version, so that they held it too. */
  wasLinked(stats: Stats, version: Version): boolean {
    return this.mark(linkMark(stats, partsOf(version).content)) === true;
  }

  content(version: Version): Buffer | undefined {
    return this.contents.read(partsOf(version).content);
  }

  record({ runId, step }: Author, changes: readonly AttributedChange[]): void {
    const insert =
      'INSERT INTO changes (run, step, path, before, after, certain, named, ignored, at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)';
    const now = Date.now();
    for (const { path, before, after, certain, named = false, ignored = false } of changes)
      this.db.query(insert, runId, step, path, before, after, +certain, +named, +ignored, now);
  }

  /** The changes that meet a condition in SQL, oldest first. */
  changes(where: string, ...values: (string | number)[]): StoredChange[] {
    return this.db
      .query<StoredChange>(`SELECT * FROM changes WHERE ${where} ORDER BY id`, ...values)
      .map((row) => ({ ...row, certain: !!row.certain, named: !!row.named, ignored: !!row.ignored }));
  }

  changesOf(runId: string, afterId = 0): StoredChange[] {
    const inherited = this.mark(`inherits ${runId}`);
    if (!inherited) return this.changes('run = ? AND id > ?', runId, afterId);
    return this.changes(`(id IN ${LISTED} OR run = ?2) AND id > ?3`, JSON.stringify(inherited.ids), runId, afterId);
  }

  /** Makes a run's changes so far those of `heir` too. */
  share(runId: string, heir: string): void {
    const ids = this.changesOf(runId).map(({ id }) => id);
    if (ids.length > 0) this.setMark(`inherits ${heir}`, { runId: heir, ids });
  }

  setUndone(changes: readonly { readonly id: number }[], undone: number): void {
    const ids = JSON.stringify(changes.map(({ id }) => id));
    this.db.query(`UPDATE changes SET undone = ?2 WHERE id IN ${LISTED}`, ids, undone);
  }

  replaceVersion(runId: string, old: Version, version: Version): void {
    for (const side of ['before', 'after'])
      this.db.query(`UPDATE changes SET ${side} = ? WHERE run = ? AND ${side} = ?`, version, runId, old);
  }

  mark<Name extends keyof Marks>(name: Name): Marks[Name] | undefined {
    const [row] = this.db.query<{ value: string }>('SELECT value FROM marks WHERE name = ?', name);
    return row && JSON.parse(row.value);
  }

  setMark<Name extends keyof Marks>(name: Name, value: Marks[Name] | undefined): void {
    if (value === undefined) this.db.query('DELETE FROM marks WHERE name = ?', name);
    else this.db.query('INSERT OR REPLACE INTO marks VALUES (?, ?)', name, JSON.stringify(value));
  }

  knows(runIds: readonly string[]): boolean {
    const sql = `SELECT 1 FROM changes WHERE run IN ${LISTED} UNION ALL SELECT 1 FROM interim WHERE run IN ${LISTED}
      UNION ALL SELECT 1 FROM marks WHERE value ->> 'runId' IN ${LISTED} LIMIT 1`;
    return this.db.query(sql, JSON.stringify(runIds)).length > 0;
  }

  /** Makes the next scan read every file again. */
  dropScan(): void {
    this.db.query('DELETE FROM entries');
    this.setMark('generation', Math.random());
  }

  /** Drops all that only these runs need. That includes the last scan, which holds what they wrote, and is made again. */
  forget(runIds: readonly string[]): void {
    this.db.transaction(() => {
      this.db.query(`DELETE FROM marks WHERE value ->> 'runId' IN ${LISTED}`, JSON.stringify(runIds));
      // What a fork still has passes to it.
      this.db.query(
        `UPDATE changes SET run = heirs.heir FROM (SELECT id, min(heir) AS heir FROM (${HEIRS}) GROUP BY id) AS heirs
         WHERE changes.id = heirs.id AND run IN ${LISTED}`,
        JSON.stringify(runIds),
      );
      for (const table of ['changes', 'interim'])
        this.db.query(`DELETE FROM ${table} WHERE run IN ${LISTED}`, JSON.stringify(runIds));
      // Another run's changes that are not settled yet can only be told from that scan.
      if (!this.mark('step') && !this.mark('lingering')) this.dropScan();
      this.#dropUnneeded();
    });
  }

  #dropUnneeded(): void {
    const digests = (column: string, table: string) =>
      `SELECT substr(${column}, -43) FROM ${table} WHERE ${column} IS NOT NULL`;
    const needed = [
      digests('version', 'entries'),
      digests('version', 'interim'),
      digests('before', 'changes'),
      digests('after', 'changes'),
      digests('atom', "json_tree((SELECT value FROM marks WHERE name = 'step'))"),
    ];
    this.contents.dropAllBut(needed.join(' UNION '));
    this.db.query(
      "DELETE FROM marks WHERE name LIKE 'linked %' AND substr(name, -43) NOT IN (SELECT digest FROM contents UNION SELECT substr(version, -43) FROM entries)",
    );
  }

  /** Once a day, drops old runs' changes, the contents that nothing needs, and the stores of folders long unused. */
  prune(days: number): void {
    if ((this.mark('pruned') ?? 0) > Date.now() - DAY_MS) return;
    const oldest = Date.now() - days * DAY_MS;
    this.db.transaction(() => {
      // What an undo replaced is kept for as long again.
      this.db.query("DELETE FROM marks WHERE name LIKE 'undone %' AND value ->> 'at' < ?", oldest);
      this.db.query(
        `DELETE FROM changes WHERE run IN (SELECT run FROM changes GROUP BY run HAVING max(at) < ?)
           AND 'undone ' || run NOT IN (SELECT name FROM marks)`,
        oldest,
      );
      this.db.query(
        "DELETE FROM marks WHERE name LIKE 'inherits %' AND value ->> '$.ids[0]' NOT IN (SELECT id FROM changes)",
      );
      this.db.query('DELETE FROM interim WHERE at < ?', oldest);
      this.#dropUnneeded();
      this.setMark('pruned', Date.now());
    });
    const folder = dirname(this.#path);
    const others = readdirSync(folder)
      .map((name) => join(folder, name))
      .filter((path) => path !== this.#path && isStoreFile(path));
    // One with a write-ahead log may be open.
    for (const path of others) if (!existsSync(`${path}-wal`) && statSync(path).mtimeMs < oldest) removeStore(path);
  }
}
