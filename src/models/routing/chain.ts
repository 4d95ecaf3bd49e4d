import { type Context, HeddleError } from '../../kernel/index.ts';
import { suggest } from '../../lib/suggest.ts';
import type { ChatRole } from '../../protocol/index.ts';
import { idOfBare } from '../catalog/catalog.ts';
import { Provider } from '../provider.ts';
import { urlSettingOf } from '../providers/address.ts';
import { builtInProvider } from '../providers/built-in-providers.ts';
import { providerNames, providerOf } from '../providers/hosted.ts';
import { type ProviderRow, providerRows } from '../providers/settings.ts';
import { modelSettings } from '../settings.ts';

// A role's fallback chain: the models that its setting names, or else the default.

export interface ModelName {
  readonly id: string;
  readonly provider: string;
  readonly name: string;
}

const LAST_RESORT = 'local';

export function parseName(text: string, providers: readonly string[]): ModelName {
  const [, prefix, name] = /^([^/]+)\/(.+)$/s.exec(text) ?? [];
  if (!prefix || !name) {
    const meant = idOfBare(text);
    const advice = meant ? `Did you mean "${meant}"?` : `The providers are: ${providers.join(', ')}.`;
    const form = 'A model is provider/name, such as ollama/qwen3:4b';
    throw new HeddleError('invalid_config', `"${text}" is not a model. ${form}. ${advice}`);
  }
  const provider = providers.find((known) => known.toLowerCase() === prefix.toLowerCase());
  if (!provider) {
    throw new HeddleError(
      'invalid_config',
      `There is no provider "${prefix}" (in "${text}"). ${suggest(prefix, providers)}`,
    );
  }
  return { id: `${provider}/${name}`, provider, name };
}

/** The setting that shows that someone means to use this provider, if that is not enough to choose its model. */
function unfinishedSetting(row: ProviderRow): string | undefined {
  const { name, spec, given } = row;
  if (!builtInProvider(name)) return `providers.${name}`;
  // Ollama's variable is also set for the sake of its own server.
  if (!spec.defaultModel) return given.base_url && name !== 'ollama' ? urlSettingOf(row) : undefined;
  const hasPlace = given.region ?? given.profile ?? given.project;
  return hasPlace && !given.api_key && !given.auth_token ? `providers.${name}` : undefined;
}

/** Someone who has named a server or a cloud wants neither a small model downloaded nor their work sent elsewhere. */
async function refuseIfHalfSetUp(ctx: Context): Promise<void> {
  for (const row of (await providerRows(ctx)).values()) {
    const setting = unfinishedSetting(row);
    if (!setting) continue;
    const advice = `Set HEDDLE_MODEL to ${row.name}/NAME, with the server's name for its model.`;
    throw new HeddleError('not_ready', `${setting} is set, but no model is. ${advice}`);
  }
}

async function firstDefault(providers: readonly string[], ctx: Context): Promise<string | undefined> {
  for (const provider of providers) {
    const name = await (await providerOf(provider, ctx)).defaultModel?.(ctx);
    if (name) return `${provider}/${name}`;
  }
  return undefined;
}

/** Providers that a pack provides, this one's among them, come first. The other rows follow, and then the local model. */
async function defaultModel(ctx: Context, providers: readonly string[]): Promise<string> {
  const provided = providers.filter((name) => name !== LAST_RESORT && ctx.names(Provider).includes(name));
  const preferred = await firstDefault(provided, ctx);
  if (preferred) return preferred;
  await refuseIfHalfSetUp(ctx);
  const others = providers.filter((name) => !provided.includes(name));
  const found = await firstDefault(
    others.toSorted((a, b) => Number(a === LAST_RESORT) - Number(b === LAST_RESORT)),
    ctx,
  );
  if (found) return found;
  throw new HeddleError('not_ready', 'No model is configured. Set HEDDLE_MODEL to provider/name.');
}

/** The models for a role, best first: its own setting, else the agent's, else the first provider that is set up. */
export async function chainFor(role: ChatRole, ctx: Context): Promise<ModelName[]> {
  const settings = await ctx.settings(modelSettings);
  const providers = await providerNames(ctx);
  const configured = settings[role] ?? settings.agent ?? (await defaultModel(ctx, providers));
  const names = new Set(configured.split(',').map((text) => text.trim()));
  if (names.size > 1) names.delete('');
  return [...names].map((text) => parseName(text, providers));
}

/** False if the user has named no model, and no provider's key chooses one. */
export async function isSetUp(ctx: Context): Promise<boolean> {
  if ((await ctx.settings(modelSettings)).agent !== undefined) return true;
  const chain = await chainFor('agent', ctx).catch(() => []);
  return chain.some(({ provider }) => provider !== LAST_RESORT);
}

export interface ReadyModel extends ModelName {
  /** Where it is served. */
  readonly where: string;
}

/** A role's chain, with each model found ready or not. It makes no request. */
export async function checkChain(
  role: ChatRole,
  ctx: Context,
): Promise<(ReadyModel | (ModelName & { error: Error }))[]> {
  const checked = (await chainFor(role, ctx)).map(async (model) => {
    try {
      return { ...model, where: await (await providerOf(model.provider, ctx)).check(model.name, ctx) };
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      return { ...model, error };
    }
  });
  return Promise.all(checked);
}
