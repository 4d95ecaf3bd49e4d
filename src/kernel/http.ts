import type { Duplex } from 'node:stream';
import { defineContract } from './contract.ts';

export interface HttpRequest {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly signal?: AbortSignal;
  /** Gives a redirect back as it is. One for a request with a body is never followed. */
  readonly redirect?: 'manual';
  /** Reading the reply fails past this many bytes, which is 200 MB unless it is given. */
  readonly mostBytes?: number;
}

/** The part of a web `Response` that Heddle's clients use. */
export interface HttpResponse extends Pick<Response, 'ok' | 'status' | 'statusText' | 'text'> {
  readonly headers: Iterable<[string, string]> & { get(name: string): string | null };
  readonly body: ReadableStream<Uint8Array>;
}

/** Every outgoing request, so that proxy settings apply to all of them. */
export interface Http {
  fetch(url: string, request?: HttpRequest): Promise<HttpResponse>;
  /**
   * One request over a connection that the caller has opened, which ends with the response. `target` goes into the
   * request line as it is. No proxy applies, and no redirect is followed.
   */
  fetchOver(socket: Duplex, target: string, request: HttpRequest): Promise<HttpResponse>;
}

export const Http = defineContract<Http>('Http');
