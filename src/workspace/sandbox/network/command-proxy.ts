// The one way out of a sandbox: ports on its own loopback, whose connections the supervisor hands to Heddle.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { type Context, messageOf } from '../../../kernel/index.ts';
import { meansThisMachine } from '../../../lib/loopback.ts';
import { parseAuthority, type Target } from '../../../lib/network/address.ts';
import { ProxyServer } from '../../../lib/network/proxy-server.ts';
import { listensHere } from '../../../lib/network/sockets.ts';
import type { RunnerProcess, SpawnOptions } from '../../runner.ts';
import type { Env } from '../environment.ts';
import type { SupervisorClient } from '../supervisor-client.ts';
import type { Toolchains } from '../toolchains/toolchains.ts';
import { type HostCall, hasAnyHost } from './allowed-hosts.ts';
import { HostGate } from './host-gate.ts';
import { proxyVariables } from './proxy-variables.ts';
import { ECOSYSTEMS, type Ecosystem } from './registries.ts';

/** These runners download nothing themselves, unlike those of Cargo, Go and Maven. */
const RUNS_TESTS = /\b((p?npm|yarn) (run )?test|pytest|unittest|vitest|jest|mocha|node --test)\b/;
const MAY_DOWNLOAD = /\b(install|add|p?npm c?i|npx|dlx|uvx?|tox|curl|wget|git|cargo|go|mvnw?|gradlew?)(?![\w./-])/;

/** What is open in one sandbox. */
interface Ports {
  /** Those that lead to the same port of the user's loopback, which tools reach with no proxy. */
  readonly forwarded: Map<number, Promise<{ close(): void } | undefined>>;
  /** Those that a command was told to serve on. The run's own server comes before the user's. */
  readonly served: Set<number>;
  /** Closes the ports of commands that have ended. What they left running may still need them. */
  readonly spent: (() => void)[];
  /** A forwarded port is shared, so its connections are put down to the latest call. */
  latest?: SpawnOptions['call'];
}

/** Gives each command a proxy port of its own, by which a connection is known to be that command's. */
export class CommandProxy {
  readonly #ctx: Context;
  readonly #toolchains: Toolchains;
  readonly #gate: HostGate;
  readonly #stopping = new AbortController();
  readonly #ports = new WeakMap<SupervisorClient, Ports>();

  constructor(ctx: Context, toolchains: Toolchains) {
    this.#ctx = ctx;
    this.#toolchains = toolchains;
    this.#gate = new HostGate(ctx, toolchains.registries, this.#stopping.signal);
  }

  async spawn(sandbox: SupervisorClient, options: SpawnOptions, cwd: string): Promise<RunnerProcess> {
    const { call } = options;
    const allowed = await this.#gate.allowed();
    const ports: Ports = this.#ports.get(sandbox) ?? { forwarded: new Map(), served: new Set(), spent: [] };
    this.#ports.set(sandbox, ports);
    ports.latest = call ?? ports.latest;
    await this.#forward(sandbox, ports, options);
    if (!(await this.#needsProxy(options, allowed))) return sandbox.spawn(options, cwd);

    let proxy: ProxyServer | undefined;
    const listener = await sandbox.listen(0, (client) => {
      proxy ??= new ProxyServer(
        (target, tunnelled, signal) => this.#connect(target, tunnelled, call?.(), signal),
        (problem) => call?.().onConnection(problem),
      );
      proxy.serve(client);
    });
    if (!listener) return sandbox.spawn(options, cwd);
    const env = {
      ...proxyVariables(listener.port, this.#toolchains.env),
      ...(await this.#onlineVariables(call?.(), allowed)),
    };
    const started = sandbox.spawn(options, cwd, env);
    void started.exited.then(async () => {
      const ended = [...ports.spent.splice(0), listener.close];
      if (await sandbox.isBusy()) ports.spent.push(...ended);
      else for (const close of ended) close();
    });
    return started;
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** A proxy's variables get round a suite's mocks of HTTP, so a plain test run has them only if it has a use for them. */
  async #needsProxy({ argv, call }: SpawnOptions, allowed: readonly string[]): Promise<boolean> {
    const line = argv.join(' ');
    if (!RUNS_TESTS.test(line) || MAY_DOWNLOAD.test(line)) return call !== undefined || allowed.length > 0;
    const registries = ECOSYSTEMS.flatMap((ecosystem) => this.#gate.registriesOf(ecosystem));
    return allowed.some((host) => !registries.includes(host) && !meansThisMachine(parseAuthority(host)?.host ?? ''));
  }

  async #connect(target: Target, tunnelled: boolean, call: HostCall | undefined, signal: AbortSignal) {
    const route = await this.#gate.connect(target, tunnelled, call, AbortSignal.any([signal, this.#stopping.signal]));
    call?.onConnection();
    return route;
  }

  /** A port is taken only while the user has a server on it, so that otherwise the run can start its own there. */
  async #forward(sandbox: SupervisorClient, ports: Ports, { argv, env }: SpawnOptions): Promise<void> {
    // Seatbelt has the user's loopback as it is.
    if (process.platform !== 'linux') return;
    const { forwarded, served } = ports;
    const wanted = Number(env?.PORT ?? /\bPORT=(\d+)/.exec(argv.join(' '))?.[1]);
    for (const port of await this.#gate.loopbackPorts()) {
      if (port === wanted) served.add(port);
      else if (served.has(port) && !(await sandbox.isBusy())) served.delete(port);
      const isUsers = !served.has(port) && (await listensHere(port, this.#stopping.signal));
      if (isUsers && !forwarded.has(port))
        forwarded.set(
          port,
          sandbox.listen(port, (client) => void this.#relay(client, port, ports.latest?.())),
        );
      const listener = await forwarded.get(port);
      if (isUsers && listener) continue;
      listener?.close();
      forwarded.delete(port);
    }
  }

  async #relay(client: Duplex, port: number, call: HostCall | undefined): Promise<void> {
    try {
      const { socket } = await this.#connect({ host: 'localhost', port }, true, call, this.#stopping.signal);
      pipeline(client, socket, client, () => {});
    } catch (error) {
      call?.onConnection(messageOf(error));
      client.destroy();
    }
  }

  /** Some tools ask their registry even for what they have. They stay offline until it is allowed, or plainly needed. */
  async #onlineVariables(call: HostCall | undefined, allowed: readonly string[]): Promise<Env> {
    const hasAny = call !== undefined && (await hasAnyHost(call));
    const isNeeded = ({ downloads, lockFile }: Ecosystem) =>
      downloads?.test(String(call?.input.command)) ||
      (lockFile !== undefined && existsSync(join(this.#ctx.place.workspace ?? '', lockFile)));
    const online = ECOSYSTEMS.filter(
      (ecosystem) =>
        hasAny ||
        this.#gate.registriesOf(ecosystem).some((host) => allowed.includes(host)) ||
        (call?.ctx.approve && isNeeded(ecosystem)),
    );
    // The user's own value comes back, if they have one.
    return Object.fromEntries(
      online.flatMap(({ offline }) => offline).map((name) => [name, this.#toolchains.env[name]]),
    );
  }
}
