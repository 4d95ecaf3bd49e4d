import type { Duplex } from 'node:stream';
import { type Context, HeddleError, Runner } from 'heddle/pack';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { authorityOf, type Target, targetOf } from '../../../lib/network/address.ts';
import { AddressRule } from '../../../lib/network/address-rule.ts';
import { ProxyServer } from '../../../lib/network/proxy-server.ts';
import { closedBy, routeTo, THIS_MACHINE } from '../../../lib/network/route.ts';
import type { Route } from '../../../lib/network/sockets.ts';
import { webSettings } from '../settings.ts';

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
    if (this.#rule.isOwn(target)) return closedBy(signal, { socket: await toOwnServer(target, this.#ctx) });
    if (this.#ctx.guards.noNetwork) throw offline(target);
    return routeTo(target, { tunnelled, rule: this.#rule, env: this.#ctx.env, signal });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.proxy.close();
  }
}
