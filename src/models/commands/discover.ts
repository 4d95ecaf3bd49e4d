import * as z from 'zod';
import { type Context, defineCommand, HeddleError } from '../../kernel/index.ts';
import { suggest } from '../../lib/suggest.ts';
import { produced } from '../../protocol/index.ts';
import { openCatalog } from '../catalog/catalog.ts';
import { explainFault } from '../protocols/errors.ts';
import { readJson } from '../protocols/json-request.ts';
import type { Protocol } from '../providers/built-in-providers.ts';
import { type Endpoint, endpointOf } from '../providers/endpoint.ts';
import { type ProviderRow, providerRows } from '../providers/settings.ts';

const TIMEOUT_MS = 10_000;

/** The clouds list what they sell, which is not what an account has deployed, so they have no row. */
const LIST_URLS: Readonly<Partial<Record<string, (baseUrl: string) => string>>> = {
  anthropic: (base) => `${base}/models?limit=1000`,
  openai: (base) => `${base}/models`,
  chat: (base) => `${base}/models`,
  google: (base) => `${base}/models?pageSize=1000`,
  ollama: (base) => `${base.replace(/\/v1$/, '')}/api/tags`,
} satisfies Record<Protocol, (baseUrl: string) => string>;

const listing = () => {
  const byId = z.array(z.object({ id: z.string() }).transform(({ id }) => id));
  const byName = z.array(z.object({ name: z.string() }).transform(({ name }) => name.replace(/^models\//, '')));
  return z.union([
    z.object({ data: byId }).transform(({ data }) => data),
    z.object({ models: byName }).transform(({ models }) => models),
    byId,
  ]);
};

/** The lists do not say what a model is for. */
const NOT_FOR_CHAT =
  /embed|rerank|whisper|transcribe|moderation|dall-e|imagen|realtime|\b(tts|audio|image|veo|sora)\b/i;

/** Undefined if the server has no list. It throws only for a fault that every other request would meet too. */
async function askServer(endpoint: Endpoint, url: string, ctx: Context): Promise<string[] | undefined> {
  const signal = AbortSignal.any([ctx.signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const headers = endpoint.protocol === 'anthropic' ? { 'anthropic-version': '2023-06-01' } : undefined;
  try {
    return listing().safeParse(await readJson(await endpoint.fetch(url, { signal, headers }))).data;
  } catch (error) {
    ctx.signal.throwIfAborted();
    const fault = explainFault(error, { ...endpoint, id: endpoint.provider });
    // A key may be allowed to use models, and not to list them.
    const isWrongKey = fault.code === 'unauthorized' && !/HTTP 403|scope|permission/i.test(fault.message);
    if (isWrongKey || fault.code === 'unreachable') throw fault;
    return undefined;
  }
}

async function servedBy(row: ProviderRow, ctx: Context): Promise<string[] | undefined> {
  const urlOf = LIST_URLS[row.spec.protocol];
  if (!urlOf) return undefined;
  const endpoint = await endpointOf(row, '', ctx);
  const names = await askServer(endpoint, urlOf(endpoint.baseUrl), ctx);
  return names?.filter((name) => /^[ -~]{1,200}$/.test(name) && !NOT_FOR_CHAT.test(name));
}

export const discoverModels = defineCommand({
  name: 'models discover',
  description: "Ask a provider's server which models it has.",
  permissions: ['read'],
  surfaces: ['cli'],
  input: () => z.strictObject({ provider: z.string().trim().toLowerCase().describe('Such as ollama') }),
  async run({ provider }, ctx) {
    const rows = await providerRows(ctx);
    const row = rows.get(provider);
    if (!row)
      throw new HeddleError(
        'invalid_input',
        `"${provider}" is no provider with a server. ${suggest(provider, [...rows.keys()])}`,
      );
    const catalog = await openCatalog(ctx);
    const served = await servedBy(row, ctx);
    const ids = served?.map((name) => `${provider}/${name}`) ?? catalog.modelsOf(provider);
    const usual = `${provider}/${row.spec.defaultModel}`;
    const models = [...new Set(ids)]
      .sort((a, b) => Number(b === usual) - Number(a === usual))
      .map((id) => {
        const { context_tokens: contextTokens = null, input = null, output = null } = catalog.factsOf(id);
        return { id, contextTokens, prices: { input, output } };
      });
    return produced({ source: served ? 'server' : 'catalog', models });
  },
  render: ({ models }) => models.map(({ id }) => id).join('\n'),
  cli: {
    positional: ['provider'],
    summary: ({ source, models }) =>
      source === 'catalog'
        ? 'The server gave no list, so these are from the catalogue.'
        : models.length > 0
          ? ''
          : 'The server has no models.',
  },
});
