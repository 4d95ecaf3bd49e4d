import { type Context, HeddleError } from '../kernel/index.ts';
import { parseName } from './chain.ts';
import type { Embedder, SearchModels } from './embedder.ts';
import { providerNames, providerOf } from './providers.ts';
import { lacking, modelSettings, NO_EMBEDDER } from './settings.ts';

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
  return { provider: await providerOf(provider, ctx), name, lacking: () => lacking(provider, kind) };
}

function toUnitLength(vector: Float32Array, id: string): Float32Array {
  const length = Math.sqrt(vector.reduce((total, value) => total + value * value, 0));
  if (length > 0 && Number.isFinite(length)) return vector.map((value) => value / length);
  const problem = `${id} gave a vector that is all zeros or not finite`;
  throw new HeddleError('bad_embedding', `${problem}. Check that it is an embedding model.`);
}

function finish(embedder: Embedder): Embedder {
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

/** Settings differ between workspaces, so they are read each time. A provider keeps what it has loaded. */
export const searchModels: SearchModels = {
  async embedder(ctx, options) {
    const { provider, name, lacking } = await chosenFor('embedder', ctx);
    if (!provider.embedder) throw lacking();
    return finish(await provider.embedder(name, ctx, options));
  },

  async reranker(ctx) {
    const { provider, name, lacking } = await chosenFor('reranker', ctx);
    if (!provider.reranker) throw lacking();
    return provider.reranker(name, ctx);
  },
};
