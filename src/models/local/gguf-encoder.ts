import type { Context } from '../../kernel/index.ts';
import { type Encoder, fitPair, headOf, MAX_TOKENS } from './encoder.ts';
import { type LlamaModel, loadGguf } from './llama-cpp.ts';
import type { Purpose } from './purposes.ts';
import type { Weights } from './weights.ts';

/** Left for the tokens that the runtime puts around a text, and around a pair, which may have a template. */
const FRAME_TOKENS = { text: 3, pair: 128 };
const RANK_POOLING = 4;

function kindOf({ fileInfo, fileInsights }: LlamaModel): Purpose['kind'] {
  const pooling = fileInfo.architectureMetadata.pooling_type;
  if (fileInsights.supportsRanking || pooling === RANK_POOLING) return 'reranker';
  return pooling ? 'embedder' : 'chat';
}

function lazily<T>(create: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= create());
}

/** Undefined if the file holds a model for another purpose. */
export const loadGgufEncoder = (ctx: Context, { path }: Weights, purpose: Purpose): Promise<Encoder | undefined> =>
  loadGguf(ctx, path, async ({ llama, model, threads }) => {
    if (kindOf(model) !== purpose.kind) return void (await llama.dispose());
    const size = Math.min(MAX_TOKENS, model.trainContextSize);
    // Every token attends to every other, so a text must be in one batch.
    const options = { contextSize: size, batchSize: size, threads };
    const embedding = lazily(() => model.createEmbeddingContext(options));
    const ranking = lazily(() => model.createRankingContext(options));
    const tokenise = (text: string) => model.tokenize(headOf(text, size).normalize() || ' ');
    // The runtime leaves this token out for XLM-R's tokeniser, and never adds it twice.
    const start = model.tokens.shouldPrependBosToken ? [model.tokens.bos] : [];
    return {
      async embed(text) {
        const tokens = [...start, ...tokenise(text).slice(0, size - FRAME_TOKENS.text)];
        return Float32Array.from((await (await embedding()).getEmbeddingFor(tokens)).vector);
      },
      score: async (query, text) =>
        (await ranking()).rank(...fitPair(tokenise(query), tokenise(text), size - FRAME_TOKENS.pair)),
      [Symbol.asyncDispose]: () => llama.dispose(),
    };
  });
