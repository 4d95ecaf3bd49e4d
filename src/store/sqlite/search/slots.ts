import type { Store } from '../store.ts';
import { asWords, toBlob } from './blobs.ts';

/** A shelf is a run of slots with postings of its own. Its size bounds what one change has to rewrite. */
export const SHELF_BITS = 13;
export const SHELF = 2 ** SHELF_BITS;

export const shelfOf = (slot: number): number => slot >>> SHELF_BITS;

/** For each slot, one more than the number of its chunk's terms, or 0 if it is free. */
export function readLengths(store: Store, spare = 0): Uint32Array {
  const rows = store.query<{ shelf: number; lengths: Uint8Array }>('SELECT shelf, lengths FROM shelves ORDER BY shelf');
  const all = new Uint32Array(((rows.at(-1)?.shelf ?? -1) + 1) * SHELF + spare);
  for (const { shelf, lengths } of rows) all.set(asWords(lengths), shelf * SHELF);
  return all;
}

/** Hands out the lowest free slots during one change. Every release must come before the first take. */
export class Slots {
  readonly #store: Store;
  readonly #lengths: Uint32Array;
  readonly #changed = new Set<number>();
  #next = 0;

  constructor(store: Store, wanted: number) {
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
    this.#changed.add(shelfOf(slot));
  }

  save(): void {
    for (const shelf of this.#changed) {
      const lengths = this.#lengths.subarray(shelf * SHELF, (shelf + 1) * SHELF);
      const used = lengths.subarray(0, lengths.findLastIndex(Boolean) + 1);
      if (used.length === 0) this.#store.query('DELETE FROM shelves WHERE shelf = ?', shelf);
      else this.#store.query('INSERT OR REPLACE INTO shelves VALUES (?, ?)', shelf, toBlob(used));
    }
  }
}
