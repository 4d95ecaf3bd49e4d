import { existsSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HeddleError } from '../../kernel/index.ts';
import { identityOf, lstatIfPresent, settledStampOf, stampOf } from '../../lib/file-system.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import { isBlobOf } from './borrowed.ts';
import { Coverage } from './coverage.ts';
import { dataFilesOf, isDatabase, lookTogether, mainFileOf } from './database.ts';
import { type Differences, Entries, type Entry, type Rules } from './entries.ts';
import { findOversize } from './oversize.ts';
import { isAmong, parentsOf } from './paths.ts';
import type { SnapshotSettings } from './settings.ts';
import type { Vault } from './vault.ts';
import { type Change, isLost, type Version, versionOf } from './version.ts';
import { Watcher } from './watcher.ts';

export interface Scanning {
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
  isUnheard(change: Change): boolean;
  versionAt(path: string): Version;
}

const BATCH_BYTES = 4_000_000;
const MANY_FILES = 200;
/** A tree this small is scanned in a few milliseconds, and a scan also finds what brings no event. */
const FEW_FILES = 1000;

/**
 * A folder as it was at the last scan. A scan looks only where the watcher has heard of a change, and walks the whole
 * tree when there is no watcher, or events may have been lost. Only what `lstat` shows to have changed is read again.
 */
export class Tree implements Disposable {
  readonly oversize = new Set<string>();
  readonly coverage: Coverage;
  /** Whether a scan has taken the watcher's word since the last one that looked at every file. */
  hasTrustedWatcher = false;
  readonly #vault: Vault;
  readonly #rules: Rules;
  readonly #isCheckout: boolean;
  /** Paths to look at although no event has come. */
  readonly #due = new Set<string>();
  #entries: Entries | undefined;
  #generation: number | undefined;
  #wasCutShort = false;

  constructor(
    vault: Vault,
    settings: SnapshotSettings,
    options: { isHidden(realPath: string): boolean; isCheckout?: boolean; onChange(path: string): void },
  ) {
    const { root } = vault;
    const excluded = new Set(settings.exclude.map((pattern) => pattern.replace(/^\.\/|\/$/g, '')));
    const isExcluded = (path: string) =>
      (excluded.size > 0 && (excluded.has(basename(path)) || excluded.has(path))) ||
      options.isHidden(`${root}/${path}`);
    const watcher = new Watcher(root, options.onChange);
    this.#vault = vault;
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
    const [entry, stats] = [this.#entries?.find(path), lstatIfPresent(`${this.#vault.root}/${path}`)];
    if (!entry || !stats) return;
    const version = this.#vault.look(path, { stats, whole: true });
    if (stampOf(lstatIfPresent(`${this.#vault.root}/${path}`)) !== stampOf(stats)) return;
    Object.assign(entry, { version, stamp: stampOf(stats) });
    this.#entries?.gaps.delete(path);
    this.#vault.db.transaction(() => this.#store([], [entry]));
  }

  /** Brings the stored tree up to date, and gives what had changed. */
  async scan(scanning: Scanning = {}): Promise<Change[]> {
    const { root } = this.#vault;
    for (const path of this.oversize) if (!existsSync(`${root}/${path}`)) this.oversize.delete(path);
    try {
      return await this.#scan(scanning);
    } catch (error) {
      if (!(error instanceof HeddleError && error.code === 'too_large') || scanning.maxCopiedBytes) throw error;
      // The count may have taken in a moved folder before it let go of the old one.
      // A checkout's changes are all that anyone gets of its run, so none may be left out.
      if (this.#isCheckout) return this.#scan(scanning);
      const isLeftOut = (path: string, isFolder: boolean) =>
        this.oversize.has(path) ||
        (isFolder && (basename(path).toLowerCase() === '.git' || isRebuildable(`${root}/${path}`))) ||
        this.#rules.isExcluded(path);
      const found = findOversize(root, this.#rules.settings, isLeftOut);
      for (const path of found) this.oversize.add(path);
      return this.#scan(scanning).catch((again: unknown) => {
        for (const path of found) this.oversize.delete(path);
        throw again;
      });
    }
  }

  [Symbol.dispose](): void {
    this.#rules.watcher[Symbol.dispose]();
  }

  async #scan(scanning: Scanning): Promise<Change[]> {
    const { db } = this.#vault;
    const { watcher } = this.#rules;
    const { signal, thorough, account } = scanning;
    const generation = this.#vault.mark<number>('generation');
    const known = generation === this.#generation ? this.#entries : undefined;
    const entries =
      known ?? new Entries(this.#rules, db.query('SELECT path, stamp, version FROM entries ORDER BY path'));
    entries.coversAll = this.#isCheckout && generation === undefined;
    // If this scan fails, what is in memory is ahead of what is stored.
    this.#entries = undefined;

    const taken = await watcher.take();
    const heard = known && taken && new Set([...taken, ...this.#due]);
    this.#due.clear();
    const now = Date.now();
    const found: Differences = { stale: new Map(), gone: [] };
    const isEnough = heard && (await entries.compare(heard, found, signal)) && !thorough && entries.files > FEW_FILES;
    if (!isEnough) await entries.compareAll(found, { watch: !heard, signal });
    this.hasTrustedWatcher = !!isEnough;

    const { read, changes } = await this.#read(entries, found, now, scanning);
    const since = heard && (await watcher.peek());
    const isUnheard = ({ path }: Change) => !!heard && !!since && !isAmong(path, heard) && !isAmong(path, since);
    const alongside = account?.(changes, { isUnheard, versionAt: (path) => entries.find(path)?.version ?? null });
    const store = () =>
      db.transaction(() => {
        this.#store(found.gone, read);
        alongside?.();
      });
    if (changes.length > 0) store();
    else db.withoutSync(store);
    this.#wasCutShort = read.length < found.stale.size;
    if (!this.#wasCutShort) this.#entries = entries;
    return changes;
  }

  #store(gone: readonly Entry[], read: readonly Entry[]): void {
    const { db } = this.#vault;
    for (const { path } of gone) db.query('DELETE FROM entries WHERE path = ?', path);
    for (const { path, stamp, version, blob = null } of read) {
      if (version) db.query('INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)', path, stamp, version, blob);
      else db.query('DELETE FROM entries WHERE path = ?', path);
    }
    if (gone.length + read.length > 0) this.#vault.setMark('generation', Math.random());
    this.#generation = this.#vault.mark('generation');
  }

  async #read(entries: Entries, { stale, gone }: Differences, now: number, scanning: Scanning) {
    const { db } = this.#vault;
    const { signal, maxCopiedBytes = Number.POSITIVE_INFINITY } = scanning;
    const blobs = stale.size > MANY_FILES || this.#wasCutShort ? scanning.blobs?.() : undefined;
    const changes: Change[] = gone.map(({ path, version }) => ({ path, before: version, after: null }));
    const together = db.withoutSync(() => db.transaction(() => this.#readDatabases(entries, stale)));
    const [pending, read] = [[...stale], [] as Entry[]];
    for (let copied = 0; read.length < pending.length; ) {
      if (read.length > 0) await nextTurn();
      if (scanning.maxCopiedBytes && (signal?.aborted || copied > maxCopiedBytes)) break;
      signal?.throwIfAborted();
      const readBatch = () => {
        for (let bytes = 0; bytes < BATCH_BYTES && read.length < pending.length; ) {
          const [entry, stats] = pending[read.length] as [Entry, Stats];
          entry.blob = undefined;
          const after = together.has(entry.path)
            ? (together.get(entry.path) ?? null)
            : this.#look(entry, stats, blobs?.get(entry.path));
          changes.push({ path: entry.path, before: entry.version, after });
          Object.assign(entry, { version: after, stamp: isLost(after) ? '' : settledStampOf(stats, now) });
          if (isLost(after)) entries.gaps.add(entry.path);
          else if (!entry.role) entries.gaps.delete(entry.path);
          read.push(entry);
          bytes += stats.size + 4096;
          if (!entry.blob && !isLost(after)) copied += stats.size;
        }
      };
      db.withoutSync(() => db.transaction(readBatch));
    }
    return { read, changes: changes.filter(({ before, after }) => before !== after) };
  }

  #look(entry: Entry, stats: Stats, blob: string | undefined): Version {
    if (entry.role === 'git') return versionOf('git', 0, String(stats.ino));
    if (entry.role === 'uncovered') return versionOf('uncovered', 0, identityOf(stats));
    const isStoredElsewhere = (bytes: Buffer) => {
      if (blob && isBlobOf(blob, bytes)) entry.blob = blob;
      return entry.blob !== undefined;
    };
    return this.#vault.look(entry.path, { stats, isStoredElsewhere });
  }

  /** The files of each changed database that has side files, which all count as stale then. */
  #readDatabases(entries: Entries, stale: Differences['stale']): Map<string, Version> {
    const { root } = this.#vault;
    const hasSideFile = ({ path, parent }: Entry) =>
      ['-wal', '-journal'].some((suffix) => parent?.children?.has(basename(mainFileOf(path)) + suffix));
    const databases = new Set([...stale.keys()].filter(hasSideFile).map(({ path }) => mainFileOf(path)));
    const versions = new Map<string, Version>();
    for (const database of [...databases].filter((path) => isDatabase(root, path))) {
      for (const path of dataFilesOf(database)) {
        const [entry, stats] = [entries.find(path), lstatIfPresent(`${root}/${path}`)];
        // One that is kept although it is large has not changed.
        if (entry && stats && entry.stamp !== stampOf(stats)) stale.set(entry, stats);
      }
      for (const [path, version] of lookTogether(this.#vault, database)) versions.set(path, version);
    }
    return versions;
  }
}
