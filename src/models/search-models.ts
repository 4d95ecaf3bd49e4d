import { type Context, HeddleError } from '../kernel/index.ts';
import { fullText } from '../lib/search-text.ts';
import type { Chunk, Collection } from '../store/search-index.ts';
import type { Embedder, Reranker } from './provider.ts';
import { lacksKind, providerNames, providerOf } from './providers/hosted.ts';
import { parseName } from './routing/chain.ts';
import { modelSettings, NO_EMBEDDER } from './settings.ts';

// The models that search uses, as configured. Settings differ between workspaces, so they are read each time, but a
// provider keeps what it has loaded. Where one cannot be had, a `HeddleError` says why, and how to get it.

/** Models that were trained with a word before each text, whoever serves them. */
const PREFIXES = [
  { name: /\be5-(small|base|large)\b(?!-instruct)/i, query: 'query: ', passage: 'passage: ' },
  { name: /\bnomic-embed-text\b/i, query: 'search_query: ', passage: 'search_document: ' },
];

async function chosenFor(kind: 'embedder' | 'reranker', ctx: Context) {
  const configured = (await ctx.settings(modelSettings))[kind];
  if (kind === 'embedder' && configured === NO_EMBEDDER)
    throw new HeddleError('no_embedder', 'The embedder is turned off: models.embedder (HEDDLE_EMBEDDER) is "none".');
  const { provider, name } = parseName(configured, await providerNames(ctx));
  return { provider: await providerOf(provider, ctx), name, unsupported: () => lacksKind(provider, kind) };
}

function toUnitLength(vector: Float32Array, id: string): Float32Array {
  const length = Math.sqrt(vector.reduce((total, value) => total + value * value, 0));
  if (length > 0 && Number.isFinite(length)) return vector.map((value) => value / length);
  const problem = `${id} gave a vector that is all zeros or not finite`;
  throw new HeddleError('bad_embedding', `${problem}. Check that it is an embedding model.`);
}

function normalised(embedder: Embedder): Embedder {
  const { id } = embedder;
  const prefixes = PREFIXES.find(({ name }) => name.test(id));
  return {
    id,
    async embed(texts, kind, ctx) {
      const vectors = await embedder.embed(prefixes ? texts.map((text) => prefixes[kind] + text) : texts, kind, ctx);
      return vectors.map((vector) => toUnitLength(vector, id));
    },
  };
}

/** With `fetch: false`, a local model that is not on disk yet is an error, not a download. */
export async function openEmbedder(ctx: Context, options: { readonly fetch: boolean }): Promise<Embedder> {
  const { provider, name, unsupported } = await chosenFor('embedder', ctx);
  if (!provider.embedder) throw unsupported();
  return normalised(await provider.embedder(name, ctx, options));
}

export async function openReranker(ctx: Context): Promise<Reranker> {
  const { provider, name, unsupported } = await chosenFor('reranker', ctx);
  if (!provider.reranker) throw unsupported();
  return provider.reranker(name, ctx);
}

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
