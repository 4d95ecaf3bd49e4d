import type { HeldVectors } from '../../vectors.ts';

/** A row of `heddle.collections`. */
export interface State extends HeldVectors {
  readonly key: number;
  readonly chunks: number;
  readonly characters: number;
  /** How many tables of vectors it has had. The last is the one in use. */
  readonly generation: number;
  readonly has_graph: boolean;
}

export const STATE = 'key, chunks, characters, embedded, embedder, dimensions, generation, has_graph';

/** It exists while `dimensions` is set. A new name for each keeps a slow reader from meeting another embedder's. */
export const vectorsOf = ({ key, generation }: State): string => `heddle.vectors_${key}_${generation}`;
