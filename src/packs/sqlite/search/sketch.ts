import type { Best } from './best.ts';
import { asFloats } from './blobs.ts';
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

/** For each byte of a record's bits and each of its 256 values, that byte's share of (q − c)·sign(r). */
function fillTable(table: Float32Array, query: Float32Array, centre: Float32Array): void {
  for (let first = 0; first < query.length; first += 8) {
    const row = first * 32;
    const bits = Math.min(8, query.length - first);
    let allClear = 0;
    for (let i = first; i < first + bits; i++) allClear -= (query[i] as number) - (centre[i] as number);
    table[row] = allClear;
    for (let bit = 0; bit < bits; bit++) {
      const step = 2 * ((query[first + bit] as number) - (centre[first + bit] as number));
      const half = 1 << bit;
      for (let at = row; at < row + half; at++) table[at + half] = (table[at] as number) + step;
    }
  }
}

function lookUp(table: Float32Array, records: Uint32Array, from: number, to: number): number {
  let sum = 0;
  for (let at = from, row = 0; at < to; at++, row += 1024) {
    const word = records[at] as number;
    const low = (table[row + (word & 255)] as number) + (table[row + 256 + ((word >>> 8) & 255)] as number);
    const high = (table[row + 512 + ((word >>> 16) & 255)] as number) + (table[row + 768 + (word >>> 24)] as number);
    sum += low + high;
  }
  return sum;
}

/** Offers every allowed slot to `best`, with an estimate of its vector's dot product with the query. */
export function estimate(sketches: Iterable<Sketch>, query: Float32Array, best: Best, allowed?: SlotFilter): void {
  const size = recordSize(query.length);
  const table = new Float32Array((size - HEAD) * 1024);
  for (const { centre, records } of sketches) {
    const floats = asFloats(records);
    const base = dot(query, centre);
    fillTable(table, query, centre);
    for (let at = 0; at < records.length; at += size) {
      const slot = records[at] as number;
      if (allowed && !allowed[slot]) continue;
      const signs = lookUp(table, records, at + HEAD, at + size);
      best.offer(slot, base + (floats[at + 1] as number) + (floats[at + 2] as number) * signs);
    }
  }
}
