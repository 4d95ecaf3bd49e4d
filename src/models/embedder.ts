import { type Context, defineContract, HeddleError } from '../kernel/index.ts';
import { type Chunk, type Collection, fullText } from '../store/search-index.ts';

export interface Embedder {
  /** `provider/name`. Two embedders with one id give vectors that can be compared. */
  readonly id: string;
  /** One vector of unit length for each text. A text that is too long for the model is cut short. */
  embed(texts: readonly string[], kind: 'query' | 'passage', ctx: Context): Promise<Float32Array[]>;
}

export interface Reranker {
  readonly id: string;
  /** How well each text answers the query. Higher is better. */
  score(query: string, texts: readonly string[], ctx: Context): Promise<number[]>;
}

/**
 * The models that search uses, as configured. Each is loaded once for a host, so asking again is cheap. Where one
 * cannot be had, a `HeddleError` says why, and how to get it.
 */
export interface SearchModels {
  /** With `fetch: false`, a local model that is not on disk yet is an error, not a download. */
  embedder(ctx: Context, options: { readonly fetch: boolean }): Promise<Embedder>;
  reranker(ctx: Context): Promise<Reranker>;
}

export const SearchModels = defineContract<SearchModels>('SearchModels');

/** Gives these chunks of a collection their vectors, all or none. */
export async function embedChunks(
  batch: readonly Chunk<unknown>[],
  collection: Collection<unknown, unknown>,
  embedder: Embedder,
  ctx: Context,
): Promise<void> {
  const vectors = await embedder.embed(batch.map(fullText), 'passage', ctx);
  if (vectors.length !== batch.length)
    throw new HeddleError('error', `${embedder.id} gave ${vectors.length} vectors for ${batch.length} passages.`);
  await collection.putVectors(
    embedder.id,
    batch.map(({ id }, i) => ({ id, vector: vectors[i] as Float32Array })),
  );
}
