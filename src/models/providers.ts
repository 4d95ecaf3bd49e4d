import { type Context, provide } from '../kernel/index.ts';
import { hostedProvider } from './hosted.ts';
import { Provider } from './provider.ts';
import { providerRows, type Row } from './provider-settings.ts';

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
export const rowBehind = async (name: string, ctx: Context): Promise<Row | undefined> =>
  PROVIDED.includes(name) || !ctx.names(Provider).includes(name) ? (await providerRows(ctx)).get(name) : undefined;
