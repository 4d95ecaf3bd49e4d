import { sum } from '../../../lib/statistics.ts';
import {
  type Corpus,
  listsOf,
  normOf,
  type PostingFormat,
  type PostingList,
  rankByBm25,
} from '../../search/postings.ts';
import { asDoubles, asWords, toBytes } from '../../search/rows.ts';
import type { Hit } from '../../search/top-k.ts';
import type { Database } from '../database.ts';
import { addToTotal, readTotals } from './schema.ts';

const FORMAT: PostingFormat = { bits: 13, hasLengths: false };
const BLOCK = 1 << FORMAT.bits;

const blockOf = (slot: number): number => slot >>> FORMAT.bits;

/** For each slot, one more than the number of its chunk's terms, or 0 if it is free. */
function readLengths(store: Database, spare = 0): Uint32Array {
  const rows = store.query<{ block: number; lengths: Uint8Array }>(
    'SELECT shelf AS block, lengths FROM shelves ORDER BY shelf',
  );
  const all = new Uint32Array(((rows.at(-1)?.block ?? -1) + 1) * BLOCK + spare);
  for (const { block, lengths } of rows) all.set(asWords(lengths), block * BLOCK);
  return all;
}

/** Hands out the lowest free slots during one change. Every release must come before the first take. */
export class Slots {
  readonly #store: Database;
  readonly #lengths: Uint32Array;
  readonly #changed = new Set<number>();
  #next = 0;

  constructor(store: Database, wanted: number) {
    this.#store = store;
    this.#lengths = readLengths(store, wanted);
  }

  release(slot: number): void {
    this.setLength(slot, -1);
  }

  take(): number {
    const slot = this.#lengths.indexOf(0, this.#next);
    this.#next = slot + 1;
    return slot;
  }

  setLength(slot: number, terms: number): void {
    this.#lengths[slot] = terms + 1;
    this.#changed.add(blockOf(slot));
  }

  save(): void {
    for (const block of this.#changed) {
      const lengths = this.#lengths.subarray(block * BLOCK, (block + 1) * BLOCK);
      const used = lengths.subarray(0, lengths.findLastIndex(Boolean) + 1);
      if (used.length === 0) this.#store.query('DELETE FROM shelves WHERE shelf = ?', block);
      else this.#store.query('INSERT OR REPLACE INTO shelves VALUES (?, ?)', block, toBytes(used));
    }
  }
}

export interface Posted {
  readonly slot: number;
  /** From `keysOf`. */
  readonly keys: Float64Array;
}

/** Whether the slot's postings are those of these terms. */
export const isPosted = (store: Database, { slot, keys }: Posted): boolean =>
  store.query('SELECT 1 FROM terms WHERE slot = ? AND keys = ?', slot, toBytes(keys)).length > 0;

export function post(store: Database, chunks: readonly Posted[]): void {
  // Kept to say which lists to take the chunk out of.
  for (const { slot, keys } of chunks)
    if (keys.length > 0) store.query('INSERT INTO terms VALUES (?, ?)', slot, toBytes(keys));
  const append =
    'INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET list = CAST(list || excluded.list AS BLOB)';
  for (const { block, term, words } of listsOf(chunks, FORMAT)) store.query(append, block, term, toBytes(words));
  const added = sum(chunks, ({ keys }) => keys.length);
  addToTotal(store, 'terms', added);
}

export function unpost(store: Database, slots: readonly number[]): void {
  let total = 0;
  for (const [block, members] of Map.groupBy(slots, blockOf)) {
    const leaving = new Uint8Array(BLOCK);
    const touched = new Set<number>();
    for (const slot of members) {
      leaving[slot % BLOCK] = 1;
      for (const row of store.query<{ keys: Uint8Array }>('DELETE FROM terms WHERE slot = ? RETURNING keys', slot)) {
        const keys = asDoubles(row.keys);
        for (const key of keys) touched.add(key);
        total += keys.length;
      }
    }
    for (const term of Float64Array.from(touched).sort()) {
      const where = 'WHERE shelf = ? AND term = ?';
      for (const { list } of store.query<{ list: Uint8Array }>(`SELECT list FROM postings ${where}`, block, term)) {
        const kept = asWords(list).filter((posting) => !leaving[posting & (BLOCK - 1)]);
        if (kept.length === 0) store.query(`DELETE FROM postings ${where}`, block, term);
        else store.query(`UPDATE postings SET list = ? ${where}`, toBytes(kept), block, term);
      }
    }
  }
  addToTotal(store, 'terms', -total);
}

/** Common terms take most of the reading, and come up again and again. These bound what is kept of them. */
const COMMON_HOLDERS = 1000;
const KEPT_POSTINGS = 8_000_000;

/** Ranks one revision of a collection by keyword. `allowed` has 1 at each slot that may be ranked. */
export function keywordRanker(store: Database) {
  const { chunks, terms } = readTotals(store);
  const norms = new Float64Array(readLengths(store)).map((size) => normOf(size - 1, chunks, terms));
  const common = new Map<number, PostingList[]>();
  let keptPostings = 0;

  function read(term: number): PostingList[] {
    const lists = store
      .query<{ block: number; list: Uint8Array }>(
        'SELECT shelf AS block, list FROM shelves CROSS JOIN postings USING (shelf) WHERE term = ?',
        term,
      )
      .map(({ block, list }) => ({ block, words: asWords(list) }));
    const holders = sum(lists, ({ words }) => words.length);
    if (holders >= COMMON_HOLDERS && keptPostings + holders <= KEPT_POSTINGS) {
      common.set(term, lists);
      keptPostings += holders;
    }
    return lists;
  }

  const corpus: Corpus = { ...FORMAT, chunks, terms, norms, listsFor: (term) => common.get(term) ?? read(term) };
  return (query: readonly string[], limit: number, allowed?: Uint8Array): readonly Hit[] =>
    rankByBm25(corpus, query, limit, allowed && ((block) => allowed.subarray(block * BLOCK)));
}
