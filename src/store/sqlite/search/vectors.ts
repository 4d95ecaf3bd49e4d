import { checkVectors, type Embedded } from '../../vectors.ts';
import type { Store } from '../store.ts';
import { toBlob } from './blobs.ts';
import { redraw } from './sketches.ts';
import { addToTotal, readTotals } from './totals.ts';

export function putVectors(store: Store, embedder: string, vectors: readonly Embedded[]): void {
  const dimensions = checkVectors(readTotals(store), embedder, vectors);
  store.query('UPDATE totals SET embedder = ?, dimensions = ?', embedder, dimensions);
  const slots: number[] = [];
  let added = 0;
  for (const { id, vector } of vectors) {
    const [chunk] = store.query<{ slot: number }>('SELECT slot FROM chunks WHERE id = ?', id);
    if (!chunk) continue;
    store.query('INSERT OR REPLACE INTO vectors VALUES (?, ?)', chunk.slot, toBlob(vector));
    added += store.query('DELETE FROM unembedded WHERE id = ? RETURNING id', id).length;
    slots.push(chunk.slot);
  }
  addToTotal(store, 'embedded', added);
  redraw(store, slots);
}

/** Each of the slots must have a vector. */
export function dropVectors(store: Store, slots: readonly number[]): void {
  for (const slot of slots) store.query('DELETE FROM vectors WHERE slot = ?', slot);
  addToTotal(store, 'embedded', -slots.length);
  redraw(store, slots);
}

export function copyVectors(store: Store, copies: readonly { from: number; to: number }[]): void {
  for (const { from, to } of copies)
    store.query('INSERT INTO vectors SELECT ?, vector FROM vectors WHERE slot = ?', to, from);
  addToTotal(store, 'embedded', copies.length);
  redraw(
    store,
    copies.map(({ to }) => to),
  );
}

export function clearVectors(store: Store): void {
  store.query('DELETE FROM vectors');
  store.query('DELETE FROM sketches');
  store.query('INSERT OR IGNORE INTO unembedded SELECT id FROM chunks');
  store.query('UPDATE totals SET embedded = 0');
}
