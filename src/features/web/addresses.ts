import { BlockList, isIP } from 'node:net';
import { parseAuthority } from './host.ts';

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
