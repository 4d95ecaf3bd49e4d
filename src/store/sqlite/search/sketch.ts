import { asFloats } from './blobs.ts';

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

/** The words of a record before its bits. */
export const HEAD = 3;

export const recordSize = (dimensions: number) => HEAD + Math.ceil(dimensions / 32);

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
