import type { Best } from './best.ts';
import { asFloats, toBlob } from './blobs.ts';
import type { SlotFilter } from './filter.ts';

/**
 * A block of vectors at one bit for each dimension. Embeddings crowd in one direction, where their own signs say
 * little, so the bits are the signs of a vector's offset r from the block's centre c. For a query q,
 *
 *   q·(c + r) = q·c + c·r + (q − c)·r,  and  (q − c)·r ≈ (q − c)·sign(r) × |r|² / |r|₁.
 */
export interface Sketch {
  readonly centre: Float32Array;
  /** For each vector: its slot, c·r and |r|² / |r|₁ as floats, and its bits. */
  readonly records: Uint32Array;
}

const HEAD = 3;
/** Eight of these fit in a short integer. */
const LARGEST_STEP = 4095;

const recordSize = (dimensions: number) => HEAD + Math.ceil(dimensions / 32);

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] as number) * (b[i] as number);
  return sum;
}

export function meanOf(vectors: readonly Float32Array[]): Float32Array {
  const mean = new Float32Array(vectors[0]?.length ?? 0);
  for (const vector of vectors)
    for (let i = 0; i < mean.length; i++) mean[i] = (mean[i] as number) + (vector[i] as number) / vectors.length;
  return mean;
}

export function recordOf(slot: number, vector: Float32Array, centre: Float32Array): Uint32Array {
  const record = new Uint32Array(recordSize(centre.length));
  let along = 0;
  let squares = 0;
  let magnitudes = 0;
  for (let i = 0; i < centre.length; i++) {
    const offset = (vector[i] as number) - (centre[i] as number);
    along += offset * (centre[i] as number);
    squares += offset * offset;
    magnitudes += Math.abs(offset);
    const word = HEAD + (i >>> 5);
    record[word] = (record[word] as number) | (Number(offset > 0) << (i & 31));
  }
  record[0] = slot;
  asFloats(record).set([along, magnitudes && squares / magnitudes], 1);
  return record;
}

export function splitRecords({ centre, records }: Sketch): Uint32Array[] {
  const size = recordSize(centre.length);
  return Array.from({ length: records.length / size }, (_, i) => records.subarray(i * size, (i + 1) * size));
}

export const slotIn = (record: Uint32Array): number => record[0] as number;

/**
 * For each byte of a record's bits and each of its 256 values, that byte's share of (q − c)·sign(r), in the unit that
 * is returned. Short integers keep the table in the processor's nearest cache.
 */
function fillTable(table: Int16Array, query: Float32Array, centre: Float32Array): number {
  let largest = 0;
  for (let i = 0; i < query.length; i++)
    largest = Math.max(largest, Math.abs((query[i] as number) - (centre[i] as number)));
  const unit = largest / LARGEST_STEP || 1;
  const steps = new Int32Array(table.length / 32);
  for (let i = 0; i < query.length; i++) steps[i] = Math.round(((query[i] as number) - (centre[i] as number)) / unit);
  for (let first = 0; first < steps.length; first += 8) {
    const row = first * 32;
    let allClear = 0;
    for (let bit = 0; bit < 8; bit++) allClear -= steps[first + bit] as number;
    table[row] = allClear;
    for (let bit = 0, half = 1; bit < 8; bit++, half *= 2) {
      const step = 2 * (steps[first + bit] as number);
      for (let at = row; at < row + half; at++) table[at + half] = (table[at] as number) + step;
    }
  }
  return unit;
}

function lookUp(table: Int16Array, bytes: Uint8Array, chosen: Int32Array, sums: Int32Array): void {
  const end = table.length;
  // `| 0` spares a check for overflow at each addition.
  for (let i = 0; i < chosen.length; i++) {
    let sum = 0;
    for (let at = ((chosen[i] as number) + HEAD) << 2, row = 0; row < end; at = (at + 4) | 0, row = (row + 1024) | 0) {
      const a = table[row | (bytes[at] as number)] as number;
      const b = table[row | 256 | (bytes[at | 1] as number)] as number;
      const c = table[row | 512 | (bytes[at | 2] as number)] as number;
      const d = table[row | 768 | (bytes[at | 3] as number)] as number;
      sum = (sum + a + b + c + d) | 0;
    }
    sums[i] = sum;
  }
}

/** Where each allowed record starts. */
function choose(records: Uint32Array, size: number, allowed: SlotFilter | undefined): Int32Array {
  const chosen = new Int32Array(records.length / size);
  let count = 0;
  for (let at = 0; at < records.length; at += size)
    if (!allowed || allowed[records[at] as number]) chosen[count++] = at;
  return chosen.subarray(0, count);
}

function scan({ centre, records }: Sketch, query: Float32Array, table: Int16Array, best: Best, allowed?: SlotFilter) {
  const chosen = choose(records, recordSize(query.length), allowed);
  if (chosen.length === 0) return;
  const unit = fillTable(table, query, centre);
  const sums = new Int32Array(chosen.length);
  lookUp(table, toBlob(records), chosen, sums);
  const floats = asFloats(records);
  const base = dot(query, centre);
  for (let i = 0; i < chosen.length; i++) {
    const at = chosen[i] as number;
    const score = base + (floats[at + 1] as number) + (floats[at + 2] as number) * unit * (sums[i] as number);
    if (score > best.floor) best.offer(records[at] as number, score);
  }
}

/** Offers every allowed slot to `best`, with an estimate of its vector's dot product with the query. */
export function estimate(sketches: Iterable<Sketch>, query: Float32Array, best: Best, allowed?: SlotFilter): void {
  const table = new Int16Array((recordSize(query.length) - HEAD) * 1024);
  for (const sketch of sketches) scan(sketch, query, table, best, allowed);
}
