import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { HeddleError, messageOf } from '../../kernel/index.ts';
import { isBusy, openPrivate, transaction } from './driver.ts';

const BUSY_MS = 30_000;

/** Each takes the store from the version of its index to the next. A released one is never edited. */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE runs (
     key INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     session_id TEXT NOT NULL,
     workspace TEXT,
     goal TEXT NOT NULL,
     started_at INTEGER NOT NULL,
     stop TEXT,
     lease_token TEXT,
     lease_holder TEXT
   ) STRICT;
   CREATE TABLE events (
     run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
     seq INTEGER NOT NULL,
     at INTEGER NOT NULL,
     event TEXT NOT NULL,
     PRIMARY KEY (run, seq)
   ) STRICT;`,
];

export const storePath = (home: string): string => join(home, 'heddle.db');

function readableVersion(db: DatabaseSync, path: string): number {
  const version = Number(db.prepare('PRAGMA user_version').get()?.user_version);
  if (version <= MIGRATIONS.length) return version;
  throw new HeddleError(
    'store_too_new',
    `${path} was written by a newer Heddle (format ${version}; this one reads up to ${MIGRATIONS.length}), and is untouched. Upgrade Heddle, or set HEDDLE_HOME to another folder.`,
  );
}

/** Changing the journal mode does not wait for other processes as other statements do. */
async function useWriteAheadLog(db: DatabaseSync): Promise<void> {
  for (const deadline = Date.now() + BUSY_MS; ; await sleep(10)) {
    try {
      return db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
    }
  }
}

export async function openStore(home: string): Promise<DatabaseSync> {
  const path = storePath(home);
  let opened: DatabaseSync | undefined;
  try {
    const db = openPrivate(path, BUSY_MS);
    opened = db;
    const version = readableVersion(db, path);
    await useWriteAheadLog(db);
    if (version < MIGRATIONS.length) {
      transaction(db, () => {
        // Read again under the lock: another process may have been migrating.
        for (const migration of MIGRATIONS.slice(readableVersion(db, path))) db.exec(migration);
        db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
      });
    }
    return db;
  } catch (error) {
    opened?.close();
    if (error instanceof HeddleError) throw error;
    const advice = 'Check its permissions and free space, or set HEDDLE_HOME to another folder.';
    throw new HeddleError('store_failed', `Cannot open ${path}: ${messageOf(error)}. ${advice}`);
  }
}
