import { type FetchLike, isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { Http } from 'heddle/pack';
import { isInTime } from '../../../../lib/async.ts';
import { formatBytes } from '../../../../lib/format.ts';
import type { Endpoint } from '../launch.ts';
import { repairBody } from './repair-reply.ts';
import { MAX_MESSAGE_BYTES } from './stdio.ts';

/** Stands for the answer to a request whose stream ended without one. It is outside the codes that JSON-RPC reserves. */
export const HUNG_UP = -31_999;
const GRACE_MS = 300;

function limited(): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > MAX_MESSAGE_BYTES)
        throw new Error(`its answer is over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}`);
      controller.enqueue(chunk);
    },
  });
}

/** The SDK follows a redirect itself, and only within the origin, so that the headers go nowhere else. */
export const fetchBy =
  (http: Http): FetchLike =>
  async (url, { method, headers, body, signal } = {}) => {
    const response = await http.fetch(String(url), {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === 'string' ? body : undefined,
      signal: signal ?? undefined,
      redirect: 'manual',
    });
    const { status, statusText } = response;
    const isEmpty = [204, 205, 304].includes(status);
    if (isEmpty) await response.text();
    const isEvents = /event-stream/i.test(response.headers.get('content-type') ?? '');
    const raw = isEmpty ? null : response.body.pipeThrough(limited());
    const content = status === 200 ? raw?.pipeThrough(repairBody(isEvents)) : raw;
    return new Response(content, { status, statusText, headers: [...response.headers] });
  };

export class EndpointTransport extends StreamableHTTPClientTransport {
  #closed: Promise<void> | undefined;

  constructor({ url, headers }: Endpoint, fetch: FetchLike) {
    super(new URL(url), { fetch, requestInit: { headers } });
  }

  /** The SDK would wait out the time limit on a stream that has ended. It ignores a second answer to a request. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    const onRequestStreamEnd = () => {
      options?.onRequestStreamEnd?.();
      if (isJSONRPCRequest(message))
        this.onmessage?.({ jsonrpc: '2.0', id: message.id, error: { code: HUNG_UP, message: 'No answer' } });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override close(): Promise<void> {
    this.#closed ??= isInTime(this.terminateSession(), GRACE_MS)
      .catch(() => {})
      .then(() => super.close());
    return this.#closed;
  }
}
