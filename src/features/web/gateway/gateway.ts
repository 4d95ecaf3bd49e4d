import { askForLocalServer, type Context, connectToLocalServer, HeddleError, type HostCall } from 'heddle/pack';
import { authorityOf, type Target, targetOf } from '../../../lib/network/address.ts';
import { AddressRule } from '../../../lib/network/address-rule.ts';
import { closedBy, routeTo, THIS_MACHINE } from '../../../lib/network/route.ts';
import type { Route } from '../../../lib/network/sockets.ts';
import { webSettings } from '../settings.ts';

export const offline = (target: Target): HeddleError =>
  new HeddleError(
    'forbidden',
    `${authorityOf(target)} was refused: this run may not use the network. Only its own servers on localhost can be reached.`,
  );

/** Why a connection may not go to a server of the user's. */
export const BARRED = {
  fromOutside: "An outside site may not lead to the user's server. If you mean to go there, open its address yourself.",
  offline: "This call may not use the network, and so none of the user's servers.",
};

/** Applies `--no-network` and the address rule to each connection, and sends loopback to the local servers. */
export class Gateway {
  readonly #rule: AddressRule;
  readonly #ctx: Context;

  static async open(ctx: Context): Promise<Gateway> {
    return new Gateway(new AddressRule((await ctx.settings(webSettings)).allow, THIS_MACHINE), ctx);
  }

  private constructor(rule: AddressRule, ctx: Context) {
    this.#rule = rule;
    this.#ctx = ctx;
  }

  /** Whether an http or https address stands for the run's own server, or the user's app. It asks no resolver. */
  isOwn(url: URL): boolean {
    return this.#rule.isOwn(targetOf(url));
  }

  /** For an address that a call itself names: asks for it, if it is a server of the user's. */
  async admit(url: URL, call: Pick<HostCall, 'command' | 'input'>, ctx: Context): Promise<void> {
    if (this.isOwn(url)) await askForLocalServer(targetOf(url).port, call, ctx);
  }

  /**
   * Opens the connection that the run may have to a target, or throws why it may have none. The signal closes it.
   * `barred` says why this one may not go to a server of the user's, whatever they have consented to.
   */
  async connect(
    target: Target,
    tunnelled: boolean,
    signal: AbortSignal,
    barred?: () => string | undefined,
  ): Promise<Route> {
    if (this.#rule.isOwn(target))
      return closedBy(signal, { socket: await connectToLocalServer(target.port, this.#ctx, barred) });
    if (this.#ctx.guards.noNetwork) throw offline(target);
    return routeTo(target, { tunnelled, rule: this.#rule, env: this.#ctx.env, signal });
  }
}
