import type { Duplex } from 'node:stream';
import { type Context, CurrentRun, HeddleError, messageOf, tellModel } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { makeScratchIn, removeScratch } from '../../lib/scratch.ts';
import { warning } from '../../protocol/index.ts';
import type { Reach, RunnerProcess, SpawnOptions } from '../runner.ts';
import { runRecorder } from '../snapshots/index.ts';
import type { ScannedPaths } from '../snapshots/record/tracked-folder.ts';
import { Workspace } from '../workspace.ts';
import { bubblewrapCommands, explainBubblewrap, insideBubblewrap } from './bubblewrap.ts';
import { findConfiner } from './confiner.ts';
import { hostEnv, projectEnv, sandboxEnv } from './environment.ts';
import { HardLinks } from './hard-links.ts';
import { holding, mountIdentityOf, pathsToHold } from './held.ts';
import { inodesOf, layOut, linkRecordOf, MIRROR, makeOwnFolders, scratchOf, untrustedFolders } from './layout.ts';
import { seatbeltArgs } from './seatbelt.ts';
import type { SandboxSettings } from './settings.ts';
import { Supervised } from './supervised.ts';
import { type Inside, type OwnFolders, Toolchains } from './toolchains/index.ts';

/** A network cannot be lent to one process of a sandbox, so those that are granted it get a twin with the same files. So do those that may change what is held. */
type Where = `${'sandbox' | 'networked'}${'' | ' overwriting'}` | 'host';

/** A run's processes on this machine. Each place has one supervisor, which starts on first use. */
export class Machine {
  readonly #ctx: Context;
  readonly #settings: SandboxSettings;
  readonly #started = new Map<Where, Promise<Supervised>>();
  /** The inodes of the paths that each sandbox holds read-only. */
  readonly #guarded = new Map<Supervised, readonly number[]>();
  /** The identities of the paths that each sandbox holds for undo's sake. */
  readonly #holding = new Map<Supervised, readonly string[]>();
  #held: readonly string[] = [];
  #checkedAt: number | undefined;
  #scratch: string | undefined;
  #setup: Promise<{ own: OwnFolders; inside: Inside; toolchains: Toolchains; hardLinks: HardLinks }> | undefined;
  #breakingLinks: Promise<unknown> = Promise.resolve();
  #mirroring: Promise<unknown> = Promise.resolve();
  #stopped = false;

  constructor(ctx: Context, settings: SandboxSettings) {
    this.#ctx = ctx;
    this.#settings = settings;
  }

  async problem(): Promise<string | undefined> {
    const where = this.#where({});
    const isFirst = !this.#started.has(where);
    const start = async () => {
      await this.#supervisor(where);
      // Before the step begins, so that the copies are not taken for its work.
      if (where !== 'host' && isFirst && this.#ctx.bound(CurrentRun)) await this.#breakHardLinks(where);
    };
    return start().then(() => undefined, messageOf);
  }

  async spawn(options: SpawnOptions): Promise<RunnerProcess> {
    await this.#guardNewPaths();
    const where = this.#where(options);
    if (where !== 'host') await this.#breakHardLinks(where);
    const supervised = await this.#supervisor(where);
    const workspace = this.#ctx.place.workspace ?? '/';
    if (where !== 'host') await this.#mirrorCaches(supervised, options.argv);
    // Consent to one command on the host is not consent to a program of that name that a model has put in .venv.
    const isConsented = where === 'host' && this.#settings.mode !== 'none';
    const env = { ...(!isConsented && projectEnv(this.#ctx, workspace)), ...options.env };
    const started = supervised.spawn({ ...options, env }, options.cwd ?? workspace);
    if (isConsented) void started.exited.then(() => this.#afterHostCommand()).catch(() => {});
    return started;
  }

  /** A server may be in any place that has started. Only bubblewrap's plain sandbox has a loopback to itself. */
  async connect(port: number): Promise<Duplex> {
    const usual = this.#where({});
    let taken = false;
    for (const where of new Set([usual, ...this.#started.keys()])) {
      const supervised = await (where === usual ? this.#supervisor(where) : this.#started.get(where)?.catch(() => {}));
      const found = await supervised?.connect(port, where !== 'sandbox' || process.platform !== 'linux');
      if (typeof found === 'object') return found;
      // In any other place, a stranger is in nobody's way.
      if (found === 'stranger' && where === usual) taken = true;
    }
    if (!taken) throw new HeddleError('not_listening', `Nothing in this run listens on port ${port}.`);
    throw new HeddleError(
      'port_taken',
      `Something else already listens on port ${port}, and this run did not start it. Use another port.`,
    );
  }

  /** Gives what is read-only from now on. A sandbox that holds less is replaced, and one that holds more when it is idle. */
  async hold(paths: readonly string[]): Promise<readonly string[]> {
    const { workspace, extraDirs } = this.#ctx.place;
    await this.#running();
    this.#held = pathsToHold(paths, [workspace ?? [], extraDirs].flat());
    const wanted = this.#held.map(mountIdentityOf);
    for (const [supervised, held] of this.#holding) {
      const suffices = wanted.every((identity) => held.includes(identity));
      if (suffices && held.length === wanted.length) continue;
      if (await supervised.isBusy()) {
        if (suffices) continue;
        const message =
          'The sandbox was restarted, to protect a file that undo cannot keep. Its background jobs have ended.';
        this.#ctx.emit(warning(message));
        tellModel(this.#ctx, message);
      }
      await supervised.stop();
      this.#holding.delete(supervised);
    }
    return this.#held;
  }

  async isBusy(): Promise<boolean> {
    return (await Promise.all((await this.#running()).map((supervised) => supervised.isBusy()))).includes(true);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all((await this.#running()).map((supervised) => supervised.stop()));
    if (this.#scratch) removeScratch(this.#scratch);
  }

  async #afterHostCommand(): Promise<void> {
    (await this.#setup)?.toolchains.mirrorAgain();
  }

  /** One command at a time. Where that fails, the sandboxes are replaced by ones that hold the folder read-only. */
  #breakHardLinks(where: Where): Promise<void> {
    const done = this.#breakingLinks.then(async () => {
      const sandbox = await this.#supervisor(where);
      if (await (await this.#setup)?.hardLinks.break(sandbox, (await this.#scannedPaths())?.installed)) return;
      for (const supervised of this.#guarded.keys()) {
        if (await supervised.isBusy())
          tellModel(
            this.#ctx,
            'The sandbox was restarted, to protect a package cache. Its background jobs have ended.',
          );
        await supervised.stop();
      }
    });
    this.#breakingLinks = done.catch(() => {});
    return done;
  }

  async #mirrorCaches(supervised: Supervised, argv: readonly string[]): Promise<void> {
    const mirrors = (await this.#setup)?.toolchains.takeMirrors(argv) ?? [];
    if (mirrors.length > 0) {
      let complaint = '';
      const onOutput = (data: Buffer) => {
        complaint = oneLine(complaint + data, 200);
      };
      const { exited } = supervised.spawn({ argv: [process.execPath, MIRROR, JSON.stringify(mirrors)], onOutput }, '/');
      const warn = () => this.#ctx.emit(warning(`The sandbox sees only a part of your package caches: ${complaint}`));
      this.#mirroring = Promise.all([this.#mirroring, exited.then((code) => code === 1 && warn())]);
    }
    await this.#mirroring;
  }

  async #scannedPaths(): Promise<ScannedPaths | undefined> {
    return this.#ctx.bound(CurrentRun) && (await this.#ctx.require(runRecorder)).scannedPaths;
  }

  /** A running sandbox cannot be given another mount. If the user has made a `.git` since it started, it is replaced. */
  async #guardNewPaths(): Promise<void> {
    const step = this.#ctx.bound(CurrentRun)?.step;
    if (step === this.#checkedAt || this.#guarded.size === 0) return;
    this.#checkedAt = step;
    const inodes = inodesOf(
      (await this.#scannedPaths())?.protected ?? (await this.#ctx.require(Workspace)).findProtected(),
    );
    for (const [supervised, guarded] of this.#guarded) {
      if (inodes.every((inode) => guarded.includes(inode))) continue;
      if (await supervised.isBusy())
        this.#ctx.emit(
          warning(
            'The sandbox was restarted, to protect a new .git, heddle.toml or .mcp.json. Its background jobs have ended.',
          ),
        );
      await supervised.stop();
      this.#guarded.delete(supervised);
    }
  }

  #where({ network, unconfined, overwrite }: Reach): Where {
    if (unconfined || this.#settings.mode === 'none') return 'host';
    const where = network || (this.#settings.network && !this.#ctx.guards.noNetwork) ? 'networked' : 'sandbox';
    return overwrite ? `${where} overwriting` : where;
  }

  async #running(): Promise<Supervised[]> {
    return (await Promise.allSettled(this.#started.values())).flatMap((start) =>
      start.status === 'fulfilled' ? start.value : [],
    );
  }

  /** One that a command killed is replaced. One that could not start is not tried again. */
  #supervisor(where: Where): Promise<Supervised> {
    if (this.#stopped) return Promise.reject(new HeddleError('cancelled', 'The run has ended.'));
    const earlier = this.#started.get(where);
    const current =
      earlier?.then((supervised) => (supervised.alive ? supervised : this.#start(where))) ?? this.#start(where);
    this.#started.set(where, current);
    return current;
  }

  async #start(where: Where): Promise<Supervised> {
    const ctx = this.#ctx;
    if (where === 'host')
      return Supervised.start([], hostEnv(ctx.env, (await ctx.configuration()).secrets, this.#settings.env));
    const confiner = findConfiner(ctx);
    if ('problem' in confiner) throw new HeddleError('no_sandbox', confiner.problem);

    this.#setup ??= this.#setUp();
    const { own, inside, toolchains, hardLinks } = await this.#setup;
    const held = where.endsWith('overwriting') ? undefined : this.#held;
    const identities = held?.map(mountIdentityOf);
    const layout = holding(await layOut(ctx, own, toolchains), [...(held ?? []), ...hardLinks.unbroken]);
    const network = where.startsWith('networked');
    const linux = process.platform === 'linux';
    const env = sandboxEnv(ctx.env, { inside, toolchains, network, more: this.#settings.env });
    let complaint = '';
    for (const command of linux
      ? bubblewrapCommands(confiner.program, layout, network)
      : [[confiner.program, ...seatbeltArgs(layout, network)]]) {
      try {
        const supervised = await Supervised.start(command, env);
        this.#guarded.set(supervised, layout.inodes);
        if (identities) this.#holding.set(supervised, identities);
        return supervised;
      } catch (error) {
        complaint = oneLine(messageOf(error), 200).replace(/^bwrap: |\.$/g, '');
      }
    }
    throw new HeddleError(
      'no_sandbox',
      linux
        ? explainBubblewrap(complaint, confiner.program)
        : `sandbox-exec could not start (${complaint}). Use --sandbox container:NAME.`,
    );
  }

  /** What the run's sandboxes share. */
  async #setUp() {
    const ctx = this.#ctx;
    this.#scratch = makeScratchIn(scratchOf(ctx.home));
    const own = makeOwnFolders(ctx, this.#scratch);
    const inside = process.platform === 'linux' ? insideBubblewrap() : own;
    const folders = { untrusted: untrustedFolders(ctx), read: this.#settings.read };
    const toolchains = await Toolchains.find(ctx, own, inside, folders);
    return { own, inside, toolchains, hardLinks: new HardLinks(ctx, linkRecordOf(own.caches)) };
  }
}
