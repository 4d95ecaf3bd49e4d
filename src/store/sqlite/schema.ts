/** Each takes the store from the version of its index to the next. A released one is never edited. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE sessions (id TEXT PRIMARY KEY, title TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE runs (
     key INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     workspace TEXT,
     goal TEXT NOT NULL,
     started_at INTEGER NOT NULL,
     stop TEXT,
     lease_token TEXT,
     lease_holder TEXT,
     lease_until INTEGER,
     cancel_requested INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE INDEX runs_by_session ON runs (session_id);
   CREATE TABLE events (
     run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
     seq INTEGER NOT NULL,
     at INTEGER NOT NULL,
     clock INTEGER NOT NULL,
     event TEXT NOT NULL,
     PRIMARY KEY (run, seq)
   ) STRICT;
   CREATE TABLE troubles (
     key TEXT PRIMARY KEY,
     failures INTEGER NOT NULL,
     until INTEGER NOT NULL,
     code TEXT NOT NULL
   ) STRICT, WITHOUT ROWID;`,
  `ALTER TABLE runs ADD COLUMN imported_seq INTEGER;
   ALTER TABLE runs ADD COLUMN transcript INTEGER NOT NULL DEFAULT 0;`,
];
