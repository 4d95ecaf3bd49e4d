// A term adds `weight * count / (count + norm)` to the score of a chunk that has it `count` times.

const K1 = 1.2;
const B = 0.75;

interface Corpus {
  readonly chunks: number;
  /** Of all chunks, with repeats. */
  readonly terms: number;
}

export const normOf = (length: number, { chunks, terms }: Corpus): number =>
  K1 * (1 - B + (B * length * chunks) / terms);

/** Of a term that a query has `repeats` times, and that is in `holders` chunks. */
export const weightOf = (repeats: number, holders: number, chunks: number): number =>
  repeats * Math.log(1 + (chunks - holders + 0.5) / (holders + 0.5)) * (K1 + 1);
