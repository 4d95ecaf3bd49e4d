import * as z from 'zod';
import { type Context, defineCommand, messageOf } from '../../kernel/index.ts';
import { columns, formatCount } from '../../lib/format.ts';
import { produced, ROLES } from '../../protocol/index.ts';
import { openCatalog } from '../catalog/catalog.ts';
import { builtInProvider } from '../providers/built-in-providers.ts';
import { providerNames, providerOf, rowBehind } from '../providers/hosted.ts';
import type { ProviderRow } from '../providers/settings.ts';
import { chainFor, isSetUp } from '../routing/chain.ts';

/** A provider with more models than this has them listed only on request. */
const MAX_LISTED = 30;

/** What a person has to give to use a provider. */
function needsOf({ name, spec, given }: ProviderRow, ready: boolean) {
  const { protocol, baseUrl, keyOptional, defaultModel = null } = spec;
  const bringsCredentials = protocol === 'vertex' || (protocol === 'bedrock' && ready && !given.api_key);
  if (!builtInProvider(name) || given.api_key_env || bringsCredentials)
    return { key: 'none', address: null, defaultModel };
  // Only a server of one's own has no address, or one on this machine.
  const isOwn = protocol !== 'bedrock' && !baseUrl?.startsWith('https:');
  return {
    key: keyOptional ? (baseUrl ? 'none' : 'optional') : 'required',
    // An address's query may hold a secret.
    address: isOwn ? (given.base_url?.replace(/\?.*/s, '') ?? baseUrl ?? '') : null,
    defaultModel,
  };
}

async function providerStatus(name: string, ctx: Context) {
  const row = await rowBehind(name, ctx);
  const { origins } = await ctx.configuration();
  const keyFrom = origins.get(`providers.${name}.api_key`) ?? origins.get(`providers.${name}.auth_token`) ?? null;
  const status = (ready: boolean, detail: string) => ({
    name,
    needs: row ? needsOf(row, ready) : null,
    keyFrom,
    ready,
    detail,
  });
  try {
    return status(true, await (await providerOf(name, ctx)).check(row?.spec.defaultModel ?? 'auto', ctx));
  } catch (error) {
    return status(false, messageOf(error));
  }
}

/** The reason why a provider is not ready, without what its row in the table says already. */
const briefly = (detail: string) =>
  detail.replace(/^The provider "[^"]*" /, '').replace(', or choose another model with --model', '');

export const listModels = defineCommand({
  name: 'models',
  description: "Show each role's models, which providers are set up, and known prices and context windows.",
  permissions: ['read'],
  input: () =>
    z.strictObject({
      all: z.boolean().default(false).describe('Include the models of providers that are not set up'),
      match: z.string().trim().min(1).optional().describe('List only the models whose names hold this text'),
    }),
  async run({ all, match }, ctx) {
    const catalog = await openCatalog(ctx);
    const providers = await Promise.all((await providerNames(ctx)).map((name) => providerStatus(name, ctx)));
    const roles = await Promise.all(
      ROLES.map((role) =>
        chainFor(role, ctx).then(
          (chain) => ({ role, chain: chain.map(({ id }) => id), problem: null }),
          (error) => ({ role, chain: [], problem: messageOf(error) }),
        ),
      ),
    );
    const usable = providers.flatMap(({ name, ready }) => (all || ready ? catalog.modelsOf(name) : []));
    const ids = [...new Set([...roles.flatMap(({ chain }) => chain), ...usable])];
    const models = ids
      .filter((id) => id.toLowerCase().includes(match?.toLowerCase() ?? ''))
      .map((id) => {
        const {
          context_tokens = null,
          input = null,
          output = null,
          cache_read = input,
          cache_write = input,
        } = catalog.factsOf(id);
        return {
          id,
          contextTokens: context_tokens,
          prices: { input, output, cacheRead: cache_read, cacheWrite: cache_write },
        };
      });
    return produced({
      isSetUp: await isSetUp(ctx),
      roles,
      providers,
      models,
      pricesAsOf: catalog.date,
      match: match ?? null,
    });
  },
  render({ roles, providers, models, pricesAsOf, match }) {
    const byProvider = [...Map.groupBy(models, ({ id }) => id.split('/')[0])];
    const long = match ? [] : byProvider.filter(([, { length }]) => length > MAX_LISTED);
    const inUse = roles.flatMap(({ chain }) => chain);
    const unlisted = new Set(long.flatMap(([, group]) => group.slice(1)).filter(({ id }) => !inUse.includes(id)));
    const priced = models
      .filter((model) => !unlisted.has(model))
      .map(({ id, contextTokens, prices }) => [
        id,
        contextTokens ? formatCount(contextTokens) : '?',
        ...Object.values(prices).map((price) => String(price ?? '?')),
      ]);
    return [
      columns([['ROLE', 'MODELS'], ...roles.map(({ role, chain, problem }) => [role, problem ?? chain.join(', ')])]),
      columns([
        ['PROVIDER', 'SET UP', ''],
        ...providers.map(({ name, ready, detail }) => [name, ready ? 'yes' : 'no', briefly(detail)]),
      ]),
      columns([['MODEL', 'WINDOW', 'INPUT', 'OUTPUT', 'CACHE READ', 'CACHE WRITE'], ...priced]),
      ...(long.length > 0
        ? [
            `${formatCount(unlisted.size)} more models of ${long.map(([name]) => name).join(', ')} are known. --match TEXT lists them.`,
          ]
        : []),
      `Prices are US dollars for a million tokens, as of ${pricesAsOf}; "heddle models refresh" renews them. Set your own under [models.catalog."provider/name"].`,
    ].join('\n\n');
  },
});
