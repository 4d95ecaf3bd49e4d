import { type Context, HeddleError, provide } from '../../kernel/index.ts';
import { factsOf } from '../catalog/catalog.ts';
import type { Facts } from '../catalog/facts.ts';
import { openHostedModel } from '../protocols/client.ts';
import { Provider } from '../provider.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { type ProviderRow, providerRows } from './settings.ts';

// Makes a `Provider` of each row of data, and finds the provider that a name stands for.

export const lacksKind = (provider: string, kind: 'embedder' | 'reranker'): HeddleError =>
  new HeddleError(
    'not_ready',
    `The provider "${provider}" has no ${kind}s. Set HEDDLE_${kind.toUpperCase()} to local/auto, or to another provider's model.`,
  );

/** What is known of a model. Ollama is asked, since the window is whatever it loads the model with. */
async function factsFor(endpoint: Endpoint, chosen: number | undefined, ctx: Context): Promise<Facts> {
  const known = await factsOf(endpoint.id, ctx);
  if (endpoint.protocol !== 'ollama') return { ...known, context_tokens: chosen };
  const said = await (await import('../protocols/ollama.ts')).ollamaFacts(endpoint, chosen, ctx);
  return { ...said, ...known, context_tokens: said.context_tokens };
}

/** The provider for one of `providerRows`. */
function hostedProvider(provider: string): Provider {
  const rowOf = async (ctx: Context) => (await providerRows(ctx)).get(provider) as ProviderRow;
  return {
    async embedder(name, ctx) {
      const row = await rowOf(ctx);
      const { embeddingBatch } = row.spec;
      if (!embeddingBatch) throw lacksKind(provider, 'embedder');
      const endpoint = await endpointOf(row, name, ctx, 'HEDDLE_EMBEDDER');
      return (await import('../protocols/embeddings.ts')).hostedEmbedder(endpoint, embeddingBatch);
    },

    async defaultModel(ctx) {
      // A cloud's own credentials do not count, since people have them for other reasons.
      const { spec, given } = await rowOf(ctx);
      return given.api_key || given.auth_token ? spec.defaultModel : undefined;
    },

    check: async (name, ctx) => `at ${(await endpointOf(await rowOf(ctx), name, ctx)).baseUrl}`,

    async open(name, ctx, { contextTokens }) {
      const endpoint = await endpointOf(await rowOf(ctx), name, ctx);
      return openHostedModel(endpoint, await factsFor(endpoint, contextTokens, ctx), ctx);
    },
  };
}

/** A pack can require or replace these. Any other row gives way to a pack's provider of its name. */
const PROVIDED = ['anthropic', 'openai', 'google', 'openrouter', 'inception', 'ollama', 'compatible'];

export const providedRows = PROVIDED.map((name) => provide(Provider, () => hostedProvider(name), { name }));

/** The rows of data, and then the providers that are code. */
export const providerNames = async (ctx: Context): Promise<string[]> => [
  ...new Set([...(await providerRows(ctx)).keys(), ...ctx.names(Provider)]),
];

/** `name` is one of `providerNames`. */
export const providerOf = async (name: string, ctx: Context): Promise<Provider> =>
  ctx.names(Provider).includes(name) ? ctx.require(Provider, name) : hostedProvider(name);

/** The row behind a provider, unless a pack has taken its name. */
export const rowBehind = async (name: string, ctx: Context): Promise<ProviderRow | undefined> =>
  PROVIDED.includes(name) || !ctx.names(Provider).includes(name) ? (await providerRows(ctx)).get(name) : undefined;
