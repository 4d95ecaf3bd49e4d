import { HeddleError } from '../../kernel/index.ts';
import type { Secrets } from '../../workspace/secrets/secrets.ts';
import type { Protocol } from './built-in-providers.ts';
import type { ProviderRow } from './settings.ts';

// Turns the address that a person gave into the one that a protocol's requests go to.

/** A request on its way out. The names of its headers are in lower case. */
export interface Outgoing {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

/** Where one model is served, and how. */
export interface Address {
  readonly protocol: Protocol;
  /** What the protocol's own paths are added to. */
  readonly baseUrl: string;
  /** The header for the key, where it is not the protocol's usual one. */
  readonly keyHeader?: string;
  /** Set where a cloud's credentials do in place of a key: what a person should check if they are refused. */
  readonly credentials?: string;
  /** Makes the last changes to a request, such as signing it. It adds any secret that it uses to `secrets`. */
  finish?(request: Outgoing, secrets: Secrets): Promise<Outgoing>;
}

export const notReady = ({ name }: ProviderRow, problem: string): HeddleError =>
  new HeddleError('not_ready', `The provider "${name}" ${problem}`);

/** What a person sets to change a provider's address. */
export const urlSettingOf = ({ name, spec }: ProviderRow): string => spec.urlVariable ?? `providers.${name}.base_url`;

/** Ollama's own variable is usually a bare host, with or without a port. */
function withScheme({ name, spec }: ProviderRow, address: string): string {
  if (address.includes('://') || (name !== 'ollama' && spec.protocol !== 'ollama')) return address;
  return `http://${address}${/:\d+/.test(address) ? '' : ':11434'}`;
}

/** The address that the user gave, or else `usual`. */
export function urlOf(row: ProviderRow, usual: string | undefined, example = 'http://localhost:8080/v1'): URL {
  const address = row.given.base_url ?? usual;
  if (!address)
    throw notReady(row, `has no address. Set ${urlSettingOf(row)} to the server's address, such as ${example}.`);
  const url = URL.parse(withScheme(row, address));
  if (url && ['http:', 'https:'].includes(url.protocol) && !url.username && !url.password) return url;
  const setting = `providers.${row.name}.base_url`;
  const named = row.spec.urlVariable ? `${row.spec.urlVariable} (${setting})` : setting;
  const rule = `must be an http:// or https:// address with no password in it, such as ${example}`;
  throw new HeddleError('not_ready', `${named} ${rule}.`);
}

/** A region or a project goes into an address, where any other character would change its meaning. */
export function checkedName(row: ProviderRow, what: string, value: string, pattern = /^[a-z\d-]+$/): string {
  if (pattern.test(value)) return value;
  throw notReady(row, `cannot use ${JSON.stringify(value)} as its ${what}. Set providers.${row.name}.${what}.`);
}

export const pathOf = (url: URL): string => url.pathname.replace(/\/+$/, '');

/** The path of a request, which people paste with the rest of an address. */
const REQUEST_PATH = /\/(chat\/completions|responses|messages)$/;

/** These vendors' own clients add the version to whatever address they are given, so people set it without. */
const VERSIONS: Partial<Record<Protocol, string>> = { anthropic: '/v1', google: '/v1beta', ollama: '/v1' };
const VERSIONED = /\/(v\d\w*|publishers\/google)$/;

export function directAddress(row: ProviderRow, protocol: Protocol): Address {
  const url = urlOf(row, row.spec.baseUrl);
  const path = pathOf(url);
  const at = (base: string) => ({ protocol, baseUrl: url.origin + base });
  if (REQUEST_PATH.test(path)) return at(path.replace(REQUEST_PATH, ''));
  if (!path && row.spec.baseUrl) return at(pathOf(new URL(row.spec.baseUrl)));
  return at(VERSIONED.test(path) ? path : path + (VERSIONS[protocol] ?? ''));
}

/** The protocol that a cloud's address is for, and its base, if it reaches as far as that. */
export function addressNamedBy(url: URL): Address | undefined {
  const path = pathOf(url);
  const anthropic = /^(.*\/anthropic)(\/v1(\/messages)?)?$/.exec(path);
  if (anthropic) return { protocol: 'anthropic', baseUrl: `${url.origin}${anthropic[1]}/v1` };
  const [, base, request] = /^(.*)\/(chat\/completions|responses)$/.exec(path) ?? [];
  return request ? { protocol: request === 'responses' ? 'openai' : 'chat', baseUrl: url.origin + base } : undefined;
}
