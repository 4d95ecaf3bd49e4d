// Reads web addresses, hosts and the entries of `allow`.
import { HeddleError } from 'heddle/pack';
import { meansThisMachine } from '../../lib/loopback.ts';

/** Where a connection goes. The host is in lower case, with no brackets and no final dot. */
export interface Target {
  readonly host: string;
  readonly port: number;
}

/** `URL` has by now rewritten the other spellings of an address, such as `0x7f.1`. */
export const targetOf = ({ hostname, port, protocol }: URL): Target => ({
  host: hostname.replace(/^\[|\]$|\.$/g, ''),
  port: Number(port || (/^(https|wss):$/.test(protocol) ? 443 : 80)),
});

export const authorityOf = ({ host, port }: Target): string => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** Reads `host` or `host:port`. With no port, it gives 0 for one. */
export function parseAuthority(text: string): Target | undefined {
  const spelled = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(text) ? `[${text}]` : text;
  const url = /^[^\s/\\?#@*]+$/.test(spelled) ? URL.parse(`http://${spelled}`) : null;
  return url ? { host: targetOf(url).host, port: Number(/:(\d+)$/.exec(spelled)?.[1] ?? 0) } : undefined;
}

export type Allowance = Target | { readonly network: string; readonly bits: number };

/** Reads an entry of `allow`. Loopback needs its port, or the run could reach none of its own servers. */
export function parseAllowance(entry: string): Allowance | undefined {
  const [, start = entry, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const target = parseAuthority(start);
  if (!target || (meansThisMachine(target.host) && !target.port && !bits)) return undefined;
  if (!bits) return target;
  const maxBits = target.host.includes(':') ? 128 : /^\d+(\.\d+){3}$/.test(start) ? 32 : -1;
  return Number(bits) <= maxBits && !target.port ? { network: target.host, bits: Number(bits) } : undefined;
}

export const MAX_ADDRESS_LENGTH = 8000;

/** As in an address bar: `localhost:3000` is http, and `example.com/a` is https. */
function withScheme(text: string): string {
  if (/^[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))/i.test(text) || /^[./]/.test(text)) return text;
  const url = URL.parse(`http://${text}`);
  return `${url && meansThisMachine(targetOf(url).host) ? 'http' : 'https'}://${text}`;
}

/** An address that may be fetched. `from` is the page that redirects to it. */
export function webAddress(text: string, from?: URL): URL {
  const url = from ? URL.parse(text, from.href) : URL.parse(withScheme(text.trim()));
  const refuse = (problem: string, remedy: string) =>
    from
      ? new HeddleError(
          'bad_redirect',
          `${from.host} redirects to an address that ${problem}. Look for another source.`,
        )
      : new HeddleError('invalid_input', `The address ${problem}. ${remedy}`);
  if (!url || url.href.length > MAX_ADDRESS_LENGTH)
    throw refuse('is not valid', 'It should look like https://example.com/page.');
  if (!/^https?:$/.test(url.protocol)) throw refuse('is neither http nor https', 'For a file, use read_file.');
  if (url.username || url.password)
    throw refuse('has a name or password in it', 'Leave them out: fetch sends no credentials.');
  url.hash = '';
  return url;
}
