import dns from 'node:dns';
import { networkInterfaces } from 'node:os';
import { addAbortSignal, type Duplex } from 'node:stream';
import { type Context, HeddleError, Runner } from 'heddle/pack';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { proxyFor } from '../../../lib/proxy.ts';
import { authorityOf, type Target, targetOf } from '../address.ts';
import { webSettings } from '../settings.ts';
import { AddressRule, type Network } from './address-rule.ts';
import { ProxyServer } from './proxy-server.ts';
import { dial, dialProxy, type Route, tunnel } from './sockets.ts';

const THIS_MACHINE: Network = {
  resolve: async (name) => (await dns.promises.lookup(name, { all: true })).map(({ address }) => address),
  ownAddresses: () => Object.values(networkInterfaces()).flatMap((own = []) => own.map(({ address }) => address)),
};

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

/** Applies `--no-network` and the address rule to each connection, and sends loopback to the run's own servers. */
export class Gateway implements AsyncDisposable {
  /** The way through the gateway for the browser. */
  readonly proxy = new ProxyServer((...asked) => this.connect(...asked));
  readonly #rule: AddressRule;
  readonly #ctx: Context;

  static async open(ctx: Context): Promise<Gateway> {
    return new Gateway(new AddressRule((await ctx.settings(webSettings)).allow, THIS_MACHINE), ctx);
  }

  private constructor(rule: AddressRule, ctx: Context) {
    this.#rule = rule;
    this.#ctx = ctx;
  }

  /** Whether an http or https address stands for one of the run's own servers. It asks no resolver. */
  isOwn(url: URL): boolean {
    return this.#rule.isOwn(targetOf(url));
  }

  /** Opens the connection that the run may have to a target, or throws why it may have none. The signal closes it. */
  async connect(target: Target, tunnelled: boolean, signal: AbortSignal): Promise<Route> {
    const route = await this.#route(target, tunnelled, signal);
    addAbortSignal(
      signal,
      route.socket.on('error', () => {}),
    );
    return route;
  }

  async #route(target: Target, tunnelled: boolean, signal: AbortSignal): Promise<Route> {
    if (this.#rule.isOwn(target)) return { socket: await toOwnServer(target, this.#ctx) };
    if (this.#ctx.guards.noNetwork) throw offline(target);
    const url = new URL(`${tunnelled ? 'https' : 'http'}://${authorityOf(target)}`);
    const proxy = proxyFor(url, this.#ctx.env);
    if (proxy) {
      await this.#rule.judgeForProxy(target);
      return throughProxy(proxy, target, tunnelled, signal);
    }
    const fail = unreachable(authorityOf(target), 'Check the address, or try again later.');
    return { socket: await dial(await this.#rule.addressesOf(target), target.port, signal).catch(fail) };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.proxy.close();
  }
}
