import type { FetchLike } from '@modelcontextprotocol/client';
import type { Http } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { bare, isLoopback, meansThisMachine } from '../../../../lib/loopback.ts';

const TIMEOUT_MS = 30_000;
const MAX_BYTES = 1_000_000;

/** A server chooses the addresses of its sign-in. They are https, and on this machine only if the server itself is. */
export function checkAddress(address: string | URL, serverUrl: string): URL {
  const url = new URL(address);
  const host = bare(url.hostname);
  const isLocal = isLoopback(host) && isLoopback(bare(new URL(serverUrl).hostname));
  if (isLocal ? /^https?:$/.test(url.protocol) : url.protocol === 'https:' && !meansThisMachine(host)) return url;
  const shown = oneLine(`${url.protocol}//${url.host}`, 100);
  throw new Error(`it would use ${shown}, but a sign-in needs https, and this machine only for a server that is on it`);
}

/** For the requests of a sign-in. They carry none of the server's own headers. */
export const oauthFetch =
  (serverUrl: string, http: Http, signal?: AbortSignal): FetchLike =>
  async (url, { method, headers, body } = {}) => {
    const response = await http.fetch(checkAddress(url, serverUrl).href, {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: body ? String(body) : undefined,
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
      redirect: 'manual',
      maxBytes: MAX_BYTES,
    });
    return new Response((await response.text()) || null, { status: response.status, headers: [...response.headers] });
  };
