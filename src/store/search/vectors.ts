// What both stores require of vectors, and how they score them.

import { HeddleError } from '../../kernel/index.ts';
import type { Embedded } from '../search-index.ts';

/** What an index knows of a collection's vectors. The last two mean something only while there is one. */
export interface HeldVectors {
  readonly embedded: number;
  readonly embedder: string | null;
  readonly dimensions: number | null;
}

/** Throws unless the vectors can join those that are held. Gives the dimensions of them all, if there is any. */
export function checkVectors(held: HeldVectors, embedder: string, vectors: readonly Embedded[]): number | null {
  const mismatch = (cause: string) =>
    new HeddleError('embedder_mismatch', `${cause} Keep to one embedder, or drop the vectors and embed again.`);
  if (held.embedded > 0 && held.embedder !== embedder)
    throw mismatch(`The index holds vectors from ${held.embedder}, which cannot be compared with ${embedder}'s.`);
  const dimensions = held.embedded > 0 ? held.dimensions : vectors[0]?.vector.length;
  for (const { vector } of vectors) {
    if (vector.length === 0 || !vector.every(Number.isFinite)) {
      throw new HeddleError(
        'invalid_input',
        `${embedder} gave a vector that is empty or not all finite numbers. Check its settings, or use another embedder.`,
      );
    }
    if (vector.length !== dimensions)
      throw mismatch(`${embedder} gave a vector of ${vector.length} dimensions, and the others have ${dimensions}.`);
  }
  return dimensions ?? null;
}

export function checkQueryVector({ embedder, dimensions }: HeldVectors, query: Float32Array): void {
  if (query.length === dimensions) return;
  throw new HeddleError(
    'embedder_mismatch',
    `The query has ${query.length} dimensions, and the index's vectors have ${dimensions}. Embed it with ${embedder}.`,
  );
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] as number) * (b[i] as number);
  return sum;
}
