import { basename, dirname, join } from 'node:path';
import type { Context } from '../../../kernel/index.ts';
import { lstatIfPresent } from '../../../lib/file-system.ts';
import { removeTemporaries } from '../../../lib/write-file.ts';
import { warning } from '../../../protocol/index.ts';
import { Journal } from '../../../store/journal.ts';
import { gitFolderOf } from '../../git/gitdir-pointer.ts';
import { adoptRepository } from '../../git/new-repository.ts';
import { InCheckout, Workspace } from '../../workspace.ts';
import { isBehindLink, parentsOf } from '../relative-paths.ts';
import { copyBorrowed } from '../scan/git-blobs.ts';
import { type ScanOptions, Tree } from '../scan/tree.ts';
import { type SnapshotSettings, snapshotSettings } from '../settings.ts';
import type { AttributedChange, Author, Lingering, OpenStep } from '../store/records.ts';
import { SnapshotStore } from '../store/snapshot-store.ts';
import { type Change, isLarge, isLost } from '../store/version.ts';
import { attribute, madeByRuns } from './attribution.ts';
import { FolderRepositories } from './git-states.ts';
import { MidStepVersions } from './mid-step-versions.ts';
import { newlyArmed, newlyProtected, setAside } from './new-protected-paths.ts';
import { recoverGit, recoverHooks } from './recover-git.ts';

/** A run that never starts a command should not have much copied for it. */
const MAX_BYTES_AHEAD = 100_000_000;

/** Real paths in the workspace that others would have to walk it for. */
export interface ScannedPaths {
  readonly protected: readonly string[];
  /** Python environments, and the folders that a tool can make again. */
  readonly installed: readonly string[];
}

/** What a command can do to the repositories. */
interface GitAccess {
  readonly canChange: boolean;
  /** Then it could take a file and git's copy of it together, so nothing may be borrowed. */
  readonly canDestroy: boolean;
}

function without(lingering: Lingering | undefined, runId: string): Lingering | undefined {
  const earlier = lingering?.earlier && without(lingering.earlier, runId);
  return !lingering || lingering.runId === runId ? earlier : { ...lingering, earlier };
}

interface RecordOptions {
  readonly certain: boolean;
  /** Whether new protected paths are set aside. */
  readonly setsAside: boolean;
  /** Ends whatever could still write to a new repository, so that it can be checked. False if it cannot. */
  isolate?(path: string): Promise<boolean>;
  readonly thorough?: boolean;
  /** Which changes may be the author's. By default all are. */
  select?(change: Change, wasMissed: boolean): boolean;
}

/** Works out who changed what in one folder. Every method needs the folder's lock. */
export class TrackedFolder implements AsyncDisposable {
  readonly store: SnapshotStore;
  readonly repositories: FolderRepositories;
  /** Real paths that were set aside since this list was last emptied. */
  readonly setAside: string[] = [];
  readonly #tree: Tree;
  readonly #midStep: MidStepVersions;
  readonly #settings: SnapshotSettings;
  readonly #ctx: Context;
  readonly #openedAt = Date.now();
  /** The oversize paths that this run made. */
  readonly #built = new Set<string>();
  /** The large files that this run has kept. Each is kept once, so that a rebuild does not cost a copy. */
  readonly #keptWhole = new Set<string>();
  #mayBorrow = true;
  /** Whether the last command ran in the sandbox. Any other had the user's consent to whatever it does to git. */
  #wasConfined = true;
  #lastCommand: Author | undefined;

  private constructor(store: SnapshotStore, settings: SnapshotSettings, isHidden: Workspace['isHidden'], ctx: Context) {
    const onChange = (path: string) => this.#midStep.onEvent(path);
    this.store = store;
    this.repositories = new FolderRepositories(store, ctx);
    this.#midStep = new MidStepVersions(store, (path) => this.#tree.entries?.covers(path) ?? false);
    this.#tree = new Tree(store, settings, { isHidden, isCheckout: ctx.bound(InCheckout), onChange });
    this.#settings = settings;
    this.#ctx = ctx;
  }

  static async open(ctx: Context, root: string): Promise<TrackedFolder> {
    const settings = await ctx.settings(snapshotSettings);
    const { isHidden } = await ctx.require(Workspace);
    const gitFolder = gitFolderOf(root);
    const store = await SnapshotStore.open(ctx.home, root, settings.max_file_mb * 1e6);
    return new TrackedFolder(store, settings, (path) => path === gitFolder || isHidden(path), ctx);
  }

  /** As of the last scan. Undefined if that left any place out. */
  get scannedPaths(): ScannedPaths | undefined {
    const { entries, oversize } = this.#tree;
    if (!entries || oversize.size + this.#settings.exclude.length > 0) return undefined;
    const real = (paths: Iterable<string>) => Array.from(paths, (path) => join(this.store.root, path));
    return { protected: real(entries.protected), installed: real([...entries.uncovered, ...entries.environments]) };
  }

  /**
   * Accounts for the time since the last step. What changed then is nobody's, with two exceptions: a step that a crash
   * cut short, and a run whose processes were still going. Their changes are kept, as uncertain.
   */
  async settle({ thorough = false } = {}): Promise<void> {
    const { store } = this;
    const crashed = store.mark('step');
    const unfinished = [...Object.keys(crashed?.before ?? {}), ...(store.mark('writing') ?? [])];
    for (const path of new Map(unfinished.map((path) => [dirname(path), path])).values())
      if (!isBehindLink(store.root, path)) removeTemporaries(dirname(join(store.root, path)));
    if (unfinished.length > 0) store.setMark('writing', undefined);
    if ((crashed && !crashed.before) || store.mark('lingering')) recoverHooks(store.root, this.#ctx);
    if (crashed) await this.#close(crashed, { certain: false, setsAside: false });

    const lingering = store.mark('lingering');
    const cutShort = crashed ?? lingering;
    if (cutShort || !this.#lastCommand) await recoverGit(this, cutShort, this.#ctx);
    if (lingering) {
      const [run] = await (await this.#ctx.require(Journal)).list({ idPrefix: lingering.runId });
      const alive = run?.status === 'running';
      await this.#scanFor(lingering, { certain: false, setsAside: alive, thorough });
      if (!alive) store.setMark('lingering', lingering.earlier);
    } else if (thorough) await this.#findMissed();
  }

  /** Takes the first snapshot, or as much of it as there is time for. */
  async prepare(canDestroy: boolean, signal: AbortSignal): Promise<void> {
    await this.settle();
    await this.#refresh(canDestroy, { signal, maxCopiedBytes: MAX_BYTES_AHEAD });
  }

  /** Keeps what a step that touches only some paths could destroy. Gives those that cannot be kept. */
  async beginOn(paths: readonly string[], author: Author): Promise<string[]> {
    const { store } = this;
    await this.settle();
    store.prune(this.#settings.keep_days);
    const withParents = paths.filter(Boolean).flatMap((path) => [path, ...parentsOf(path)]);
    const large = paths.filter((path) => (store.lstat(path)?.size ?? 0) > store.maxBytes);
    const own = large.length > 0 ? madeByRuns(store, large, author.runId) : undefined;
    return store.db.transaction(() => {
      const before = Object.fromEntries(
        withParents.map((path) => [path, store.capture(path, { whole: own?.has(path) })]),
      );
      store.setMark('step', { ...author, before });
      return Object.keys(before).filter((path) => isLost(before[path] ?? null));
    });
  }

  /** Keeps what a command could destroy. Gives the paths that cannot be kept, and may hold someone's work. */
  async begin(author: Author, { canChange, canDestroy }: GitAccess, signal: AbortSignal): Promise<string[]> {
    const { store, repositories } = this;
    await this.settle();
    store.prune(this.#settings.keep_days);
    await this.#refresh(canDestroy, { signal });
    const atRisk = this.#atRisk(author);
    const git = canChange
      ? { states: repositories.keepStates(), namesGit: !canDestroy }
      : { heads: repositories.heads() };
    store.setMark('step', { ...author, ...git });
    this.#lastCommand = author;
    this.#wasConfined = !canDestroy;
    this.#midStep.follow(author);
    return atRisk;
  }

  /** Records what the step that is open has changed. */
  async end(isolate: RecordOptions['isolate']): Promise<AttributedChange[]> {
    const step = this.store.mark('step');
    return step ? this.#close(step, { certain: true, setsAside: true, isolate }) : [];
  }

  /** Records what `change` does to the repositories. What someone else did to them during the step stays theirs. */
  recordGit({ runId, step }: Author, change: () => void, { certain }: { readonly certain: boolean }): void {
    const { store, repositories } = this;
    const open = store.mark('step');
    if (open?.states) {
      change();
      return;
    }
    const moved = [...(open?.moved ?? []), ...repositories.filesMovedSince(open?.heads ?? {})];
    const states = repositories.keepStates();
    store.setMark('step', { ...open, runId, step, states, moved, heads: undefined });
    try {
      change();
    } finally {
      const changes = repositories.changesSince(states).map((each) => ({ ...each, certain, named: true }));
      store.db.transaction(() => {
        store.record({ runId, step }, changes);
        store.setMark('step', open && { ...open, moved, heads: repositories.heads() });
      });
    }
  }

  /** Says whether a run has processes that may go on changing files between steps. */
  linger(author: Author, busy: boolean): void {
    this.#midStep.follow(busy ? author : undefined);
    const marked = this.store.mark('lingering');
    const earlier = without(marked, author.runId);
    if (busy || marked) this.store.setMark('lingering', busy ? { ...author, earlier } : earlier);
  }

  /** Whether `leave` has anything to do for a run that has no processes left. */
  get mayHaveMissed(): boolean {
    return this.#lastCommand !== undefined && this.#tree.hasTrustedWatcher;
  }

  /** The run's processes have ended, so what changed since its last step is the last that can be theirs. */
  async leave(author: Author | undefined): Promise<void> {
    if (!author || this.store.mark('lingering')?.runId !== author.runId) await this.settle({ thorough: true });
    else await this.#scanFor(author, { certain: false, setsAside: true, thorough: true });
    if (author) this.linger(author, false);
  }

  /** Brings the tree up to date with changes that are accounted for, so that they are not also taken as a lingering run's. */
  async absorb(paths: readonly string[]): Promise<void> {
    const [lingering, known] = [this.store.mark('lingering'), new Set(paths)];
    if (lingering)
      await this.#record(lingering, { certain: false, setsAside: false, select: ({ path }) => !known.has(path) });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#midStep.follow(undefined);
    this.#tree[Symbol.dispose]();
    await this.store[Symbol.asyncDispose]();
  }

  /** Takes in what is nobody's change. Only then can the coverage grow, or a file would look as if a step had made it. */
  async #refresh(canDestroy: boolean, options: ScanOptions): Promise<void> {
    const [tree, { store, repositories }] = [this.#tree, this];
    if (canDestroy) this.#mayBorrow = false;
    const repository = repositories.at('');
    const [lender, head] = [store.mark('lender'), this.#mayBorrow ? repository?.head() : undefined];
    if (lender && lender !== head) {
      // Git keeps a blob for certain only while a commit that is in use has it.
      const released = head ? repository?.differences(lender, head) : undefined;
      if (!copyBorrowed(store, repository, released)) store.dropScan();
    }
    if (lender !== head) store.setMark('lender', head);
    const blobs = () => (head ? repository?.filesAt(head) : undefined);

    await tree.scan({ ...options, blobs });
    if (!tree.entries) return;
    const { coverage, entries } = tree;
    repositories.setFrom(entries.protected);
    const gained = await coverage.addRepositories(entries.uncovered, options.signal);
    for (const [folder, each] of entries.uncovered.size > 0 ? repositories.all() : [])
      gained.push(...coverage.addTracked(folder, each.tracked(), entries.uncovered));
    if (tree.takeIn(gained)) await tree.scan({ ...options, blobs });
  }

  /** A large file that runs made is kept after all, while there is room. Failing that, only its own run may lose it. */
  #atRisk({ runId }: Author): string[] {
    const [tree, { store }] = [this.#tree, this];
    if (tree.gaps.length === 0) return [];
    for (const path of this.#built) if (!tree.oversize.has(path)) this.#built.delete(path);
    const makers = madeByRuns(store, tree.gaps, runId);
    for (const path of makers.keys()) {
      const size = store.lstat(path)?.size ?? 0;
      const fits = store.contents.largeBytes + size <= this.#settings.max_total_mb * 1e6;
      if (!fits || this.#keptWhole.has(path) || !isLarge(tree.entries?.find(path)?.version ?? null)) continue;
      this.#keptWhole.add(path);
      tree.keepWhole(path);
    }
    return tree.gaps.filter((path) => (tree.oversize.has(path) ? !this.#built.has(path) : makers.get(path) !== runId));
  }

  /** Finds what the watcher missed: a write through a memory map, for one, brings no event. */
  async #findMissed(): Promise<void> {
    const select = (_: Change, wasMissed: boolean) => wasMissed;
    if (this.#lastCommand && this.mayHaveMissed)
      await this.#record(this.#lastCommand, { certain: false, setsAside: false, thorough: true, select });
  }

  async #close(step: OpenStep, how: RecordOptions): Promise<AttributedChange[]> {
    const { store } = this;
    const { before } = step;
    if (!before) {
      const changes = await this.#scanFor(step, how);
      store.db.withoutSync(() => store.setMark('step', undefined));
      return changes;
    }
    const changes = store.db.transaction(() => {
      const found = Object.entries(before).flatMap(([path, version]) => {
        const after = store.capture(path);
        return after === version ? [] : { path, before: version, after, certain: how.certain, named: true };
      });
      store.record(step, found);
      store.setMark('step', undefined);
      return found;
    });
    await this.absorb(Object.keys(before));
    return changes;
  }

  async #record(step: OpenStep, { certain, thorough, select }: RecordOptions): Promise<AttributedChange[]> {
    let recorded: AttributedChange[] = [];
    await this.#tree.scan({
      thorough,
      account: (changes, { wasMissed, versionAt }) => {
        const own = select ? changes.filter((change) => select(change, wasMissed(change))) : changes;
        recorded = attribute(own, step, { certain, versionAt }, this);
        return () => this.store.record(step, recorded);
      },
    });
    return recorded;
  }

  async #scanFor(step: OpenStep, how: RecordOptions): Promise<AttributedChange[]> {
    const { root } = this.store;
    const known = new Set(this.#tree.oversize);
    const changes = await this.#record(step, how);
    for (const path of [...this.#tree.oversize].filter((path) => !known.has(path))) {
      const real = join(root, path);
      if ((lstatIfPresent(real)?.birthtimeMs ?? 0) >= this.#openedAt) this.#built.add(path);
      const limits = 'snapshots.max_total_mb or max_files';
      this.#ctx.emit(warning(`${real} takes the workspace over ${limits}, so undo will not remove what is new there.`));
    }
    if (!how.setsAside) return changes;
    const added = this.#wasConfined ? newlyArmed(root, changes, this.#ctx) : [];
    for (const { path } of newlyProtected(root, changes))
      if (!(await this.#mayStay(path, step, how))) added.push(join(root, path));
    if (added.length === 0) return changes;
    for (const path of added) if (lstatIfPresent(path)) this.setAside.push(setAside(path));
    const all = [...changes, ...(await this.#record({ runId: step.runId, step: step.step }, how))];
    return all.filter(({ path }) => !added.includes(join(root, path)));
  }

  /** Whether a new protected path is a repository that runs nothing. Undo empties the folder's own, and deletes none. */
  async #mayStay(path: string, { runId, step }: Author, { isolate }: RecordOptions): Promise<boolean> {
    const real = join(this.store.root, path);
    if (basename(path) !== '.git') return false;
    if (this.#wasConfined && !((await isolate?.(real)) && adoptRepository(real, this.#ctx))) return false;
    const changes = path === '.git' ? this.repositories.changesSinceInit() : [];
    this.store.record(
      { runId, step },
      changes.map((change) => ({ ...change, certain: true })),
    );
    return true;
  }
}
