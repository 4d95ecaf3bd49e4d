import { isIP } from 'node:net';
import { HeddleError } from 'heddle/pack';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { meansThisMachine } from '../../lib/proxy.ts';
import { closedKind, isWithin, plainAddress } from './addresses.ts';
import { type Allowance, authorityOf, parseAllowance, type Target } from './host.ts';

export interface Surroundings {
  resolve(name: string): Promise<string[]>;
  ownAddresses(): string[];
}

/** Names that mean something only inside a network. */
const INNER_NAME = /^[^.]+$|\.(internal|local|localdomain|lan|home|home\.arpa|corp|intranet)$/;

const refusal = (target: Target, why: string) =>
  new HeddleError(
    'address_refused',
    `${authorityOf(target)} was refused: ${why}. Only the user can allow it, by adding "${authorityOf(target)}" to allow in [web].`,
  );

/** Says which addresses a run may connect to. */
export class AddressRule {
  readonly #allowed: readonly Allowance[];
  readonly #surroundings: Surroundings;

  constructor(allow: readonly string[], surroundings: Surroundings) {
    this.#allowed = allow.flatMap((entry) => parseAllowance(entry) ?? []);
    this.#surroundings = surroundings;
  }

  isOwn(target: Target): boolean {
    return meansThisMachine(target.host) && !this.#allows(target);
  }

  /** The addresses to connect to, all of them judged. To resolve the name again would let it change its answer. */
  async addressesOf(target: Target): Promise<string[]> {
    const addresses = await this.#resolve(target.host);
    if (this.#allows(target)) return addresses;
    const own = this.#surroundings.ownAddresses();
    for (const address of addresses) {
      const [kind, host] = [closedKind(address, own), plainAddress(address)];
      if (kind && (meansThisMachine(host) || !this.#allows({ host, port: target.port })))
        throw refusal(target, isIP(target.host) ? `it is ${kind}` : `it resolves to ${address}, ${kind}`);
    }
    return addresses;
  }

  /** Judges a target that the user's proxy will resolve for itself. Behind one, public names often do not resolve. */
  async judgeForProxy(target: Target): Promise<void> {
    if (this.#allows(target)) return;
    try {
      await this.addressesOf(target);
    } catch (error) {
      if (systemCode(error) !== 'unknown_host') throw error;
      if (INNER_NAME.test(target.host)) throw refusal(target, 'it is a name inside a private network');
    }
  }

  #allows({ host, port }: Target): boolean {
    return this.#allowed.some((entry) => {
      if (meansThisMachine(host)) return 'host' in entry && meansThisMachine(entry.host) && entry.port === port;
      if ('network' in entry) return isWithin(host, entry.network, entry.bits);
      return entry.host === host && (entry.port === 0 || entry.port === port);
    });
  }

  async #resolve(host: string): Promise<string[]> {
    if (isIP(host)) return [host];
    if (meansThisMachine(host)) return ['127.0.0.1', '::1'];
    try {
      return await this.#surroundings.resolve(host);
    } catch (error) {
      const cause = systemCode(error) ?? messageOf(error);
      throw new HeddleError('unknown_host', `The name ${host} was not found (${cause}). Check its spelling.`);
    }
  }
}
