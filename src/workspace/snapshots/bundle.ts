// Moves a queued run's changes between a checkout's snapshots and the shared store.

import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { HeddleError } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { formatBytes } from '../../lib/format.ts';
import type { BundledChange, SnapshotBundle } from '../../store/queue.ts';
import { byPath, isBehindLink, relativeTo } from './relative-paths.ts';
import { digestOf } from './store/contents.ts';
import type { StoredChange } from './store/records.ts';
import { SnapshotStore, storePath } from './store/snapshot-store.ts';
import { hasContent, isFolder, isPlain, partsOf, type Version, versionOf } from './store/version.ts';

/** The step of the files that a run began with. */
export const INITIAL_STEP = -1;

/** Of every version of every file that one run has changed. */
const MAX_BYTES = 100_000_000;

/** A folder's files, as the changes that would make them from nothing. */
export function pack(folder: string): SnapshotBundle {
  const contents = new Map<string, Buffer>();
  const entries = lstatIfPresent(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const changes = entries.map((entry): BundledChange => {
    const real = join(entry.parentPath, entry.name);
    const bytes = entry.isDirectory() ? undefined : readFileSync(real);
    const digest = bytes ? digestOf(bytes) : '';
    if (bytes) contents.set(digest, bytes);
    const after = versionOf(bytes ? 'file' : 'folder', statSync(real).mode, digest);
    return { step: INITIAL_STEP, path: relativeTo(folder, real), before: null, after, certain: true };
  });
  return { changes, contents };
}

const damaged = (path: string) =>
  new HeddleError('store_failed', `The stored change to ${JSON.stringify(path)} is damaged, so it was not made.`);

function create(root: string, path: string, version: Version, { contents }: SnapshotBundle): void {
  const { kind, mode, content } = partsOf(version);
  const [real, bytes] = [join(root, path), contents.get(content)];
  if (isBehindLink(root, path)) throw damaged(path);
  mkdirSync(kind === 'folder' ? real : dirname(real), { recursive: true });
  if (kind === 'folder') return;
  if (!bytes) throw damaged(path);
  if (kind === 'link') symlinkSync(bytes, real);
  else {
    writeFileSync(real, bytes, { flag: 'wx' });
    chmodSync(real, mode & 0o777);
  }
}

/** Brings each path to its last version. Another machine wrote them, so none may lead out of `root` or into a `.git`. */
export function unpack(bundle: SnapshotBundle, root: string): void {
  const last = new Map(bundle.changes.toSorted(byPath).map(({ path, after }) => [path, after]));
  const stray = [...last.keys()].find((path) => path.split('/').some((part) => /^(\.{0,2}|\.git)$/i.test(part)));
  if (stray !== undefined) throw damaged(stray);
  for (const [path, version] of last) {
    const there = isBehindLink(root, path) ? undefined : lstatIfPresent(join(root, path));
    if (there && !(there.isDirectory() && isFolder(version))) rmSync(join(root, path), { recursive: true });
  }
  for (const [path, version] of last) if (version) create(root, path, version, bundle);
  for (const [path, version] of [...last].reverse())
    if (isFolder(version)) chmodSync(join(root, path), partsOf(version).mode & 0o777);
}

function tooLarge(paths: readonly string[]): HeddleError {
  const limits = `A queued run may store ${formatBytes(MAX_BYTES)} in all, and no file over snapshots.max_file_mb`;
  const problem = `The changes to ${oneLine(paths.join(', '), 500)} could not be stored`;
  return new HeddleError('too_large', `${problem}. ${limits}. Have git ignore what the run builds.`);
}

/** Gives those of some paths that git ignores. */
type FindIgnored = (paths: string[]) => Promise<ReadonlySet<string>>;

/** Reads a run's changes from the snapshots of its checkout, as they are made. */
export class Bundler implements AsyncDisposable {
  readonly #runId: string;
  readonly #root: string;
  readonly #home: string;
  readonly #findIgnored: FindIgnored;
  readonly #storedPaths = new Set<string>();
  /** The size of each content that is stored, by its digest. */
  readonly #storedSizes = new Map<string, number>();
  #store: SnapshotStore | undefined;
  #seenId = 0;
  /** The changes to files that git ignores. They are stored if it ever stops ignoring them. */
  #held: readonly StoredChange[] = [];

  constructor(runId: string, root: string, home: string, findIgnored: FindIgnored) {
    this.#runId = runId;
    this.#root = root;
    this.#home = home;
    this.#findIgnored = findIgnored;
  }

  /** Makes the run's earlier changes in a new checkout. They go into its snapshots too, where verification reads them. */
  async restore(bundle: SnapshotBundle): Promise<void> {
    unpack(bundle, this.#root);
    this.#noteStored(bundle);
    const own = bundle.changes.filter(({ step }) => step !== INITIAL_STEP);
    if (own.length === 0) return;
    const store = await this.#open();
    store.db.transaction(() => {
      for (const [digest, bytes] of bundle.contents) store.contents.keep(bytes, digest);
      for (const change of own) store.record({ runId: this.#runId, step: change.step }, [change]);
    });
    this.#seenId = store.changesOf(this.#runId).at(-1)?.id ?? 0;
  }

  /**
   * Gives `write` what the run has changed since the last flush that succeeded. Throws `too_large` if that is past the
   * limit, or if the `last` flush finds changes that were never recorded. `salvage` leaves such changes out.
   */
  async flush(write: (bundle?: SnapshotBundle) => Promise<void>, mode?: 'last' | 'salvage'): Promise<void> {
    const store = this.#store ?? (existsSync(storePath(this.#home, this.#root)) ? await this.#open() : undefined);
    const open = mode === 'last' && store?.mark('step');
    if (open) {
      const why = 'The workspace may be past the limits in [snapshots].';
      throw new HeddleError('too_large', `The changes of step ${open.step} could not be stored. ${why}`);
    }
    const fresh = store?.changesOf(this.#runId, this.#seenId) ?? [];
    if (!store || fresh.length === 0) return write();
    const unstored = [...this.#held, ...fresh.filter((change) => isPlain(change) && change.before !== change.after)];
    const ignored = await this.#ignored(unstored);
    const wanted = unstored.filter(({ path }) => !ignored.has(path));
    const { contents, tooBig } = this.#contentsOf(wanted, store);
    if (tooBig.size > 0 && mode !== 'salvage') throw tooLarge([...tooBig]);
    const stored = wanted.filter(({ path }) => !tooBig.has(path));
    const changes = stored.map(({ step, path, before, after, certain }) => ({ step, path, before, after, certain }));
    await write(changes.length > 0 ? { changes, contents } : undefined);

    this.#seenId = fresh.at(-1)?.id ?? this.#seenId;
    this.#held = unstored.filter(({ path }) => ignored.has(path));
    this.#noteStored({ changes, contents });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#store?.[Symbol.asyncDispose]();
  }

  async #open(): Promise<SnapshotStore> {
    this.#store = await SnapshotStore.open(this.#home, this.#root);
    return this.#store;
  }

  /** A checkout begins with tracked files alone, so only a path that the run made can be an ignored one. */
  async #ignored(changes: readonly StoredChange[]): Promise<ReadonlySet<string>> {
    const made = [...Map.groupBy(changes, ({ path }) => path)]
      .filter(([path, [first]]) => !first?.before && !this.#storedPaths.has(path) && !isBehindLink(this.#root, path))
      .map(([path]) => path);
    return made.length > 0 ? this.#findIgnored(made) : new Set();
  }

  #noteStored({ changes, contents }: SnapshotBundle): void {
    for (const { path } of changes) this.#storedPaths.add(path);
    for (const [digest, { length }] of contents) this.#storedSizes.set(digest, length);
  }

  #contentsOf(changes: readonly StoredChange[], store: SnapshotStore) {
    const contents = new Map<string, Buffer>();
    const tooBig = new Set<string>();
    let bytes = [...this.#storedSizes.values()].reduce((sum, size) => sum + size, 0);
    for (const [path, own] of Map.groupBy(changes, (change) => change.path)) {
      const versions = own.flatMap(({ before, after }) => [before, after]).filter(hasContent);
      const lacking = [...new Map(versions.map((version) => [partsOf(version).content, version]))]
        .filter(([digest]) => !this.#storedSizes.has(digest) && !contents.has(digest))
        .map(([digest, version]) => ({ digest, content: store.content(version) }));
      const more = lacking.reduce((sum, { content }) => sum + (content?.length ?? Infinity), 0);
      if (bytes + more > MAX_BYTES) tooBig.add(path);
      else {
        bytes += more;
        for (const { digest, content } of lacking) contents.set(digest, content as Buffer);
      }
    }
    return { contents, tooBig };
  }
}
