import type { Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import type { Duplex } from 'node:stream';
import type { Dispatcher } from 'undici';
import { messageOf, systemCode } from '../lib/errors.ts';
import { formatBytes } from '../lib/format.ts';
import { proxyFor } from '../lib/proxy.ts';
import type { Context } from './command.ts';
import { Agent, Client, ProxyAgent } from './undici.ts';

export interface HttpRequest {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly signal?: AbortSignal;
  /** Gives a redirect back as it is. One for a request with a body is never followed. */
  readonly redirect?: 'manual';
  /** Reading the reply fails past this many bytes, which is 200 MB unless it is given. */
  readonly maxBytes?: number;
}

/** The part of a web `Response` that Heddle's clients use. */
export interface HttpResponse extends Pick<Response, 'ok' | 'status' | 'statusText' | 'text'> {
  readonly headers: Iterable<[string, string]> & { get(name: string): string | null };
  readonly body: ReadableStream<Uint8Array>;
}

/** Every outgoing request, so that proxy settings apply to all of them. */
export interface HttpClient {
  fetch(url: string, request?: HttpRequest): Promise<HttpResponse>;
  /**
   * One request over a connection that the caller has opened, which ends with the response. `target` goes into the
   * request line as it is. No proxy applies, and no redirect is followed.
   */
  fetchOver(socket: Duplex, target: string, request: HttpRequest): Promise<HttpResponse>;
}

/** Past this a server is broken. A body that never ends, or an event that has no line end, would fill the memory. */
const MAX_BYTES = 200_000_000;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Any other header may hold a key, and so is not sent on to another origin. */
const HARMLESS_HEADERS = /^(accept|range|user-agent)$/i;

const OPTIONS = {
  connectTimeout: 15_000,
  // Callers keep their own idle limits.
  headersTimeout: 0,
  bodyTimeout: 0,
  keepAliveTimeout: 60_000,
  maxHeaderSize: 256 * 1024,
  // On HTTP/2, a request that is tried again would share the connection that had stalled.
  allowH2: false,
};

/** undici's own errors, under the codes that the system has for them, since callers show codes to people. */
const PLAIN_ERRORS: Readonly<Record<string, readonly [code: string, message: string]>> = {
  UND_ERR_CONNECT_TIMEOUT: ['ETIMEDOUT', 'the connection timed out'],
  UND_ERR_SOCKET: ['ECONNRESET', 'the connection was cut'],
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: ['ECONNRESET', 'the connection was cut'],
  UND_ERR_PRX_CONN: ['ECONNRESET', 'the proxy cut the connection'],
};

function plainError(error: unknown): unknown {
  const refusal = /^Proxy .*\((\d+)\)/.exec(messageOf(error))?.[1];
  const [code, message] = refusal
    ? [`PROXY_${refusal}`, `the proxy answered HTTP ${refusal}`]
    : (PLAIN_ERRORS[systemCode(error) ?? ''] ?? []);
  return code ? Object.assign(new Error(message), { code }) : error;
}

function toResponse(reply: Dispatcher.ResponseData, maxBytes = MAX_BYTES): HttpResponse {
  const headers = new Map(Object.entries(reply.headers).map(([name, value]) => [name, String(value)]));
  // Cancelling a body is an error to undici, and may come before anything has read from it.
  const chunks: AsyncIterator<Buffer> = reply.body.on('error', () => {})[Symbol.asyncIterator]();
  let bytes = 0;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      try {
        const { done, value } = await chunks.next();
        if (done) return controller.close();
        bytes += value.length;
        if (bytes > maxBytes) throw new Error(`the reply is over the limit of ${formatBytes(maxBytes)}`);
        controller.enqueue(value);
      } catch (error) {
        reply.body.destroy();
        throw plainError(error);
      }
    },
    cancel: () => void reply.body.destroy(),
  });
  return {
    body,
    ok: reply.statusCode < 300,
    status: reply.statusCode,
    statusText: reply.statusText,
    headers: { get: (name) => headers.get(name.toLowerCase()) ?? null, [Symbol.iterator]: () => headers.entries() },
    text: async () => Buffer.concat(await Array.fromAsync(body)).toString(),
  };
}

/** A name and a password in an address, unless the request has credentials of its own. */
function credentialsIn({ username, password }: URL, headers: object): { authorization?: string } {
  if (!(username || password) || Object.keys(headers).some((name) => /^authorization$/i.test(name))) return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}` };
}

async function send(dispatcher: Dispatcher, url: URL, path: string, request: HttpRequest): Promise<HttpResponse> {
  const { method = 'GET', headers = {}, body, signal } = request;
  try {
    const reply = await dispatcher.request({
      origin: url.origin,
      path,
      method,
      headers: { ...credentialsIn(url, headers), ...headers },
      body,
      signal,
      // By default a HEAD closes the connection that it was sent to warm.
      ...(method === 'HEAD' && { reset: false }),
    });
    return toResponse(reply, request.maxBytes);
  } catch (error) {
    throw plainError(error);
  }
}

export function createHttp(env: Context['env']): HttpClient & AsyncDisposable {
  /** One for each proxy, and one for none. */
  const agents = new Map<string | undefined, Dispatcher>();
  function agentFor(url: URL): Dispatcher {
    const uri = proxyFor(url, env)?.href;
    const agent = agents.get(uri) ?? (uri ? new ProxyAgent({ uri, ...OPTIONS }) : new Agent(OPTIONS));
    agents.set(uri, agent);
    return agent;
  }

  return {
    async fetch(address, request = {}) {
      // A request with a body carries a key and the user's text, so it goes only where it was sent.
      const follows = request.body === undefined && !request.redirect;
      let url = new URL(address);
      let { headers = {} } = request;
      for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        const response = await send(agentFor(url), url, url.pathname + url.search, { ...request, headers });
        const location = response.headers.get('location');
        if (!follows || !location || !REDIRECTS.includes(response.status)) return response;
        await response.body.cancel();
        const next = new URL(location, url);
        if (next.origin !== url.origin)
          headers = Object.fromEntries(Object.entries(headers).filter(([name]) => HARMLESS_HEADERS.test(name)));
        url = next;
      }
      throw new Error(`more than ${MAX_REDIRECTS} redirects`);
    },

    async fetchOver(socket, target, request) {
      const url = new URL('http://localhost');
      const client = new Client(url, {
        ...OPTIONS,
        // undici asks again when a connection breaks, and there is no other.
        connect: (_options, done) =>
          queueMicrotask(() =>
            socket.destroyed ? done(new Error('the connection was cut'), null) : done(null, socket as Socket),
          ),
      });
      const response = send(client, url, target, request);
      // This waits for the response to end, and then closes the socket.
      client.close(() => socket.destroy());
      return response;
    },

    async [Symbol.asyncDispose]() {
      await Promise.all([...agents.values()].map((agent) => agent.destroy()));
    },
  };
}
