import type { Duplex } from 'node:stream';
import { type Context, HeddleError, Runner } from 'heddle/pack';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { proxyFor } from '../../lib/proxy.ts';
import { authorityOf, type Target } from './host.ts';
import type { AddressRule } from './rule.ts';
import { dial, dialProxy, tunnel } from './sockets.ts';

/** A connection for a target. With `proxy`, it is to the user's proxy, which wants whole addresses and credentials. */
export interface Route {
  readonly socket: Duplex;
  readonly proxy?: URL;
}

export const offline = (target: Target): HeddleError =>
  new HeddleError(
    'forbidden',
    `${authorityOf(target)} was refused: this run may not use the network. Only its own servers on localhost can be reached.`,
  );

async function toOwnServer({ port }: Target, ctx: Context): Promise<Duplex> {
  const meaning = `localhost:${port} means a server that this run started. Only the user can open their own to it, by adding "localhost:${port}" to allow in [web].`;
  if (ctx.place.workspace === null)
    throw new HeddleError('not_listening', `With no workspace, a run has no servers. ${meaning}`);
  try {
    return await (await ctx.require(Runner)).connect(port);
  } catch (error) {
    throw new HeddleError(systemCode(error) ?? 'not_listening', `${messageOf(error)} ${meaning}`);
  }
}

const unreachable = (what: string, remedy: string) => (error: unknown) => {
  const cause = systemCode(error) ?? messageOf(error);
  throw new HeddleError('unreachable', `${what} cannot be reached (${cause}). ${remedy}`);
};

async function throughProxy(proxy: URL, target: Target, tunnelled: boolean, signal: AbortSignal): Promise<Route> {
  const remedy = 'Check HTTP_PROXY, HTTPS_PROXY and NO_PROXY.';
  const fail = unreachable(`The proxy ${proxy.host}`, remedy);
  if (!tunnelled) return { socket: await dialProxy(proxy, signal).catch(fail), proxy };
  const { socket, answer } = await tunnel(proxy, target, signal).catch(fail);
  if (socket) return { socket };
  const problem = `The proxy ${proxy.host} answered ${answer.statusCode} for ${authorityOf(target)}`;
  throw new HeddleError('unreachable', `${problem}. ${remedy}`);
}

/** Opens the connection that a run may have to a target, or throws why it may have none. */
export async function openRoute(
  target: Target,
  { tunnelled, rule, signal }: { tunnelled: boolean; rule: AddressRule; signal: AbortSignal },
  ctx: Context,
): Promise<Route> {
  if (rule.isOwn(target)) return { socket: await toOwnServer(target, ctx) };
  if (ctx.guards.noNetwork) throw offline(target);
  const url = new URL(`${tunnelled ? 'https' : 'http'}://${authorityOf(target)}`);
  const proxy = proxyFor(url, ctx.env);
  if (proxy) {
    await rule.judgeForProxy(target);
    return throughProxy(proxy, target, tunnelled, signal);
  }
  const fail = unreachable(authorityOf(target), 'Check the address, or try again later.');
  return { socket: await dial(await rule.addressesOf(target), target.port, signal).catch(fail) };
}
