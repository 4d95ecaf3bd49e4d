// Vectors at one bit for each dimension, from which a search estimates which are worth scoring exactly.
import { asFloats, toBytes } from '../../search/rows.ts';
import type { TopK } from '../../search/top-k.ts';
import { dot } from '../../search/vectors.ts';

/**
 * A block of vectors. Embeddings crowd in one direction, where their own signs say
 * little, so the bits are the signs of a vector's offset r from the block's centre c. For a query q,
 *
 *   q·(c + r) = q·c + c·r + (q − c)·r,  and  (q − c)·r ≈ (q − c)·sign(r) × |r|² / |r|₁.
 */
export interface Sketch {
  readonly centre: Float32Array;
  /** For each vector: its slot, c·r and |r|² / |r|₁ as floats, and its bits. */
  readonly records: Uint32Array;
}

/** The words of a record before its bits. */
const HEAD = 3;

const recordSize = (dimensions: number) => HEAD + Math.ceil(dimensions / 32);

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

/** Eight of these fit in a short integer, and short integers keep the table in the processor's nearest cache. */
const MAX_STEP = 4095;
/** A table has 256 entries for each of a word's four bytes. */
const WORD_ENTRIES = 1024;
/** A vector is given up after half of its bits, if they leave it this many standard errors short. */
const MARGIN = 2;

/** For each byte of a record's bits and each of its 256 values, that byte's share of offset·sign(r), in `unit`s. */
function fillTable(table: Int16Array, offset: Float32Array, unit: number): void {
  const steps = new Int32Array(8);
  for (let row = 0; row < table.length; row += 256) {
    let allClear = 0;
    for (let bit = 0; bit < 8; bit++) {
      const step = Math.round((offset[(row >> 5) + bit] ?? 0) / unit) | 0;
      steps[bit] = 2 * step;
      allClear -= step;
    }
    table[row] = allClear;
    for (let bit = 0, half = 1; bit < 8; bit++, half *= 2) {
      const step = steps[bit] as number;
      for (let at = row; at < row + half; at++) table[at + half] = (table[at] as number) + step;
    }
  }
}

/** Sums the entries of a run of words. `| 0` spares a check for overflow at each addition. */
function lookUp(table: Int16Array, bytes: Uint8Array, firstWord: number): number {
  let sum = 0;
  for (let at = firstWord << 2, row = 0; row < table.length; at = (at + 4) | 0, row = (row + WORD_ENTRIES) | 0) {
    const a = table[row | (bytes[at] as number)] as number;
    const b = table[row | 256 | (bytes[at | 1] as number)] as number;
    const c = table[row | 512 | (bytes[at | 2] as number)] as number;
    const d = table[row | 768 | (bytes[at | 3] as number)] as number;
    sum = (sum + a + b + c + d) | 0;
  }
  return sum;
}

function scan({ centre, records }: Sketch, query: Float32Array, table: Int16Array, best: TopK, allowed?: Uint8Array) {
  const size = recordSize(query.length);
  const offset = query.map((value, i) => value - (centre[i] as number));
  const unit = offset.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0) / MAX_STEP || 1;
  fillTable(table, offset, unit);

  const half = (size - HEAD) >> 1;
  const [early, late] = [table.subarray(0, half * WORD_ENTRIES), table.subarray(half * WORD_ENTRIES)];
  const whole = dot(offset, offset);
  const seen = dot(offset.subarray(0, half * 32), offset);
  const gain = (unit * whole) / seen;
  const slack = MARGIN * Math.sqrt(((whole - seen) * whole) / seen);

  const [bytes, floats, base] = [toBytes(records), asFloats(records), dot(query, centre)];
  for (let at = 0; at < records.length; at += size) {
    const slot = records[at] as number;
    if (allowed && !allowed[slot]) continue;
    const known = base + (floats[at + 1] as number);
    const scale = floats[at + 2] as number;
    const sum = lookUp(early, bytes, at + HEAD);
    // If the first half says nothing, this is NaN, and the vector stays.
    if (known + scale * (gain * sum + slack) < best.floor) continue;
    const score = known + scale * unit * (sum + lookUp(late, bytes, at + HEAD + half));
    if (score > best.floor) best.offer(slot, score);
  }
}

/** Offers the allowed slots to `best`, each with an estimate of its vector's dot product with the query. */
export function estimate(sketches: Iterable<Sketch>, query: Float32Array, best: TopK, allowed?: Uint8Array): void {
  const table = new Int16Array((recordSize(query.length) - HEAD) * WORD_ENTRIES);
  for (const sketch of sketches) scan(sketch, query, table, best, allowed);
}
