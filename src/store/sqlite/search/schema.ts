import type { HeldVectors } from '../../search/vectors.ts';
import type { Database } from '../database.ts';

/** Pages of the default size would hold two vectors, or two chunks, and a quarter of each would be waste. */
export const LAYOUT = 'PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL';

/**
 * Each takes a collection from the version of its index to the next. A released one is never edited.
 *
 * A chunk has an id, which is never used again, and a slot, which is. Postings, lengths and vectors go by slot, so
 * they stay dense however often sources are replaced. Numbers in blobs are little-endian. A `shelf` is a block of slots.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE totals (
     chunks INTEGER NOT NULL,
     characters INTEGER NOT NULL,
     terms INTEGER NOT NULL,
     blanked INTEGER NOT NULL,
     embedded INTEGER NOT NULL,
     embedder TEXT,
     dimensions INTEGER,
     revision INTEGER NOT NULL
   ) STRICT;
   INSERT INTO totals VALUES (0, 0, 0, 0, 0, NULL, NULL, 0);
   CREATE TABLE sources (
     key INTEGER PRIMARY KEY,
     name TEXT NOT NULL UNIQUE,
     facts TEXT NOT NULL,
     chunks INTEGER NOT NULL DEFAULT 0,
     characters INTEGER NOT NULL DEFAULT 0,
     slots TEXT
   ) STRICT;
   CREATE TABLE chunks (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     source INTEGER NOT NULL,
     slot INTEGER NOT NULL UNIQUE
   ) STRICT;
   CREATE INDEX chunks_by_source ON chunks (source);
   CREATE TABLE texts (id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;
   CREATE TABLE terms (slot INTEGER PRIMARY KEY, keys BLOB NOT NULL) STRICT;
   CREATE TABLE shelves (shelf INTEGER PRIMARY KEY, lengths BLOB NOT NULL) STRICT;
   CREATE TABLE postings (
     shelf INTEGER NOT NULL,
     term INTEGER NOT NULL,
     list BLOB NOT NULL,
     UNIQUE (shelf, term)
   ) STRICT;
   CREATE TABLE unembedded (id INTEGER PRIMARY KEY) STRICT;
   CREATE TABLE vectors (slot INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT;
   CREATE TABLE sketches (
     block INTEGER PRIMARY KEY,
     revision INTEGER NOT NULL,
     drift INTEGER NOT NULL,
     centre BLOB NOT NULL,
     records BLOB NOT NULL
   ) STRICT;
   CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;`,
  'ALTER TABLE totals ADD COLUMN name TEXT',
];

interface StoredTotals extends HeldVectors {
  readonly chunks: number;
  readonly characters: number;
  readonly terms: number;
  /** The bytes of removed texts that still take room. */
  readonly blanked: number;
  /** Rises with every change, and so tells a process that what it has kept in memory is out of date. */
  readonly revision: number;
  /** The collection's, of which its file's name is only a digest. It is recorded when the collection is opened. */
  readonly name: string | null;
}

export const readTotals = (store: Database): StoredTotals =>
  store.query<StoredTotals>('SELECT * FROM totals')[0] as StoredTotals;

export function addToTotal(store: Database, name: 'terms' | 'blanked' | 'embedded' | 'revision', amount: number) {
  store.query(`UPDATE totals SET ${name} = ${name} + ?`, amount);
}

/** What to select from `texts` for `parseBody`. */
export const BODY = 'CAST(body AS TEXT) AS body';
