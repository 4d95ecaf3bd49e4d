import type { Store } from '../store.ts';
import { asWords, toBlob } from './blobs.ts';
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

/** A chunk's terms are kept as well, to say which lists to take it out of. */
export const packTerms = (terms: readonly string[]): Buffer => Buffer.from(terms.join(' '));

function storedTerms(store: Store, slot: number): string[] {
  const rows = store.query<{ terms: Uint8Array }>('DELETE FROM terms WHERE slot = ? RETURNING terms', slot);
  return rows.flatMap(({ terms }) => Buffer.from(terms).toString().split(' '));
}

function listsOf(chunks: readonly Posted[]): Map<string, number[]> {
  const lists = new Map<string, number[]>();
  for (const { slot, terms } of chunks) {
    const place = placeIn(slot);
    for (const term of terms) {
      const list = lists.get(term);
      const last = list?.[list.length - 1] ?? 0;
      if (!list) lists.set(term, [SHELF + place]);
      else if (placeIn(last) !== place) list.push(SHELF + place);
      else if (countIn(last) < MAX_COUNT) list[list.length - 1] = last + SHELF;
    }
  }
  return lists;
}

export function post(store: Store, chunks: readonly Posted[]): void {
  let total = 0;
  for (const { slot, terms } of chunks) {
    if (terms.length > 0) store.query('INSERT INTO terms VALUES (?, ?)', slot, packTerms(terms));
    total += terms.length;
  }
  addToTotal(store, 'terms', total);
  for (const [shelf, shelved] of Map.groupBy(chunks, ({ slot }) => shelfOf(slot))) {
    const lists = listsOf(shelved);
    // In order, so that each page is visited once.
    for (const term of [...lists.keys()].sort()) {
      store.query(
        'INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET list = CAST(list || excluded.list AS BLOB)',
        shelf,
        term,
        toBlob(new Uint32Array(lists.get(term) ?? [])),
      );
    }
  }
}

export function unpost(store: Store, slots: readonly number[]): void {
  let total = 0;
  for (const [shelf, shelved] of Map.groupBy(slots, shelfOf)) {
    const leaving = new Uint8Array(SHELF);
    const touched = new Set<string>();
    for (const slot of shelved) {
      leaving[placeIn(slot)] = 1;
      for (const term of storedTerms(store, slot)) {
        touched.add(term);
        total++;
      }
    }
    for (const term of [...touched].sort()) {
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

/** A term's list on each shelf that has one, with the shelf's first slot. */
export function readPostings(store: Store, term: string): { first: number; list: Uint32Array }[] {
  return store
    .query<{ shelf: number; list: Uint8Array }>(
      'SELECT shelf, list FROM shelves CROSS JOIN postings USING (shelf) WHERE term = ?',
      term,
    )
    .map(({ shelf, list }) => ({ first: shelf * SHELF, list: asWords(list) }));
}
