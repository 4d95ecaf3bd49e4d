import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HeddleError } from '../../../kernel/index.ts';
import { stampOf } from '../../../lib/file-system.ts';
import { formatCount } from '../../../lib/format.ts';
import { isRebuildable } from '../../../lib/rebuildable.ts';
import { isProtectedPath } from '../../workspace.ts';
import { childOf, isAmong, parentOf } from '../relative-paths.ts';
import type { SnapshotSettings } from '../settings.ts';
import { kindOf, type Version } from '../store/version.ts';
import type { Coverage } from './coverage.ts';
import type { TreeWatcher } from './watcher.ts';

export interface Entry {
  readonly path: string;
  readonly parent?: Entry;
  /** What `lstat` said when it was read. Empty if that cannot be relied on. */
  stamp: string;
  version: Version;
  /** The blob in git that has its content, if that was not copied. */
  blob?: string;
  children?: Map<string, Entry>;
  /** Of a folder that is not covered, only what `Coverage` names is followed. A repository's own files are not followed. */
  role?: 'folder' | 'uncovered' | 'git';
  /** Whether this process has listed the folder, by its own rules of what to leave out. */
  isListed?: boolean;
  /** What a file adds to the tree's size. */
  bytes?: number;
}

export interface Rules {
  readonly root: string;
  readonly settings: SnapshotSettings;
  readonly coverage: Coverage;
  readonly watcher: TreeWatcher;
  /** Paths that would take the tree over its limits. What is known in them is still followed, but nothing new is taken in. */
  readonly oversize: ReadonlySet<string>;
  isExcluded(path: string): boolean;
}

/** What a walk found to differ from the entries. */
export interface Differences {
  readonly stale: Map<Entry, Stats>;
  readonly gone: Entry[];
}

const ENTRIES_PER_TURN = 2000;

const roleOf = (version: Version) => (['folder', 'uncovered', 'git'] as const).find((role) => role === kindOf(version));

/** The entries of a tree in memory, and the walks that compare them with the disk. */
export class Entries {
  readonly top: Entry = { path: '', stamp: '', version: null, role: 'folder' };
  /** Paths whose content could not be kept. */
  readonly gaps = new Set<string>();
  /** The outermost folders that are not covered. */
  readonly uncovered = new Set<string>();
  /** The paths with protected names, less those in folders that tools make. */
  readonly protected = new Set<string>();
  /** The Python environments that are covered, for want of a usual name. */
  readonly environments = new Set<string>();
  files = 0;
  readonly #rules: Rules;
  /** All that a new checkout holds is tracked, whatever its name. */
  coversAll = false;
  #bytes = 0;
  /** A write through another link brings no event here. */
  readonly #linked = new Set<Entry>();
  #sawNewLink = false;

  /** The stored rows come in the order of their paths, so a folder is before what it holds. */
  constructor(rules: Rules, rows: readonly { path: string; stamp: string; version: string }[]) {
    this.#rules = rules;
    const folders = new Map([['', this.top]]);
    for (const { path, stamp, version } of rows) {
      const parent = folders.get(parentOf(path));
      const entry: Entry = { path, parent, stamp, version, role: roleOf(version) };
      if (parent) parent.children = (parent.children ?? new Map()).set(basename(path), entry);
      if (entry.role) folders.set(path, entry);
    }
  }

  find(path: string): Entry | undefined {
    return path ? path.split('/').reduce<Entry | undefined>((at, name) => at?.children?.get(name), this.top) : this.top;
  }

  /** Whether a file at this path is followed, or would be. */
  covers(path: string): boolean {
    const folder = this.find(parentOf(path));
    return !!folder?.children && this.#admits(folder, basename(path));
  }

  /** Walks the whole tree. With `watch`, every folder is watched and listed anew. */
  async compareAll(found: Differences, { watch, signal }: { watch: boolean; signal?: AbortSignal }): Promise<void> {
    await this.#walk([[this.top, lstatSync(this.#rules.root)]], found, watch, signal);
  }

  /** Walks only some paths, and what they hold. False if that cannot have been enough. */
  async compare(paths: ReadonlySet<string>, found: Differences, signal?: AbortSignal): Promise<boolean> {
    const folders: [Entry, Stats][] = [];
    this.#sawNewLink = false;
    for (const path of new Set([...paths, ...Array.from(this.#linked, (entry) => entry.path)])) {
      const above = parentOf(path);
      const folder = isAmong(above, paths) ? undefined : this.find(above);
      if (folder?.children) this.#guarded(folder, () => this.#visit(folder, basename(path), found, folders));
    }
    await this.#walk(folders, found, true, signal);
    return !this.#sawNewLink;
  }

  async #walk(pending: [Entry, Stats][], found: Differences, watch: boolean, signal?: AbortSignal): Promise<void> {
    for (let count = 0, next = pending.pop(); next; next = pending.pop()) {
      const [folder, stats] = next;
      if (watch) this.#rules.watcher.watch(folder.path, stats.dev);
      const isWatchedAnew = watch && this.#rules.watcher.isWorking;
      const mustList =
        isWatchedAnew || !folder.isListed || folder.role === 'uncovered' || folder.stamp !== stampOf(stats);
      this.gaps.delete(folder.path || '.');
      this.#guarded(folder, () => {
        folder.children ??= new Map();
        const listed = mustList ? readdirSync(this.#real(folder.path)) : [];
        for (const name of new Set([...folder.children.keys(), ...listed])) this.#visit(folder, name, found, pending);
        folder.isListed = true;
      });
      count += 1 + (folder.children?.size ?? 0);
      if (count < ENTRIES_PER_TURN) continue;
      count = 0;
      await nextTurn(undefined, { signal });
    }
  }

  /** A folder that cannot be read is a gap, unless nothing is lost with it. */
  #guarded(folder: Entry, work: () => void): void {
    try {
      work();
    } catch (error) {
      if (error instanceof HeddleError) throw error;
      folder.isListed = false;
      if (folder.role !== 'uncovered') this.gaps.add(folder.path || '.');
    }
  }

  #real(path: string): string {
    return `${this.#rules.root}/${path}`;
  }

  #admits(folder: Entry, name: string): boolean {
    const { coverage, oversize, isExcluded } = this.#rules;
    const path = childOf(folder.path, name);
    if (folder.children?.has(name)) return !!folder.isListed || !isExcluded(path);
    return (folder.role !== 'uncovered' || coverage.has(path)) && !isAmong(path, oversize) && !isExcluded(path);
  }

  #isInRebuildable(folder: Entry | undefined): boolean {
    if (!folder) return false;
    if (folder.role === 'uncovered' || this.#rules.coverage.isRepository(folder.path)) return true;
    return this.#isInRebuildable(folder.parent);
  }

  #roleOfFolder(folder: Entry, { path, role }: Entry, name: string): Entry['role'] {
    if (this.#rules.coverage.isRepository(path)) return 'folder';
    // One that is covered stays so, or adding a Cargo.toml would look like deleting the folder beside it.
    if (role) return role;
    // The sandbox does not protect a repository in a folder that tools clear out, so that one is kept whole.
    if (name.toLowerCase() === '.git' && !this.#isInRebuildable(folder)) return 'git';
    return folder.role === 'uncovered' || (!this.coversAll && isRebuildable(this.#real(path))) ? 'uncovered' : 'folder';
  }

  #visit(folder: Entry, name: string, found: Differences, pending: [Entry, Stats][]): void {
    const known = folder.children?.get(name);
    const path = known?.path ?? childOf(folder.path, name);
    const isAdmitted = this.#admits(folder, name);
    const stats = isAdmitted ? lstatSync(this.#real(path), { throwIfNoEntry: false }) : undefined;
    const entry = known ?? { path, parent: folder, stamp: '', version: null };
    if (!stats) {
      // A name that is not valid Unicode is listed, but cannot be reached.
      const mayBeUnreachable = isAdmitted && name.includes('\uFFFD') && !entry.version;
      if (mayBeUnreachable && readdirSync(this.#real(folder.path)).includes(name)) {
        folder.children?.set(name, entry);
        this.gaps.add(path);
      } else if (folder.children?.delete(name)) this.#forget(entry, found);
      return;
    }
    if (!known) folder.children?.set(name, entry);
    const isProtected = isProtectedPath(path) && !this.#isInRebuildable(folder);
    if (isProtected) this.protected.add(path);
    if (name === 'pyvenv.cfg') this.environments.add(folder.path);
    const pointsToGit = isProtected && name.toLowerCase() === '.git' ? 'git' : undefined;
    const role = stats.isDirectory() ? this.#roleOfFolder(folder, entry, name) : pointsToGit;
    if (entry.stamp !== stampOf(stats) || entry.role !== role) found.stale.set(entry, stats);
    if (entry.role && entry.role !== role) this.#leave(entry, found, { keepChildren: role === 'folder' });
    entry.role = role;
    this.#count(entry, stats.isDirectory() || isAmong(path, this.#rules.oversize) ? undefined : stats.size);

    if (role === 'uncovered' && folder.role !== 'uncovered') this.uncovered.add(path);
    const isEntered =
      role === 'folder' || (role === 'uncovered' && (entry.children?.size || this.#rules.coverage.has(path)));
    if (isEntered) pending.push([entry, stats]);
    if (stats.isDirectory() || stats.nlink === 1) this.#linked.delete(entry);
    else if (!this.#linked.has(entry)) {
      this.#linked.add(entry);
      this.#sawNewLink = true;
    }
  }

  #count(entry: Entry, size: number | undefined): void {
    const { max_files, max_total_mb, max_file_mb } = this.#rules.settings;
    const bytes = size && size > max_file_mb * 1e6 ? 0 : size;
    this.files += Number(bytes !== undefined) - Number(entry.bytes !== undefined);
    this.#bytes += (bytes ?? 0) - (entry.bytes ?? 0);
    entry.bytes = bytes;
    if (bytes === undefined) return;
    if (this.files > max_files)
      throw new HeddleError('too_large', `it has over ${formatCount(max_files)} files (snapshots.max_files)`);
    if (this.#bytes > max_total_mb * 1e6)
      throw new HeddleError('too_large', `its files add up to over ${max_total_mb} MB (snapshots.max_total_mb)`);
  }

  /** An entry is no longer the folder that it was. */
  #leave(entry: Entry, found: Differences, { keepChildren = false } = {}): void {
    this.uncovered.delete(entry.path);
    this.environments.delete(entry.path);
    entry.isListed = false;
    if (keepChildren) return;
    for (const child of entry.children?.values() ?? []) this.#forget(child, found);
    entry.children = undefined;
    this.#rules.watcher.unwatch(entry.path);
  }

  #forget(entry: Entry, found: Differences): void {
    if (entry.role) this.#leave(entry, found);
    this.#count(entry, undefined);
    this.#linked.delete(entry);
    this.gaps.delete(entry.path);
    this.protected.delete(entry.path);
    found.stale.delete(entry);
    found.gone.push(entry);
  }
}
