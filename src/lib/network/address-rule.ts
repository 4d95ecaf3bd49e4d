import { BlockList, isIP } from 'node:net';
import { HeddleError, messageOf, systemCode } from '../errors.ts';
import { meansThisMachine } from '../loopback.ts';
import { type Allowance, authorityOf, parseAllowance, parseAuthority, type Target } from './address.ts';

const familyOf = (address: string) => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

export function isWithin(address: string, network: string, bits: number): boolean {
  if (!isIP(address) || isIP(address) !== isIP(network)) return false;
  const range = new BlockList();
  range.addSubnet(network, bits, familyOf(network));
  return range.check(address, familyOf(address));
}

const isAmong = (address: string, ranges: string) =>
  ranges.split(' ').some((range) => {
    const [network = '', bits] = range.split('/');
    return isWithin(address, network, Number(bits));
  });

/** The first that fits names an address. The last covers all of IPv6 that is not global unicast. */
const CLOSED = Object.entries({
  'a loopback address': '127.0.0.0/8 ::1/128',
  'an unspecified address': '0.0.0.0/8 ::/128',
  'a private address': '10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7 fec0::/10',
  'a link-local address': '169.254.0.0/16 fe80::/10',
  'a multicast address': '224.0.0.0/4 ff00::/8',
  'a reserved address': '192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 2001::/32 ::/3 4000::/2 8000::/1',
});

/** One spelling for an address. For IPv4-mapped, NAT64 and 6to4 forms, that is the IPv4 address that they lead to. */
export function plainAddress(spelled: string): string {
  const address = parseAuthority(spelled.replace(/%.*/, ''))?.host ?? spelled;
  const at = isAmong(address, '::ffff:0:0/96 64:ff9b::/96') ? 6 : isAmong(address, '2002::/16') ? 1 : undefined;
  if (at === undefined) return address;
  const [before = [], after = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...before, ...Array<string>(8 - before.length - after.length).fill('0'), ...after];
  const numbers = groups.slice(at, at + 2).map((group) => Number.parseInt(group, 16));
  return numbers.flatMap((group) => [group >> 8, group & 255]).join('.');
}

/** What kind of address this is, unless it is a public one. `own` are those of this machine's interfaces. */
export function closedKind(spelled: string, own: readonly string[]): string | undefined {
  const address = plainAddress(spelled);
  const kind = CLOSED.find(([, ranges]) => isAmong(address, ranges))?.[0];
  return kind ?? (own.map(plainAddress).includes(address) ? "one of this machine's own addresses" : undefined);
}

export interface Network {
  resolve(name: string): Promise<string[]>;
  ownAddresses(): string[];
}

/** Names that mean something only inside a network. */
const INTERNAL_NAME = /^[^.]+$|\.(internal|local|localdomain|lan|home|home\.arpa|corp|intranet)$/;

/** Says how a refused target could be allowed. `address` is the host and port that it led to. */
type Remedy = (target: Target, address: string) => string;

const IN_WEB_ALLOW: Remedy = (target) =>
  `Only the user can allow it, by adding "${authorityOf(target)}" to allow in [web].`;

/** Says which addresses a run may connect to. */
export class AddressRule {
  readonly #allowed: readonly Allowance[];
  readonly #network: Network;
  readonly #remedy: Remedy;

  constructor(allow: readonly string[], network: Network, remedy = IN_WEB_ALLOW) {
    this.#remedy = remedy;
    this.#allowed = allow.flatMap((entry) => parseAllowance(entry) ?? []);
    this.#network = network;
  }

  isOwn(target: Target): boolean {
    return meansThisMachine(target.host) && !this.#allows(target);
  }

  /** The addresses to connect to, all of them judged. To resolve the name again would let it change its answer. */
  async addressesOf(target: Target): Promise<string[]> {
    const addresses = await this.#resolve(target.host);
    if (this.#allows(target)) return addresses;
    const own = this.#network.ownAddresses();
    for (const address of addresses) {
      const [kind, host] = [closedKind(address, own), plainAddress(address)];
      if (kind && (meansThisMachine(host) || !this.#allows({ host, port: target.port })))
        throw this.#refusal(target, isIP(target.host) ? `it is ${kind}` : `it resolves to ${address}, ${kind}`, host);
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
      if (INTERNAL_NAME.test(target.host)) throw this.#refusal(target, 'it is a name inside a private network');
    }
  }

  #refusal(target: Target, why: string, host = target.host): HeddleError {
    const remedy = this.#remedy(target, authorityOf({ host, port: target.port }));
    return new HeddleError('address_refused', `${authorityOf(target)} was refused: ${why}. ${remedy}`);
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
      return await this.#network.resolve(host);
    } catch (error) {
      const cause = systemCode(error) ?? messageOf(error);
      throw new HeddleError('unknown_host', `The name ${host} was not found (${cause}). Check its spelling.`);
    }
  }
}
