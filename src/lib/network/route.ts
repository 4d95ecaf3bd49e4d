import dns from 'node:dns';
import { networkInterfaces } from 'node:os';
import { addAbortSignal } from 'node:stream';
import { HeddleError, messageOf, systemCode } from '../errors.ts';
import { proxyFor } from '../proxy.ts';
import { authorityOf, type Target } from './address.ts';
import type { AddressRule, Network } from './address-rule.ts';
import { dial, dialProxy, type Route, tunnel } from './sockets.ts';

export const THIS_MACHINE: Network = {
  resolve: async (name) => (await dns.promises.lookup(name, { all: true })).map(({ address }) => address),
  ownAddresses: () => Object.values(networkInterfaces()).flatMap((own = []) => own.map(({ address }) => address)),
};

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

interface RouteOptions {
  readonly tunnelled: boolean;
  readonly rule: AddressRule;
  /** May name the user's proxy. */
  readonly env: NodeJS.ProcessEnv;
  /** Closes the connection. */
  readonly signal: AbortSignal;
}

export function closedBy(signal: AbortSignal, route: Route): Route {
  route.socket.on('error', () => {});
  addAbortSignal(signal, route.socket);
  return route;
}

/** Connects to a target that the rule allows, through the user's proxy if they have one for it. */
export async function routeTo(target: Target, { tunnelled, rule, env, signal }: RouteOptions): Promise<Route> {
  const proxy = proxyFor(new URL(`${tunnelled ? 'https' : 'http'}://${authorityOf(target)}`), env);
  if (proxy) {
    await rule.judgeForProxy(target);
    return closedBy(signal, await throughProxy(proxy, target, tunnelled, signal));
  }
  const fail = unreachable(authorityOf(target), 'Check the address, or try again later.');
  return closedBy(signal, { socket: await dial(await rule.addressesOf(target), target.port, signal).catch(fail) });
}
