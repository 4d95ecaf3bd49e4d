import type { Duplex } from 'node:stream';
import { type Context, CurrentRun, HeddleError, messageOf, tellModel } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { makeScratchIn, removeScratch } from '../../lib/scratch.ts';
import { warning } from '../../protocol/index.ts';
import type { Reach, RunnerProcess, SpawnOptions } from '../runner.ts';
import { runRecorder } from '../snapshots/index.ts';
import type { ScannedPaths } from '../snapshots/record/tracked-folder.ts';
import { MountedCopy, rootsOf, Workspace } from '../workspace.ts';
import { bubblewrapCommands, explainBubblewrap, insideBubblewrap } from './bubblewrap.ts';
import { hostEnv, projectEnv, sandboxEnv } from './environment.ts';
import { HardLinks } from './hard-links.ts';
import { holding, mountIdentityOf, pathsToHold } from './held-paths.ts';
import { inodesOf, layOut, linkRecordOf, MIRROR, makeOwnFolders, scratchOf, untrustedFolders } from './layout.ts';
import type { CommandProxy } from './network/command-proxy.ts';
import { layOutReadOnly } from './read-only-layout.ts';
import { seatbeltArgs } from './seatbelt.ts';
import type { SandboxSettings } from './settings.ts';
import { SupervisorClient } from './supervisor-client.ts';
import type { CacheMirrors } from './toolchains/caches.ts';
import { setUpToolchains } from './toolchains/set-up.ts';
import { Toolchains } from './toolchains/toolchains.ts';

/** A network cannot be lent to one process of a sandbox, so those that are granted it get a twin with the same files. So do those that may change what is held. */
type Where = `${'sandbox' | 'networked'}${'' | ' overwriting'}` | 'read-only' | 'host';

const isWritableSandbox = (where: Where) => where !== 'host' && where !== 'read-only';

/** The program that makes a sandbox on this system, or why there is none. */
export interface SandboxProgram {
  readonly program?: string;
  readonly problem?: string;
}

/** What one sandbox has mounted read-only. */
interface Mounts {
  readonly protectedInodes: readonly number[];
  /** The identities of the paths that it holds for undo's sake. Undefined if it is for overwriting them. */
  readonly held?: readonly string[];
}

/** A run's processes on this machine. Each place has one supervisor, which starts on first use. */
export class LocalProcesses {
  readonly #ctx: Context;
  readonly #settings: SandboxSettings;
  readonly #sandboxProgram: SandboxProgram;
  readonly #started = new Map<Where, Promise<SupervisorClient>>();
  readonly #sandboxes = new Map<SupervisorClient, Mounts>();
  #held: readonly string[] = [];
  #checkedAt: number | undefined;
  #scratch: string | undefined;
  #setup: Promise<{ toolchains: Toolchains; mirrors: CacheMirrors; hardLinks: HardLinks }> | undefined;
  #proxy: Promise<CommandProxy> | undefined;
  #breakingLinks: Promise<unknown> = Promise.resolve();
  #mirroring: Promise<unknown> = Promise.resolve();
  #stopped = false;

  constructor(ctx: Context, settings: SandboxSettings, sandboxProgram: SandboxProgram) {
    this.#ctx = ctx;
    this.#settings = settings;
    this.#sandboxProgram = sandboxProgram;
  }

  async problem(reach: Reach): Promise<string | undefined> {
    const where = this.#where(reach);
    const isFirst = !this.#started.has(where);
    const start = async () => {
      await this.#supervisor(where);
      // Before the step begins, so that the copies are not taken for its work.
      if (isWritableSandbox(where) && isFirst && this.#ctx.bound(CurrentRun)) await this.#breakHardLinks(where);
    };
    return start().then(() => undefined, messageOf);
  }

  async spawn(options: SpawnOptions): Promise<RunnerProcess> {
    const where = this.#where(options);
    if (where !== 'read-only') await this.#guardNewPaths();
    if (isWritableSandbox(where)) await this.#breakHardLinks(where);
    const supervisor = await this.#supervisor(where);
    const workspace = this.#ctx.place.workspace ?? '/';
    if (where !== 'host') await this.#mirrorCaches(supervisor, options.argv);
    // Consent to one command on the host is not consent to a program of that name that a model has put in .venv.
    const isConsented = where === 'host' && this.#settings.mode !== 'none';
    const env = { ...(!isConsented && projectEnv(this.#ctx, workspace)), ...options.env };
    const cwd = options.cwd ?? workspace;
    if (where.startsWith('sandbox') && !this.#ctx.guards.noNetwork && !options.call?.().ctx.guards.noNetwork)
      return (await this.#commandProxy()).spawn(supervisor, { ...options, env }, cwd);
    const started = supervisor.spawn({ ...options, env }, cwd);
    if (isConsented) void started.exited.then(async () => (await this.#setup)?.mirrors.markStale()).catch(() => {});
    return started;
  }

  /** A server may be in any place that has started. Only bubblewrap's plain sandbox has a loopback to itself. */
  async connect(port: number): Promise<Duplex> {
    const usual = this.#where({});
    let taken = false;
    for (const where of new Set([usual, ...this.#started.keys()])) {
      const supervisor = await (where === usual ? this.#supervisor(where) : this.#started.get(where)?.catch(() => {}));
      const found = await supervisor?.connect(port, where !== 'sandbox' || process.platform !== 'linux');
      if (typeof found === 'object') return found;
      // In any other place, another program's listener is in nobody's way.
      if (found === 'foreign' && where === usual) taken = true;
    }
    if (!taken) throw new HeddleError('not_listening', `Nothing in this run listens on port ${port}.`);
    throw new HeddleError(
      'port_taken',
      `Something else already listens on port ${port}, and this run did not start it. Use another port.`,
    );
  }

  /** Gives what is read-only from now on. A sandbox that holds less is replaced, and one that holds more when it is idle. */
  async hold(paths: readonly string[]): Promise<readonly string[]> {
    await this.#running();
    this.#held = pathsToHold(paths, rootsOf(this.#ctx.place));
    const wanted = this.#held.map(mountIdentityOf);
    for (const [sandbox, { held }] of this.#sandboxes) {
      if (!held) continue;
      const suffices = wanted.every((identity) => held.includes(identity));
      if (suffices && (held.length === wanted.length || (await sandbox.isBusy()))) continue;
      await this.#replace(sandbox, 'a file that undo cannot keep');
    }
    return this.#held;
  }

  async isBusy(): Promise<boolean> {
    return (await Promise.all((await this.#running()).map((supervisor) => supervisor.isBusy()))).includes(true);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    (await this.#proxy)?.stop();
    await Promise.all((await this.#running()).map((supervisor) => supervisor.stop()));
    if (this.#scratch) removeScratch(this.#scratch);
  }

  #commandProxy(): Promise<CommandProxy> {
    this.#setup ??= this.#setUp();
    this.#proxy ??= Promise.all([import('./network/command-proxy.ts'), this.#setup]).then(
      ([{ CommandProxy }, { toolchains }]) => new CommandProxy(this.#ctx, toolchains),
    );
    return this.#proxy;
  }

  /** A running sandbox cannot be given another mount, so it is stopped, and the next command starts a new one. */
  async #replace(sandbox: SupervisorClient, toProtect: string): Promise<void> {
    if (await sandbox.isBusy()) {
      const message = `The sandbox was restarted, to protect ${toProtect}. Its background jobs have ended.`;
      this.#ctx.emit(warning(message));
      tellModel(this.#ctx, message);
    }
    await sandbox.stop();
    this.#sandboxes.delete(sandbox);
  }

  /** One command at a time. Where that fails, the sandboxes are replaced by ones that hold the folder read-only. */
  async #breakHardLinks(where: Where): Promise<void> {
    // An overlay copies a file before it is written.
    if (this.#ctx.bound(MountedCopy)) return;
    const done = this.#breakingLinks.then(async () => {
      const sandbox = await this.#supervisor(where);
      if (await (await this.#setup)?.hardLinks.break(sandbox, (await this.#scannedPaths())?.installed)) return;
      for (const each of this.#sandboxes.keys()) await this.#replace(each, 'a package cache');
    });
    this.#breakingLinks = done.catch(() => {});
    return done;
  }

  async #mirrorCaches(supervisor: SupervisorClient, argv: readonly string[]): Promise<void> {
    const mirrors = (await this.#setup)?.mirrors.takeDue(argv) ?? [];
    if (mirrors.length > 0) {
      let errorText = '';
      const onOutput = (data: Buffer) => {
        errorText = oneLine(errorText + data, 200);
      };
      const { exited } = supervisor.spawn({ argv: [process.execPath, MIRROR, JSON.stringify(mirrors)], onOutput }, '/');
      const warn = () => this.#ctx.emit(warning(`The sandbox sees only a part of your package caches: ${errorText}`));
      this.#mirroring = Promise.all([this.#mirroring, exited.then((code) => code === 1 && warn())]);
    }
    await this.#mirroring;
  }

  async #scannedPaths(): Promise<ScannedPaths | undefined> {
    return this.#ctx.bound(CurrentRun) && (await this.#ctx.require(runRecorder)).scannedPaths;
  }

  /** Replaces each sandbox that started before the user made a `.git` or the like. */
  async #guardNewPaths(): Promise<void> {
    const step = this.#ctx.bound(CurrentRun)?.step;
    if (step === this.#checkedAt || this.#sandboxes.size === 0 || this.#ctx.bound(MountedCopy)) return;
    this.#checkedAt = step;
    const inodes = inodesOf(
      (await this.#scannedPaths())?.protected ?? (await this.#ctx.require(Workspace)).findProtected(),
    );
    for (const [sandbox, { protectedInodes }] of this.#sandboxes)
      if (inodes.some((inode) => !protectedInodes.includes(inode)))
        await this.#replace(sandbox, 'a new .git, heddle.toml, .mcp.json or .claude/settings.json');
  }

  #where({ network, unconfined, overwrite, readOnly }: Reach): Where {
    if (readOnly) return 'read-only';
    if (unconfined || this.#settings.mode === 'none') return 'host';
    const where = network || (this.#settings.network && !this.#ctx.guards.noNetwork) ? 'networked' : 'sandbox';
    return overwrite ? `${where} overwriting` : where;
  }

  async #running(): Promise<SupervisorClient[]> {
    return (await Promise.allSettled(this.#started.values())).flatMap((start) =>
      start.status === 'fulfilled' ? start.value : [],
    );
  }

  /** One that a command killed is replaced. One that could not start is not tried again. */
  #supervisor(where: Where): Promise<SupervisorClient> {
    if (this.#stopped) return Promise.reject(new HeddleError('cancelled', 'The run has ended.'));
    const earlier = this.#started.get(where);
    const current =
      earlier?.then((supervisor) => (supervisor.alive ? supervisor : this.#start(where))) ?? this.#start(where);
    this.#started.set(where, current);
    return current;
  }

  async #start(where: Where): Promise<SupervisorClient> {
    const ctx = this.#ctx;
    if (where === 'host')
      return SupervisorClient.start([], hostEnv(ctx.env, (await ctx.configuration()).secrets, this.#settings.env));
    const { program, problem = '' } = this.#sandboxProgram;
    if (!program) throw new HeddleError('no_sandbox', problem);

    this.#setup ??= this.#setUp();
    const { toolchains, hardLinks } = await this.#setup;
    const held = where.endsWith('overwriting') ? undefined : this.#held;
    const identities = held?.map(mountIdentityOf);
    const layout =
      where === 'read-only'
        ? await layOutReadOnly(ctx, toolchains)
        : holding(await layOut(ctx, toolchains), [...(held ?? []), ...hardLinks.unbroken]);
    const network = where.startsWith('networked');
    const linux = process.platform === 'linux';
    const env = sandboxEnv(ctx.env, { toolchains, network, more: this.#settings.env });
    const commands = linux
      ? bubblewrapCommands(program, layout, network)
      : [[program, ...seatbeltArgs(layout, network)]];
    let errorText = '';
    for (const command of commands) {
      try {
        const sandbox = await SupervisorClient.start(command, env);
        if (isWritableSandbox(where))
          this.#sandboxes.set(sandbox, { protectedInodes: layout.inodes, held: identities });
        return sandbox;
      } catch (error) {
        errorText = oneLine(messageOf(error), 200).replace(/^bwrap: |\.$/g, '');
      }
    }
    const onMac = `sandbox-exec could not start (${errorText}). Use --sandbox container:NAME.`;
    throw new HeddleError('no_sandbox', linux ? explainBubblewrap(errorText, program) : onMac);
  }

  /** What the run's sandboxes share. */
  async #setUp() {
    const ctx = this.#ctx;
    this.#scratch = makeScratchIn(scratchOf(ctx.home));
    const own = makeOwnFolders(ctx, this.#scratch);
    const inside = process.platform === 'linux' ? insideBubblewrap() : own;
    const toolchains = new Toolchains(ctx, own, inside, untrustedFolders(ctx), this.#settings.read);
    const mirrors = await setUpToolchains(toolchains);
    return { toolchains, mirrors, hardLinks: new HardLinks(ctx, linkRecordOf(own.caches)) };
  }
}
