import { type Context, HeddleError, Http, type HttpRequest, type HttpResponse } from '../../kernel/index.ts';
import { runSecrets, type Secrets } from '../../workspace/secrets/secrets.ts';
import { type Address, directAddress, notReady, urlSettingOf } from './address.ts';
import type { Protocol, ProviderSpec } from './built-in-providers.ts';
import { type ProviderRow, VARIABLE } from './settings.ts';

/** One model at one provider, with the means to reach it. */
export interface Endpoint {
  /** `provider/model`. */
  readonly id: string;
  readonly provider: string;
  readonly model: string;
  readonly spec: ProviderSpec;
  /** What this model is spoken to in. A cloud has more than one. */
  readonly protocol: Protocol;
  readonly baseUrl: string;
  /** What a person sets to change the address, and the key. */
  readonly urlSetting: string;
  readonly keySetting: string;
  /** The flag or variable with which a person chooses another model. */
  readonly chosenBy: string;
  /** They include what has been sent, which an error must not repeat. */
  readonly secrets: Secrets;
  /** Sends a request with the provider's credentials, headers and query. */
  fetch(url: string, request: HttpRequest & { readonly body?: string }): Promise<HttpResponse>;
}

/** The protocols' packages demand a key. They get this one, and `fetch` puts the real credentials in its place. */
export const PLACEHOLDER_KEY = 'heddle-placeholder-key';

const KEY_HEADERS: Partial<Record<Protocol, string>> = { anthropic: 'x-api-key', google: 'x-goog-api-key' };

async function addressOf(row: ProviderRow, model: string, ctx: Context): Promise<Address> {
  switch (row.spec.protocol) {
    case 'bedrock':
      return (await import('./clouds/bedrock.ts')).bedrockAddress(row, model, ctx);
    case 'vertex':
      return (await import('./clouds/vertex.ts')).vertexAddress(row, model, ctx);
    case 'azure':
      return (await import('./clouds/azure.ts')).azureAddress(row, model);
    default:
      return directAddress(row, row.spec.protocol);
  }
}

function sendable(value: string, source: string): string {
  if (!/[^ -~]/.test(value)) return value;
  throw new HeddleError(
    'not_ready',
    `${source} holds a line break or another character that no key has. Copy it again.`,
  );
}

function ownHeaders(row: ProviderRow, { env }: Context): Record<string, string> {
  const headers = Object.entries(row.given.headers ?? {}).map(([name, template]) => {
    const value = template.replace(VARIABLE, (_, variable: string) => {
      const text = env[variable]?.trim();
      if (!text) throw notReady(row, `needs ${variable} for its header ${name}. Set it.`);
      return text;
    });
    return [name.toLowerCase(), sendable(value, `providers.${row.name}.headers.${name}`)];
  });
  return Object.fromEntries(headers);
}

/** Throws `not_ready` if the model could not be asked. It makes no request. */
export async function endpointOf(
  row: ProviderRow,
  model: string,
  ctx: Context,
  chosenBy = '--model',
): Promise<Endpoint> {
  const { name: provider, spec, given } = row;
  const address = await addressOf(row, model, ctx);
  const keyName = spec.keyVariables?.[0] ?? `providers.${provider}.api_key`;
  const tokenName = spec.tokenVariable ?? `providers.${provider}.auth_token`;
  const key = given.api_key && sendable(given.api_key, keyName);
  const token = given.auth_token && sendable(given.auth_token, tokenName);
  const keyHeader = address.keyHeader ?? KEY_HEADERS[address.protocol];
  const own = ownHeaders(row, ctx);
  const headers = {
    ...(key && (keyHeader ? { [keyHeader]: key } : { authorization: `Bearer ${key}` })),
    ...(token && { authorization: `Bearer ${token}` }),
    ...own,
  };
  const hasCredentials = address.credentials || 'authorization' in headers || (keyHeader && keyHeader in headers);
  if (!hasCredentials && !spec.keyOptional)
    throw notReady(row, `needs a key. Set ${keyName}, or choose another model with ${chosenBy}.`);
  const query = URL.parse(given.base_url ?? '')?.search.slice(1);
  const secrets = await ctx.require(runSecrets);

  return {
    id: `${provider}/${model}`,
    provider,
    model,
    spec,
    protocol: address.protocol,
    baseUrl: address.baseUrl,
    urlSetting: urlSettingOf(row),
    keySetting: address.credentials ?? (token && !key ? tokenName : keyName),
    chosenBy,
    secrets,
    async fetch(url, request) {
      const usual = Object.entries(request.headers ?? {})
        .filter(([, value]) => !value.endsWith(PLACEHOLDER_KEY))
        .map(([name, value]) => [name.toLowerCase(), value]);
      const merged: Record<string, string> = { ...Object.fromEntries(usual), ...headers };
      // The request's body depends on the betas that the package has named.
      const betas = request.headers?.['anthropic-beta'];
      if (betas && own['anthropic-beta']) merged['anthropic-beta'] += `,${betas}`;
      const whole = query ? `${url}${url.includes('?') ? '&' : '?'}${query}` : url;
      const outgoing = { url: whole, headers: merged, body: request.body };
      const { url: final, ...parts } = (await address.finish?.(outgoing, secrets)) ?? outgoing;
      return (await ctx.require(Http)).fetch(final, { ...request, ...parts, redirect: 'manual' });
    },
  };
}
