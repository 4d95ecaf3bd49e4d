import { existsSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HeddleError } from '../../../kernel/index.ts';
import { identityOf, settledStampOf, stampOf } from '../../../lib/file-system.ts';
import { isRebuildable } from '../../../lib/rebuildable.ts';
import { isAmong, parentsOf } from '../relative-paths.ts';
import type { SnapshotSettings } from '../settings.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { type Change, isLost, type Version, versionOf } from '../store/version.ts';
import { Coverage } from './coverage.ts';
import { type Differences, Entries, type Entry, type Rules } from './entries.ts';
import { isBlobOf } from './git-blobs.ts';
import { findOversize } from './oversize.ts';
import { captureDatabase, dataFilesOf, isDatabase, mainFileOf } from './sqlite-files.ts';
import { TreeWatcher } from './watcher.ts';

export interface ScanOptions {
  readonly signal?: AbortSignal;
  /** Looks at every file, whatever the watcher says. */
  readonly thorough?: boolean;
  /** Git's blob for each committed file. It is asked for only when there is much to read. */
  blobs?(): ReadonlyMap<string, string> | undefined;
  /** The scan keeps what it has read, and stops, when it has copied this much or is aborted. */
  readonly maxCopiedBytes?: number;
  /** Gives what to store in the scan's own transaction, so that no change can be lost between. */
  account?(changes: readonly Change[], scan: Scan): () => void;
}

interface Scan {
  /** Whether the watcher should have told of a change, and did not. */
  wasMissed(change: Change): boolean;
  versionAt(path: string): Version;
}

const BATCH_BYTES = 4_000_000;
const MANY_FILES = 200;
/** A tree this small is scanned in a few milliseconds, and a scan also finds what brings no event. */
const FEW_FILES = 1000;

/**
 * A folder as it was at the last scan. A scan looks only where the watcher has reported a change, and walks the whole
 * tree when there is no watcher, or events may have been lost. Only what `lstat` shows to have changed is read again.
 */
export class Tree implements Disposable {
  readonly oversize = new Set<string>();
  readonly coverage: Coverage;
  /** Whether a scan has taken the watcher's word since the last one that looked at every file. */
  hasTrustedWatcher = false;
  readonly #store: SnapshotStore;
  readonly #rules: Rules;
  readonly #isCheckout: boolean;
  /** Paths to look at although no event has come. */
  readonly #due = new Set<string>();
  #entries: Entries | undefined;
  #generation: number | undefined;
  #wasCutShort = false;

  constructor(
    store: SnapshotStore,
    settings: SnapshotSettings,
    options: { isHidden(realPath: string): boolean; isCheckout?: boolean; onChange(path: string): void },
  ) {
    const { root } = store;
    const excluded = new Set(settings.exclude.map((pattern) => pattern.replace(/^\.\/|\/$/g, '')));
    const isExcluded = (path: string) =>
      (excluded.size > 0 && (excluded.has(basename(path)) || excluded.has(path))) ||
      options.isHidden(`${root}/${path}`);
    const watcher = new TreeWatcher(root, options.onChange);
    this.#store = store;
    this.#isCheckout = options.isCheckout ?? false;
    this.coverage = new Coverage(root);
    this.#rules = { root, settings, coverage: this.coverage, watcher, oversize: this.oversize, isExcluded };
  }

  /** As of the last scan. */
  get entries(): Entries | undefined {
    return this.#entries;
  }

  get gaps(): string[] {
    return [...(this.#entries?.gaps ?? []), ...this.oversize];
  }

  /** Has the next scan take in some paths that `coverage` has gained. False if they are followed already. */
  takeIn(paths: readonly string[]): boolean {
    const missing = paths.filter(
      (path) => !this.#entries?.find(path)?.version || this.#entries.find(path)?.role === 'uncovered',
    );
    for (const path of missing)
      this.#due.add([path, ...parentsOf(path)].findLast((above) => this.#entries?.uncovered.has(above)) ?? path);
    return missing.length > 0;
  }

  /** Keeps a file that is over the limit on size, so that it is no longer a gap. */
  keepWhole(path: string): void {
    const [entry, stats] = [this.#entries?.find(path), this.#store.lstat(path)];
    if (!entry || !stats) return;
    const version = this.#store.capture(path, { stats, whole: true });
    if (stampOf(this.#store.lstat(path)) !== stampOf(stats)) return;
    Object.assign(entry, { version, stamp: stampOf(stats) });
    this.#entries?.gaps.delete(path);
    this.#store.db.transaction(() => this.#save([], [entry]));
  }

  /** Brings the stored tree up to date. */
  async scan(options: ScanOptions): Promise<void> {
    const { root } = this.#store;
    for (const path of this.oversize) if (!existsSync(`${root}/${path}`)) this.oversize.delete(path);
    try {
      return await this.#scan(options);
    } catch (error) {
      if (!(error instanceof HeddleError && error.code === 'too_large') || options.maxCopiedBytes) throw error;
      // The count may have taken in a moved folder before it let go of the old one.
      // A checkout's changes are all that anyone gets of its run, so none may be left out.
      if (this.#isCheckout) return this.#scan(options);
      const isLeftOut = (path: string, isFolder: boolean) =>
        this.oversize.has(path) ||
        (isFolder && (basename(path).toLowerCase() === '.git' || isRebuildable(`${root}/${path}`))) ||
        this.#rules.isExcluded(path);
      const found = findOversize(root, this.#rules.settings, isLeftOut);
      for (const path of found) this.oversize.add(path);
      return this.#scan(options).catch((again: unknown) => {
        for (const path of found) this.oversize.delete(path);
        throw again;
      });
    }
  }

  [Symbol.dispose](): void {
    this.#rules.watcher[Symbol.dispose]();
  }

  async #scan(options: ScanOptions): Promise<void> {
    const { db } = this.#store;
    const { watcher } = this.#rules;
    const { signal, thorough, account } = options;
    const generation = this.#store.mark('generation');
    const known = generation === this.#generation ? this.#entries : undefined;
    const entries =
      known ?? new Entries(this.#rules, db.query('SELECT path, stamp, version FROM entries ORDER BY path'));
    entries.coversAll = this.#isCheckout && generation === undefined;
    // If this scan fails, what is in memory is ahead of what is stored.
    this.#entries = undefined;

    const taken = await watcher.take();
    const reported = known && taken && new Set([...taken, ...this.#due]);
    this.#due.clear();
    const now = Date.now();
    const found: Differences = { stale: new Map(), gone: [] };
    const isEnough =
      reported && (await entries.compare(reported, found, signal)) && !thorough && entries.files > FEW_FILES;
    if (!isEnough) await entries.compareAll(found, { watch: !reported, signal });
    this.hasTrustedWatcher = !!isEnough;

    const { read, changes } = await this.#read(entries, found, now, options);
    const since = reported && (await watcher.peek());
    const wasMissed = ({ path }: Change) => !!reported && !!since && !isAmong(path, reported) && !isAmong(path, since);
    const alongside = account?.(changes, { wasMissed, versionAt: (path) => entries.find(path)?.version ?? null });
    const save = () =>
      db.transaction(() => {
        this.#save(found.gone, read);
        alongside?.();
      });
    if (changes.length > 0) save();
    else db.withoutSync(save);
    this.#wasCutShort = read.length < found.stale.size;
    if (!this.#wasCutShort) this.#entries = entries;
  }

  #save(gone: readonly Entry[], read: readonly Entry[]): void {
    const { db } = this.#store;
    for (const { path } of gone) db.query('DELETE FROM entries WHERE path = ?', path);
    for (const { path, stamp, version, blob = null } of read) {
      if (version) db.query('INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)', path, stamp, version, blob);
      else db.query('DELETE FROM entries WHERE path = ?', path);
    }
    if (gone.length + read.length > 0) this.#store.setMark('generation', Math.random());
    this.#generation = this.#store.mark('generation');
  }

  async #read(entries: Entries, { stale, gone }: Differences, now: number, options: ScanOptions) {
    const { signal, maxCopiedBytes = Number.POSITIVE_INFINITY } = options;
    const blobs = stale.size > MANY_FILES || this.#wasCutShort ? options.blobs?.() : undefined;
    const changes: Change[] = gone.map(({ path, version }) => ({ path, before: version, after: null }));
    const together = this.#store.batch(() => this.#readDatabases(entries, stale));
    const [pending, read] = [[...stale], [] as Entry[]];
    for (let copied = 0; read.length < pending.length; ) {
      if (read.length > 0) await nextTurn();
      if (options.maxCopiedBytes && (signal?.aborted || copied > maxCopiedBytes)) break;
      signal?.throwIfAborted();
      const readBatch = () => {
        for (let bytes = 0; bytes < BATCH_BYTES && read.length < pending.length; ) {
          const [entry, stats] = pending[read.length] as [Entry, Stats];
          entry.blob = undefined;
          const after = together.has(entry.path)
            ? (together.get(entry.path) ?? null)
            : this.#capture(entry, stats, blobs?.get(entry.path));
          changes.push({ path: entry.path, before: entry.version, after });
          Object.assign(entry, { version: after, stamp: isLost(after) ? '' : settledStampOf(stats, now) });
          if (isLost(after)) entries.gaps.add(entry.path);
          else if (!entry.role) entries.gaps.delete(entry.path);
          read.push(entry);
          bytes += stats.size + 4096;
          if (!entry.blob && !isLost(after)) copied += stats.size;
        }
      };
      this.#store.batch(readBatch);
    }
    return { read, changes: changes.filter(({ before, after }) => before !== after) };
  }

  #capture(entry: Entry, stats: Stats, blob: string | undefined): Version {
    if (entry.role === 'git') return versionOf('git', 0, String(stats.ino));
    if (entry.role === 'uncovered') return versionOf('uncovered', 0, identityOf(stats));
    const isStoredElsewhere = (bytes: Buffer) => {
      if (blob && isBlobOf(blob, bytes)) entry.blob = blob;
      return entry.blob !== undefined;
    };
    return this.#store.capture(entry.path, { stats, isStoredElsewhere });
  }

  /** The files of each changed database that has side files, which all count as stale then. */
  #readDatabases(entries: Entries, stale: Differences['stale']): Map<string, Version> {
    const { root } = this.#store;
    const hasSideFile = ({ path, parent }: Entry) =>
      ['-wal', '-journal'].some((suffix) => parent?.children?.has(basename(mainFileOf(path)) + suffix));
    const databases = new Set([...stale.keys()].filter(hasSideFile).map(({ path }) => mainFileOf(path)));
    const versions = new Map<string, Version>();
    for (const database of [...databases].filter((path) => isDatabase(root, path))) {
      for (const path of dataFilesOf(database)) {
        const [entry, stats] = [entries.find(path), this.#store.lstat(path)];
        // One that is kept although it is large has not changed.
        if (entry && stats && entry.stamp !== stampOf(stats)) stale.set(entry, stats);
      }
      for (const [path, version] of captureDatabase(this.#store, database)) versions.set(path, version);
    }
    return versions;
  }
}
