// Reads hosts, ports and the entries of a list of allowed ones.
import { meansThisMachine } from '../loopback.ts';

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
