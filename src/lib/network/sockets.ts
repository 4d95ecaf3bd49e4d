import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import type { Duplex } from 'node:stream';
import { connect as connectSecurely } from 'node:tls';
import { HeddleError } from '../errors.ts';
import { authorityOf, type Target, targetOf } from './address.ts';

const CONNECT_SECONDS = 15;

async function opened(socket: Socket, event: 'connect' | 'secureConnect', signal: AbortSignal): Promise<Socket> {
  const late = () => socket.destroy(new Error(`no answer in ${CONNECT_SECONDS} s`));
  const timer = setTimeout(late, CONNECT_SECONDS * 1000);
  try {
    // Whoever uses the socket learns of a later error from its closing.
    socket.on('error', () => {});
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Connects to the first of these addresses that answers, asking no resolver. */
export function dial(addresses: readonly string[], port: number, signal: AbortSignal): Promise<Socket> {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host: 'judged.invalid',
    port,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_name, _options, done) => process.nextTick(done, null, found),
  });
  return opened(socket, 'connect', signal);
}

/** Connects to a port of this machine's loopback, at either of its addresses. */
export const dialHere = (port: number, signal: AbortSignal): Promise<Socket> =>
  dial(['127.0.0.1', '::1'], port, signal);

/** It sends nothing. */
export const listensHere = (port: number, signal: AbortSignal): Promise<boolean> =>
  dialHere(port, signal).then(
    (socket) => Boolean(socket.destroy()),
    () => false,
  );

export function secure(socket: Duplex, host: string, signal: AbortSignal): Promise<Socket> {
  return opened(connectSecurely({ socket, host, ...(!isIP(host) && { servername: host }) }), 'secureConnect', signal);
}

export async function dialProxy(proxy: URL, signal: AbortSignal): Promise<Socket> {
  const { host, port } = targetOf(proxy);
  const socket = await opened(connect({ host, port, noDelay: true }), 'connect', signal);
  return proxy.protocol === 'https:' ? secure(socket, host, signal) : socket;
}

export const basic = (username: string, password: string): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;

export const credentialsFor = ({ username, password }: URL, header = 'proxy-authorization'): Record<string, string> =>
  username ? { [header]: basic(percentDecode(username), percentDecode(password)) } : {};

/** Asks a proxy for a tunnel. If it refuses, there is its answer and no socket. */
export async function tunnel(
  proxy: URL,
  target: Target,
  signal: AbortSignal,
): Promise<{ answer: IncomingMessage; socket?: Socket }> {
  const socket = await dialProxy(proxy, signal);
  const path = authorityOf(target);
  const headers = { host: path, ...credentialsFor(proxy) };
  const asking = request({ createConnection: () => socket, method: 'CONNECT', path, headers, signal }).end();
  const [answer, , early] = (await once(asking, 'connect')) as [IncomingMessage, Socket, Buffer];
  if (answer.statusCode !== 200) {
    socket.destroy();
    return { answer };
  }
  socket.unshift(early);
  return { answer, socket };
}

/** A connection for a target. With `proxy`, it is to the user's proxy, which wants whole addresses and credentials. */
export interface Route {
  readonly socket: Duplex;
  readonly proxy?: URL;
}

/** The request line's target, and the headers, with which to ask for an address over a route. */
export const requestOver = ({ proxy }: Route, url: URL) => ({
  path: (proxy ? url.origin : '') + url.pathname + url.search,
  headers: { host: url.host, ...(proxy && credentialsFor(proxy)) },
});

export const noHttpAnswer = ({ host }: URL, cause: string): HeddleError =>
  new HeddleError(
    'unreachable',
    `${host} gave no HTTP answer (${cause}). Check that it is running, and whether it needs https.`,
  );

export const proxyWantsCredentials = ({ host }: URL): HeddleError =>
  new HeddleError(
    'unreachable',
    `A proxy on the way to ${host} wants credentials. Give them in HTTP_PROXY, as http://user:password@host.`,
  );
