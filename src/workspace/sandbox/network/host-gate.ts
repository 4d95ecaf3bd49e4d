import { isIP } from 'node:net';
import { type Context, HeddleError, seekConsent } from '../../../kernel/index.ts';
import { oneAtATime } from '../../../lib/async.ts';
import { meansThisMachine } from '../../../lib/loopback.ts';
import { parseAllowance, type Target } from '../../../lib/network/address.ts';
import { AddressRule, closedKind, isWithin } from '../../../lib/network/address-rule.ts';
import { isHostName, matchesHost, patternOf, REGISTRIES } from '../../../lib/network/host-patterns.ts';
import { routeTo, THIS_MACHINE } from '../../../lib/network/route.ts';
import type { Route } from '../../../lib/network/sockets.ts';
import { warning } from '../../../protocol/index.ts';
import { allowedHosts, type HostCall, hasAnyHost } from './allowed-hosts.ts';
import { isHeddlePort } from './heddle-ports.ts';
import { ECOSYSTEMS, type Ecosystem, isUsedIn, projectRegistries } from './registries.ts';

const MAX_PROJECT_REGISTRIES = 5;
const RISK = 'A command could send an allowed host anything that it can read, secrets too.';

const isAddress = (host: string) => isIP(host) !== 0 || meansThisMachine(host);

function namesAddress(pattern: string): boolean {
  const entry = parseAllowance(pattern);
  return entry !== undefined && ('network' in entry || isAddress(entry.host));
}

function covers(patterns: readonly string[], target: Target): boolean {
  return patterns.some((pattern) => {
    const entry = parseAllowance(pattern);
    const isRange = entry && 'network' in entry && !meansThisMachine(target.host);
    return isRange ? isWithin(target.host, entry.network, entry.bits) : matchesHost(pattern, target);
  });
}

/** Decides which hosts a run's sandboxed commands reach, and asks the person about the others. */
export class HostGate {
  readonly #ctx: Context;
  /** By toolchain, the registries in the user's own settings. */
  readonly #own: ReadonlyMap<string, readonly string[]>;
  readonly #signal: AbortSignal;
  /** What a plain yes has allowed, which holds for the rest of the run. */
  readonly #grants: string[] = [];
  /** For each pattern that the person has refused in this run, what the model is told. */
  readonly #refusals = new Map<string, string>();
  readonly #reported = new Set<string>();
  /** One at a time, so that an answer settles the connections that wait behind it. */
  readonly #askInTurn = oneAtATime((target: Target, call: HostCall) => this.#ask(target, call));

  /** The signal withdraws any open question. */
  constructor(ctx: Context, own: ReadonlyMap<string, readonly string[]>, signal: AbortSignal) {
    this.#ctx = ctx;
    this.#own = own;
    this.#signal = signal;
  }

  registriesOf(ecosystem: Ecosystem): string[] {
    return [...new Set([...this.#ownOf(ecosystem), ...ecosystem.hosts])];
  }

  /** The patterns that need no asking. */
  async allowed(): Promise<string[]> {
    const registries = ECOSYSTEMS.flatMap((ecosystem) => this.registriesOf(ecosystem));
    return (await allowedHosts(this.#ctx)).flatMap((pattern) => (pattern === REGISTRIES ? registries : pattern));
  }

  /** The ports of the user's own loopback that a command may be let through to. */
  async loopbackPorts(): Promise<number[]> {
    const entries = (await this.#private()).flatMap((pattern) => parseAllowance(pattern) ?? []);
    return entries.flatMap((entry) => ('host' in entry && meansThisMachine(entry.host) ? entry.port : []));
  }

  /** Opens a connection, or throws why not. With no call, nobody is asked. */
  async connect(target: Target, tunnelled: boolean, call: HostCall | undefined, signal: AbortSignal): Promise<Route> {
    if (!isHostName(target.host)) throw new HeddleError('forbidden', 'A command asked for a host with no valid name.');
    if (meansThisMachine(target.host) && isHeddlePort(this.#ctx.home, target.port))
      throw new HeddleError('forbidden', `${patternOf(target)} is Heddle's own server, which no run may use.`);
    const remedy = (_target: Target, address: string) =>
      `Only the user can allow it, by adding "${address}" to hosts in [sandbox].`;
    const rule = new AddressRule(await this.#private(), THIS_MACHINE, remedy);
    // No prompt opens a private address. A name is not looked up until it is allowed, as a lookup can carry a secret.
    if (isAddress(target.host)) await rule.addressesOf(target);
    if (!(await this.#isAllowed(target, call))) {
      if (!call) throw new HeddleError('forbidden', `${patternOf(target)} is not an allowed host.`);
      const answered = this.#askInTurn(target, call);
      call.onAsking(answered);
      await answered;
    }
    return routeTo(target, { tunnelled, rule, env: this.#ctx.env, signal });
  }

  #ownOf({ toolchains }: Ecosystem): string[] {
    return toolchains.flatMap((name) => this.#own.get(name) ?? []);
  }

  /** What may be private: the addresses that the user has named, and the registries in their own settings. */
  async #private(): Promise<string[]> {
    const own = ECOSYSTEMS.flatMap((ecosystem) => this.#ownOf(ecosystem));
    return [...(await allowedHosts(this.#ctx)).filter(namesAddress), ...own];
  }

  async #isAllowed(target: Target, call: HostCall | undefined): Promise<boolean> {
    return covers(call ? this.#grants : [], target) || covers(await this.allowed(), target);
  }

  async #ask(target: Target, call: HostCall): Promise<void> {
    // A rule is for its own command, so it adds nothing to the grants.
    if ((await this.#isAllowed(target, call)) || (await hasAnyHost(call))) return;
    const host = patternOf(target);
    const earlier = this.#refusals.get(host);
    if (earlier) throw new HeddleError('forbidden', earlier);
    const { hosts, lines, isKnown } = this.#offerFor(target);
    const { ctx, command, input } = call;
    const summary = [...lines, RISK].join('\n');
    const request = { command, input, permissions: ['network'], summary, hosts } as const;
    const refusal = await seekConsent(ctx.with({ signal: this.#signal }), request);
    if (!refusal) return void this.#grants.push(...hosts);
    if (refusal.code === 'consent_refused') {
      const told = `${refusal.reason.replace(/\.?$/, '.')} That holds for the rest of this run, so do without it.`;
      for (const each of hosts) this.#refusals.set(each, told);
      throw new HeddleError('forbidden', told);
    }
    const flag = `--allow host:${isKnown ? REGISTRIES : host}`;
    if (!this.#reported.has(host)) ctx.emit(warning(`A command was kept from ${host}. To allow it, pass ${flag}.`));
    this.#reported.add(host);
    throw new HeddleError(
      'forbidden',
      `${host} is not an allowed host, and nobody is here to allow it. Do without it, or tell the user to pass ${flag}.`,
    );
  }

  /** A registry comes with the rest of the project's, so that one answer covers an install. The target is the first. */
  #offerFor(target: Target): { hosts: string[]; lines: string[]; isKnown: boolean } {
    const root = this.#ctx.place.workspace ?? '';
    const used = ECOSYSTEMS.filter((ecosystem) => isUsedIn(root, ecosystem));
    const owner = [...used, ...ECOSYSTEMS].find((ecosystem) => covers(this.registriesOf(ecosystem), target));
    const isProjectWide = !owner || used.includes(owner);
    const ecosystems = isProjectWide ? used : [owner];
    const isOpen = (pattern: string) => !this.#refusals.has(pattern);
    const known = ecosystems.flatMap((ecosystem) => this.registriesOf(ecosystem)).filter(isOpen);
    const isPublic = (pattern: string) => {
      const entry = parseAllowance(pattern);
      return !!entry && 'host' in entry && !meansThisMachine(entry.host) && !closedKind(entry.host, []);
    };
    const named = [...new Set(ecosystems.flatMap((ecosystem) => projectRegistries(root, ecosystem)))]
      .filter((pattern) => !known.includes(pattern) && isPublic(pattern) && isOpen(pattern))
      .slice(0, MAX_PROJECT_REGISTRIES);
    if (!owner && !covers(named, target)) return { hosts: [patternOf(target)], lines: [], isKnown: false };
    const lines = [
      `Yes allows ${isProjectWide ? "this project's" : 'these'} package registries:`,
      ...ecosystems.map((each) => `  ${each.name}: ${this.registriesOf(each).filter(isOpen).join(', ')}`),
      ...(named.length > 0
        ? [`  Named only by the project's own files, which the agent can write: ${named.join(', ')}`]
        : []),
    ];
    return { hosts: [...new Set([patternOf(target), ...known, ...named])], lines, isKnown: owner !== undefined };
  }
}
