import type { Store } from '../store.ts';
import { asFloats, asWords, toBlob } from './blobs.ts';
import { meanOf, recordOf, type Sketch, slotIn, splitRecords } from './sketch.ts';

/** Slots to a sketch. A search makes a table for each sketch, and a change rewrites a whole one. */
const BLOCK = 2048;

interface StoredSketch extends Sketch {
  readonly revision: number;
  /** How many vectors have come or gone since the centre was found. */
  readonly drift: number;
}

function readSketch(store: Store, block: number): StoredSketch | undefined {
  const [row] = store.query<{ revision: number; drift: number; centre: Uint8Array; records: Uint8Array }>(
    'SELECT revision, drift, centre, records FROM sketches WHERE block = ?',
    block,
  );
  return row && { ...row, centre: asFloats(row.centre), records: asWords(row.records) };
}

/** The vectors of those of the slots that have one. */
export function readVectors(store: Store, slots: readonly number[]): { slot: number; vector: Float32Array }[] {
  return store
    .query<{ slot: number; vector: Uint8Array }>(
      'SELECT slot, vector FROM json_each(?) CROSS JOIN vectors ON slot = value',
      JSON.stringify(slots),
    )
    .map(({ slot, vector }) => ({ slot, vector: asFloats(vector) }));
}

function redrawBlock(store: Store, block: number, changed: ReadonlySet<number>): void {
  const old = readSketch(store, block);
  const kept = old ? splitRecords(old).filter((record) => !changed.has(slotIn(record))) : [];
  const drift = (old?.drift ?? 0) + changed.size;
  // A new centre costs a reading of the whole block, so it waits for changes in proportion to that.
  const centred = drift < kept.length / 2 ? old : undefined;
  const fresh = readVectors(store, centred ? [...changed] : [...kept.map(slotIn), ...changed]);
  const centre = centred?.centre ?? meanOf(fresh.map(({ vector }) => vector));
  const records = [...(centred ? kept : []), ...fresh.map(({ slot, vector }) => recordOf(slot, vector, centre))];
  store.query('DELETE FROM sketches WHERE block = ?', block);
  if (records.length === 0) return;
  store.query(
    'INSERT INTO sketches SELECT ?, revision, ?, ?, ? FROM totals',
    block,
    centred ? drift : 0,
    toBlob(centre),
    Buffer.concat(records.map(toBlob)),
  );
}

/** Brings the sketches up to date with slots whose vectors were added, replaced or dropped. */
export function redraw(store: Store, slots: readonly number[]): void {
  for (const [block, changed] of Map.groupBy(slots, (slot) => Math.floor(slot / BLOCK)))
    redrawBlock(store, block, new Set(changed));
}

/** Keeps the sketches in memory, and reads again only those that have changed. */
export class SketchCache {
  #sketches = new Map<number, StoredSketch>();

  current(store: Store): Iterable<Sketch> {
    const known = this.#sketches;
    const stored = store.query<{ block: number; revision: number }>('SELECT block, revision FROM sketches');
    this.#sketches = new Map();
    for (const { block, revision } of stored) {
      const sketch = known.get(block)?.revision === revision ? known.get(block) : readSketch(store, block);
      if (sketch) this.#sketches.set(block, sketch);
    }
    return this.#sketches.values();
  }
}
