import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf, systemCode } from '../errors.ts';
import { authorityOf, parseAuthority, type Target, targetOf } from './address.ts';
import { onlyFor } from './same-host.ts';
import { basic, noHttpAnswer, proxyWantsCredentials, type Route, requestOver } from './sockets.ts';

/** A header that only the proxy's own refusals have. Its value is the error's code. */
export const REFUSAL_HEADER = 'x-heddle-fault';

const USERNAME = 'heddle';
const CHALLENGE = 'Basic realm="Heddle"';
const MAX_HEADER_BYTES = 256 * 1024;
const ONE_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;

/** No site may speak in the gateway's own header. */
const passedOn = (headers: IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !ONE_HOP.test(name) && name !== REFUSAL_HEADER));

type Open = (target: Target, tunnelled: boolean, signal: AbortSignal) => Promise<Route>;

/** An HTTP proxy. Other users of this machine can connect to its port on loopback, and so that has a password. */
export class ProxyServer {
  /** The latest failure for each host and port, until a connection to it works. */
  readonly #failures = new Map<string, string>();
  readonly #open: Open;
  readonly #password = randomBytes(24).toString('hex');
  readonly #clients = new Set<Duplex>();
  readonly #served = new WeakSet<Duplex>();
  // An upload or a stream of events may take any time.
  readonly #server = createServer({ requestTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES });
  #listening: Promise<unknown> | undefined;
  readonly #onFailure: ((reason: string) => void) | undefined;

  /**
   * With `onFailure`, that is told why a connection was not made, and the client is cut off with no answer. A package
   * tool then falls back on its cache, as it does with no network. It would take an error page for the registry's own.
   */
  constructor(open: Open, onFailure?: (reason: string) => void) {
    this.#onFailure = onFailure;
    this.#open = open;
    this.#server
      .on('connection', (client) => {
        this.#clients.add(client);
        client.on('error', () => {}).once('close', () => this.#clients.delete(client));
      })
      .on('request', (incoming, response) => void this.#forward(incoming, response))
      .on('connect', (incoming, client, early) => void this.#tunnel(incoming, client, early));
  }

  /** Its address and credentials. It starts listening when these are first asked for. */
  async listen(): Promise<{ server: string; username: string; password: string }> {
    this.#listening ??= once(this.#server.listen(0, '127.0.0.1'), 'listening');
    await this.#listening;
    const { port } = this.#server.address() as AddressInfo;
    return { server: `http://127.0.0.1:${port}`, username: USERNAME, password: this.#password };
  }

  /** Takes a connection from a sandbox. It needs no password, and its tunnel is held to the host that it names. */
  serve(client: Duplex): void {
    this.#served.add(client);
    this.#server.emit('connection', client);
  }

  /** Why a connection to this address's host and port was last refused or failed, in words for a model. */
  failureOf(url: URL): string | undefined {
    return this.#failures.get(authorityOf(targetOf(url)));
  }

  async close(): Promise<void> {
    await this.#listening;
    this.#server.close();
    for (const client of this.#clients) client.destroy();
  }

  #admits({ headers, socket }: IncomingMessage): boolean {
    if (this.#served.has(socket)) return true;
    const given = Buffer.from(headers['proxy-authorization'] ?? '');
    const wanted = Buffer.from(basic(USERNAME, this.#password));
    return given.length === wanted.length && timingSafeEqual(given, wanted);
  }

  /** A route that lasts as long as its client does. */
  async #route(target: Target, tunnelled: boolean, client: Duplex | ServerResponse): Promise<Route> {
    const gone = new AbortController();
    client.once('close', () => gone.abort());
    const route = await this.#open(target, tunnelled, gone.signal);
    this.#failures.delete(authorityOf(target));
    return route;
  }

  #record(target: Target, error: unknown) {
    const code = (error instanceof Error && error.name === 'HeddleError' && systemCode(error)) || 'error';
    const reason = messageOf(error);
    this.#failures.set(authorityOf(target), reason);
    const status = code === 'forbidden' || code === 'address_refused' ? 403 : 502;
    return { status, code, reason };
  }

  #cutOff(client: Duplex, error: unknown): void {
    // A client that has left by itself aborts its route, which is nobody's fault.
    if (!client.destroyed || systemCode(error) === 'forbidden') this.#onFailure?.(messageOf(error));
    client.destroy();
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!this.#admits(incoming)) return void response.writeHead(407, { 'proxy-authenticate': CHALLENGE }).end();
    const url = URL.parse(incoming.url ?? '');
    if (url?.protocol !== 'http:') return void response.writeHead(400).end('Ask for a whole http address, or CONNECT.');
    const target = targetOf(url);
    try {
      const answer = await exchange(incoming, url, await this.#route(target, false, response));
      const { 'transfer-encoding': _framing, ...headers } = passedOn(answer.headers);
      response.writeHead(answer.statusCode ?? 502, headers).flushHeaders();
      pipeline(answer, response, () => {});
    } catch (error) {
      if (this.#onFailure) return this.#cutOff(incoming.socket, error);
      if (response.destroyed) return;
      const { status, code, reason } = this.#record(target, error);
      const headers = { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' };
      response.writeHead(status, { ...headers, [REFUSAL_HEADER]: code }).end(reason);
    }
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, early: Buffer): Promise<void> {
    const refuse = (head: string) =>
      void client.end(`HTTP/1.1 ${head}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n`);
    if (!this.#admits(incoming)) return refuse(`407 Proxy Authentication Required\r\nproxy-authenticate: ${CHALLENGE}`);
    const target = parseAuthority(incoming.url ?? '');
    if (!target?.port) return refuse('400 Bad Request');
    try {
      const { socket } = await this.#route(target, true, client);
      client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      client.unshift(early);
      const sent = this.#served.has(client)
        ? client.pipe(onlyFor(target)).once('error', (error) => this.#cutOff(client, error))
        : client;
      sent.pipe(socket).pipe(client);
      socket.once('close', () => client.end());
    } catch (error) {
      if (this.#onFailure) return this.#cutOff(client, error);
      if (client.destroyed) return;
      const { status, code } = this.#record(target, error);
      refuse(`${status} Not Connected\r\n${REFUSAL_HEADER}: ${code}`);
    }
  }
}

function exchange(incoming: IncomingMessage, url: URL, route: Route): Promise<IncomingMessage> {
  const { path, headers } = requestOver(route, url);
  return new Promise((resolve, reject) => {
    const outgoing = request({
      createConnection: () => route.socket,
      method: incoming.method,
      path,
      headers: { ...passedOn(incoming.headers), ...headers },
      maxHeaderSize: MAX_HEADER_BYTES,
    })
      .on('error', (error) => reject(noHttpAnswer(url, systemCode(error) ?? messageOf(error))))
      .on('close', () => reject(noHttpAnswer(url, 'the connection closed')))
      // Passed on, a 407 would read as this proxy's own challenge.
      .on('response', (answer) => (answer.statusCode === 407 ? reject(proxyWantsCredentials(url)) : resolve(answer)));
    incoming.pipe(outgoing);
  });
}
