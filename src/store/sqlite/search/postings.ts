import { keyOf, keysOf } from '../../term-keys.ts';
import type { Store } from '../store.ts';
import { asDoubles, asWords, toBlob } from './blobs.ts';
import { SHELF, SHELF_BITS, shelfOf } from './slots.ts';
import { addToTotal } from './totals.ts';

/** A posting is one word: how often the term occurs, above the slot's place on its shelf. A list has no order. */
export const placeIn = (posting: number): number => posting & (SHELF - 1);
export const countIn = (posting: number): number => posting >>> SHELF_BITS;
const MAX_COUNT = countIn(0xffffffff);

export interface Posted {
  readonly slot: number;
  readonly terms: readonly string[];
}

/** Whether the slot's postings are those of these terms. */
export const isPosted = (store: Store, { slot, terms }: Posted): boolean =>
  store.query('SELECT 1 FROM terms WHERE slot = ? AND keys = ?', slot, toBlob(keysOf(terms))).length > 0;

function addToLists(lists: Map<number, number[]>, slot: number, keys: Float64Array): void {
  for (let from = 0, to = 0; from < keys.length; from = to) {
    const key = keys[from] as number;
    while (to < keys.length && keys[to] === key) to++;
    const posting = Math.min(to - from, MAX_COUNT) * SHELF + placeIn(slot);
    if (!lists.get(key)?.push(posting)) lists.set(key, [posting]);
  }
}

export function post(store: Store, chunks: readonly Posted[]): void {
  let total = 0;
  for (const [shelf, shelved] of Map.groupBy(chunks, ({ slot }) => shelfOf(slot))) {
    const lists = new Map<number, number[]>();
    for (const { slot, terms } of shelved) {
      const keys = keysOf(terms);
      // Kept to say which lists to take the chunk out of.
      if (keys.length > 0) store.query('INSERT INTO terms VALUES (?, ?)', slot, toBlob(keys));
      addToLists(lists, slot, keys);
      total += keys.length;
    }
    for (const key of Float64Array.from(lists.keys()).sort()) {
      store.query(
        'INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET list = CAST(list || excluded.list AS BLOB)',
        shelf,
        key,
        toBlob(new Uint32Array(lists.get(key) ?? [])),
      );
    }
  }
  addToTotal(store, 'terms', total);
}

export function unpost(store: Store, slots: readonly number[]): void {
  let total = 0;
  for (const [shelf, shelved] of Map.groupBy(slots, shelfOf)) {
    const leaving = new Uint8Array(SHELF);
    const touched = new Set<number>();
    for (const slot of shelved) {
      leaving[placeIn(slot)] = 1;
      for (const row of store.query<{ keys: Uint8Array }>('DELETE FROM terms WHERE slot = ? RETURNING keys', slot)) {
        const keys = asDoubles(row.keys);
        for (const key of keys) touched.add(key);
        total += keys.length;
      }
    }
    for (const term of Float64Array.from(touched).sort()) {
      const where = 'WHERE shelf = ? AND term = ?';
      for (const { list } of store.query<{ list: Uint8Array }>(`SELECT list FROM postings ${where}`, shelf, term)) {
        const kept = asWords(list).filter((posting) => !leaving[placeIn(posting)]);
        if (kept.length === 0) store.query(`DELETE FROM postings ${where}`, shelf, term);
        else store.query(`UPDATE postings SET list = ? ${where}`, toBlob(kept), shelf, term);
      }
    }
  }
  addToTotal(store, 'terms', -total);
}

export interface ShelfList {
  /** The shelf's first slot. */
  readonly first: number;
  readonly list: Uint32Array;
}

/** A term's list on each shelf that has one. */
export function readPostings(store: Store, term: string): ShelfList[] {
  return store
    .query<{ shelf: number; list: Uint8Array }>(
      'SELECT shelf, list FROM shelves CROSS JOIN postings USING (shelf) WHERE term = ?',
      keyOf(term),
    )
    .map(({ shelf, list }) => ({ first: shelf * SHELF, list: asWords(list) }));
}
