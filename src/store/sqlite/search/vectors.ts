// A collection's vectors, the sketches that are kept in step with them, and the search over both.
import { asFloats, asWords, toBytes } from '../../search/rows.ts';
import { type Hit, TopK } from '../../search/top-k.ts';
import { checkQueryVector, checkVectors, dot } from '../../search/vectors.ts';
import type { Embedded } from '../../search-index.ts';
import type { Database } from '../database.ts';
import { addToTotal, readTotals } from './schema.ts';
import { estimate, meanOf, recordOf, type Sketch, slotIn, splitRecords } from './sketch.ts';

/** Slots to a sketch. A search makes a table for each sketch, and a change rewrites a whole one. */
const BLOCK = 2048;

export interface StoredSketch extends Sketch {
  readonly revision: number;
  /** How many vectors have come or gone since the centre was found. */
  readonly drift: number;
}

function readSketch(store: Database, block: number): StoredSketch | undefined {
  const [row] = store.query<{ revision: number; drift: number; centre: Uint8Array; records: Uint8Array }>(
    'SELECT revision, drift, centre, records FROM sketches WHERE block = ?',
    block,
  );
  return row && { ...row, centre: asFloats(row.centre), records: asWords(row.records) };
}

/** The vectors of those of the slots that have one. */
function readVectors(store: Database, slots: readonly number[]): { slot: number; vector: Float32Array }[] {
  return store
    .query<{ slot: number; vector: Uint8Array }>(
      'SELECT slot, vector FROM json_each(?) CROSS JOIN vectors ON slot = value',
      JSON.stringify(slots),
    )
    .map(({ slot, vector }) => ({ slot, vector: asFloats(vector) }));
}

function updateSketch(store: Database, block: number, changed: ReadonlySet<number>): void {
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
    toBytes(centre),
    Buffer.concat(records.map(toBytes)),
  );
}

/** Brings the sketches up to date with slots whose vectors were added, replaced or dropped. */
function updateSketches(store: Database, slots: readonly number[]): void {
  for (const [block, changed] of Map.groupBy(slots, (slot) => Math.floor(slot / BLOCK)))
    updateSketch(store, block, new Set(changed));
}

export function putVectors(store: Database, embedder: string, vectors: readonly Embedded[]): void {
  const dimensions = checkVectors(readTotals(store), embedder, vectors);
  store.query('UPDATE totals SET embedder = ?, dimensions = ?', embedder, dimensions);
  const slots: number[] = [];
  let added = 0;
  for (const { id, vector } of vectors) {
    const [chunk] = store.query<{ slot: number }>('SELECT slot FROM chunks WHERE id = ?', id);
    if (!chunk) continue;
    store.query('INSERT OR REPLACE INTO vectors VALUES (?, ?)', chunk.slot, toBytes(vector));
    added += store.query('DELETE FROM unembedded WHERE id = ? RETURNING id', id).length;
    slots.push(chunk.slot);
  }
  addToTotal(store, 'embedded', added);
  updateSketches(store, slots);
}

/** Each of the slots must have a vector. */
export function dropVectors(store: Database, slots: readonly number[]): void {
  for (const slot of slots) store.query('DELETE FROM vectors WHERE slot = ?', slot);
  addToTotal(store, 'embedded', -slots.length);
  updateSketches(store, slots);
}

export function copyVectors(store: Database, copies: readonly { from: number; to: number }[]): void {
  for (const { from, to } of copies)
    store.query('INSERT INTO vectors SELECT ?, vector FROM vectors WHERE slot = ?', to, from);
  addToTotal(store, 'embedded', copies.length);
  const slots = copies.map(({ to }) => to);
  updateSketches(store, slots);
}

export function clearVectors(store: Database): void {
  store.query('DELETE FROM vectors');
  store.query('DELETE FROM sketches');
  store.query('INSERT OR IGNORE INTO unembedded SELECT id FROM chunks');
  store.query('UPDATE totals SET embedded = 0');
}

/** Reads again only those that have changed since they were put in `cache`. */
function currentSketches(store: Database, cache: Map<number, StoredSketch>): Sketch[] {
  const known = new Map(cache);
  cache.clear();
  for (const { block, revision } of store.query<{ block: number; revision: number }>(
    'SELECT block, revision FROM sketches',
  )) {
    const sketch = known.get(block)?.revision === revision ? known.get(block) : readSketch(store, block);
    if (sketch) cache.set(block, sketch);
  }
  return [...cache.values()];
}

const READ_AT_ONCE = 512;

/** How many of the best estimates are scored exactly. Fewer dimensions give fewer bits, and so worse estimates. */
const shortlistSize = (limit: number, vectors: number, dimensions: number) =>
  Math.ceil(Math.max(400, 4 * limit, vectors / 250) * Math.max(1, 384 / dimensions));

export function rankByVector(
  store: Database,
  cache: Map<number, StoredSketch>,
  query: Float32Array,
  { limit, exact, allowed }: { limit: number; exact?: boolean; allowed?: Uint8Array },
): readonly Hit[] {
  const totals = readTotals(store);
  if (totals.embedded === 0) return [];
  checkQueryVector(totals, query);
  const sketches = currentSketches(store, cache);
  let slots: number[];
  if (exact) {
    slots = sketches.flatMap((sketch) => splitRecords(sketch).map(slotIn));
    if (allowed) slots = slots.filter((slot) => allowed[slot]);
  } else {
    const shortlist = new TopK(shortlistSize(limit, totals.embedded, query.length));
    estimate(sketches, query, shortlist, allowed);
    slots = shortlist.hits().map(({ slot }) => slot);
  }
  slots.sort((a, b) => a - b);
  const best = new TopK(limit);
  for (let from = 0; from < slots.length; from += READ_AT_ONCE)
    for (const { slot, vector } of readVectors(store, slots.slice(from, from + READ_AT_ONCE)))
      best.offer(slot, dot(query, vector));
  return best.hits();
}
