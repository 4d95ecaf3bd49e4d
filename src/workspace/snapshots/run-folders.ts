import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { type Context, tellModel } from '../../kernel/index.ts';
import { ancestorsOf, isInside } from '../../lib/paths.ts';
import { notice, warning } from '../../protocol/index.ts';
import { machineLocks } from '../../store/locks.ts';
import { rootsOf, Workspace } from '../workspace.ts';
import { TrackedFolder } from './record/tracked-folder.ts';
import { explainDamage, isDamage, setDamagedAside } from './store/maintenance.ts';
import { storePath } from './store/snapshot-store.ts';
/** The outermost folders that a run works in. Each is opened once, when it is first needed. */
export class RunFolders implements AsyncDisposable {
  readonly roots: readonly string[];
  readonly workspace: Workspace;
  readonly #ctx: Context;
  readonly #opened = new Map<string, Promise<TrackedFolder>>();

  private constructor(ctx: Context, workspace: Workspace) {
    const roots = [...new Set(rootsOf(ctx.place))];
    this.roots = roots.filter((root) => !roots.some((other) => other !== root && isInside(other, root))).sort();
    this.workspace = workspace;
    this.#ctx = ctx;
  }

  static async of(ctx: Context): Promise<RunFolders> {
    return new RunFolders(ctx, await ctx.require(Workspace));
  }

  /** Those that have snapshots. */
  get recordedRoots(): string[] {
    return this.roots.filter((root) => existsSync(storePath(this.#ctx.home, root)));
  }

  open(root: string): Promise<TrackedFolder> {
    const folder = this.#opened.get(root) ?? TrackedFolder.open(this.#ctx, root);
    this.#opened.set(root, folder);
    folder.catch(() => this.#opened.delete(root));
    return folder;
  }

  async opened(): Promise<TrackedFolder[]> {
    return (await Promise.all(Array.from(this.#opened.values(), (folder) => folder.catch(() => [])))).flat();
  }

  /** A damaged store holds nothing of this run, since its first step would have started a new one. */
  async recorded(): Promise<TrackedFolder[]> {
    const open = (root: string) => this.open(root).catch((error) => (isDamage(error) ? [] : Promise.reject(error)));
    return (await Promise.all(this.recordedRoots.map(open))).flat();
  }

  /** For a step. Damaged snapshots are set aside, so that the run can go on with new ones. */
  async useOrRenew<T>(root: string, use: (folder: TrackedFolder) => Promise<T>): Promise<T> {
    try {
      return await use(await this.open(root));
    } catch (error) {
      if (!isDamage(error)) throw error;
      await (await this.#opened.get(root)?.catch(() => undefined))?.[Symbol.asyncDispose]();
      this.#opened.delete(root);
      setDamagedAside(this.#ctx, root);
      return use(await this.open(root));
    }
  }

  /** For a person's command. A run that `isRunning` holds the lock during its steps, and settles its own changes. */
  async useSettled<T>(
    root: string,
    use: (folder: TrackedFolder) => T | Promise<T>,
    { isRunning = false } = {},
  ): Promise<T> {
    try {
      const folder = await this.open(root);
      using _lock = isRunning ? undefined : await lockFolders(this.#ctx, [root], this.#ctx.signal);
      // What is recorded can be used even if no more can be.
      if (!isRunning) await folder.settle().catch(() => {});
      return await use(folder);
    } catch (error) {
      throw explainDamage(error, this.#ctx, root);
    }
  }

  /** Tells the person and the model of what the folders have set aside since the last time, and of `more`. */
  async reportSetAside(ctx: Context, more: readonly string[] = []): Promise<void> {
    const paths = [...(await this.opened()).flatMap((folder) => folder.setAside.splice(0)), ...more];
    if (paths.length === 0) return;
    const names = paths.map(this.workspace.display).join(', ');
    const message = `A new .git, heddle.toml, .mcp.json or .claude/settings.json can make programs run, so it was set aside as ${names}. The user can look it over and rename it back.`;
    ctx.emit(warning(message));
    tellModel(ctx, message);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.reportSetAside(this.#ctx).catch(() => {});
    for (const folder of await this.opened()) await folder[Symbol.asyncDispose]();
  }
}

/**
 * Locks some folders for a step, so that runs take turns and each owns its changes. The folders above are locked too, but
 * shared: a run in a subfolder waits for one that works in the whole, and not for one beside it. All locks are taken in
 * the order of their paths, so that two runs never wait for each other.
 */
export async function lockFolders(ctx: Context, roots: readonly string[], signal: AbortSignal): Promise<Disposable> {
  const locks = await ctx.require(machineLocks);
  const held: Disposable[] = [];
  const release = () => held.forEach((lock) => void lock[Symbol.dispose]());
  try {
    for (const folder of [...new Set([...roots, ...roots.flatMap(ancestorsOf)])].sort()) {
      const shared = !roots.includes(folder);
      const onWait = () => ctx.emit(notice(`Waiting for another run to finish a step in ${folder}.`));
      held.push(await locks.acquire(basename(storePath(ctx.home, folder)), { signal, onWait, shared }));
    }
  } catch (error) {
    release();
    throw error;
  }
  return { [Symbol.dispose]: release };
}
