import { createHash, hash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { basename, isAbsolute, join, normalize } from 'node:path';
import {
  type Chunk,
  type Collection,
  type Context,
  frontEndOf,
  HeddleError,
  Index,
  indexLocks,
  notice,
  publicChunks,
  Readers,
  remember,
  type SourceFilter,
  type Staleness,
} from 'heddle/pack';
import { foundKey } from '../../lib/figures.ts';
import { expandHome, isInside, realPath } from '../../lib/paths.ts';
import type { Citable } from './cite/format.ts';
import { collectionOf, indexName } from './collections.ts';
import {
  checkoutOf,
  type Facts,
  fromRelative,
  HASH,
  hasSize,
  isOlderReading,
  isPortable,
  portableName,
  realNameFor,
  stampOf,
  toName,
  under,
} from './indexed-file.ts';
import type { Where } from './location.ts';

export type DocumentStore = Collection<Facts, Where>;
export type Passage = Chunk<Where>;

/** Starts the key of the note for each path that was given to `index`. */
export const ROOT = 'root ';

const SERVE_MORE = 'The user can add a folder by starting the server with --add-dir.';

type Work = 'reading' | 'describing' | 'embedding';

/** Each kind of work has its own lock, so that new files need not wait for a long embedding. */
export async function lockIndex(name: string, work: Work, ctx: Context, waitMs?: number) {
  const busy = `Another Heddle is ${work} these documents.`;
  const timeout = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const onWait = () => {
    if (waitMs === undefined) ctx.emit(notice(`${busy} Waiting for it.`));
    else timer ??= setTimeout(() => timeout.abort(), waitMs);
  };
  const key = `${work} ${hash('sha256', name).slice(0, 24)}`;
  const signal = AbortSignal.any([ctx.signal, timeout.signal]);
  try {
    return await (await ctx.require(indexLocks)).acquire(key, { signal, onWait });
  } catch (error) {
    throw timeout.signal.aborted ? new HeddleError('conflict', busy) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** The documents of a workspace or of a named collection, as one caller sees them from its own checkout. */
export class DocumentIndex {
  readonly store: DocumentStore;
  /** Set if it is a named collection. */
  readonly collection: string | undefined;
  readonly checkout: string;
  readonly ctx: Context;
  readonly #name: string;

  private constructor(store: DocumentStore, name: string, collection: string | undefined, ctx: Context) {
    this.store = publicChunks(store, ctx);
    this.collection = collection;
    this.checkout = checkoutOf(ctx);
    this.ctx = ctx;
    this.#name = name;
  }

  /** By default, the documents that the settings choose. */
  static async open(ctx: Context, named?: string): Promise<DocumentIndex> {
    const collection = named ?? (await collectionOf(ctx));
    const name = indexName(collection, ctx);
    if (name === undefined)
      throw new HeddleError('no_workspace', 'An index belongs to a workspace. Name one with --workspace.');
    return new DocumentIndex(await (await ctx.require(Index)).open(name), name, collection, ctx);
  }

  lock(work: Work, waitMs?: number): Promise<Disposable> {
    return lockIndex(this.#name, work, this.ctx, waitMs);
  }

  /** The paths that were given to `index`. */
  async roots(): Promise<string[]> {
    return [...(await this.store.notes(ROOT)).values()];
  }

  setRoot(root: string, kept: boolean): Promise<void> {
    return this.store.setNote(ROOT + root, kept ? root : undefined);
  }

  /** Whether any source is at or under this name. */
  async has(name: string): Promise<boolean> {
    return (await this.store.sources(under([name]))).length > 0;
  }

  /** The name for a path that a person or a model gives. A reader of a collection need not have the file. */
  nameFor(path: string): string {
    const real = realNameFor(path, this.ctx);
    if (!this.collection) return real;
    const asWritten = isAbsolute(expandHome(path)) ? real : fromRelative(normalize(path).replace(/[/\\]$/, ''));
    return portableName(real, this.ctx.place.workspace) ?? asWritten;
  }

  /** How a source's name is shown: relative to the workspace, if it is inside. */
  shownName(name: string): string {
    return (isPortable(name) ? name : (portableName(name, this.ctx.place.workspace) ?? name)).replace(/^\.\//, '');
  }

  /** Where a source's file would be on this machine. What someone else has named never leads out of the workspace. */
  pathOf(name: string): string | undefined {
    const { workspace } = this.ctx.place;
    if (!isPortable(name)) return name;
    return workspace !== null && isInside(workspace, join(workspace, name)) ? join(workspace, name) : undefined;
  }

  isHere(name: string): boolean {
    const path = this.pathOf(name);
    // Someone else's folder may be a link here, to files that were never meant for the collection.
    return path !== undefined && existsSync(path) && (!isPortable(name) || realPath(path) === path);
  }

  /** The stamp that the file had here, if its indexed content was ever seen from here by `index`. */
  ownStamp(name: string, facts: Facts): string | undefined {
    return isPortable(name) ? facts.copies?.[this.checkout] : facts.stamp;
  }

  /** A file is opened only if it has been touched and still has its old size. One that was never here is not deleted. */
  async stalenessOf(name: string, facts: Facts): Promise<Staleness | undefined> {
    const own = this.ownStamp(name, facts);
    const path = this.pathOf(name);
    const now = stampOf(path);
    if (!path || !now) return own === undefined ? undefined : 'deleted';
    if (now.stamp === own) return undefined;
    if (!hasSize(facts, now.size)) return 'changed';
    // A file that was too large to read has no hash, so another copy can be judged only by its size.
    if (!facts.hash) return own === undefined ? undefined : 'changed';
    try {
      const digest = createHash(HASH);
      for await (const bytes of createReadStream(path)) digest.update(bytes);
      return digest.digest('hex') === facts.hash ? undefined : 'changed';
    } catch {
      return 'changed';
    }
  }

  /**
   * Whether the index holds text that its file has lost. A collection's file that was indexed only elsewhere is not
   * judged by the copy here, which may be the older one, or another file of the same name.
   */
  async isOutdated(name: string, facts: Facts): Promise<boolean> {
    return this.ownStamp(name, facts) !== undefined && (await this.stalenessOf(name, facts)) !== undefined;
  }

  /** Why a file's passages may not be what a person sees in it now. */
  async caveatOf(name: string, facts: Facts): Promise<Staleness | undefined> {
    const reader = (await this.ctx.require(Readers)).versionFor(basename(name));
    return (await this.stalenessOf(name, facts)) ?? (isOlderReading(facts, reader) ? 'reader updated' : undefined);
  }

  /** Every passage passes through here on its way to a model, and an outdated one goes no further. */
  async citable(passages: readonly Passage[]): Promise<Citable[]> {
    if (passages.length === 0) return [];
    const current = new Map<string, Pick<Citable, 'source' | 'title' | 'stale'>>();
    for (const { name, facts } of await this.store.sources([...new Set(passages.map(({ source }) => source))])) {
      if (await this.isOutdated(name, facts)) continue;
      const stale = await this.caveatOf(name, facts);
      if (!isPortable(name) && !isInside(this.ctx.place.workspace ?? '', name))
        remember(this.ctx, foundKey(normalize(name)), this.shownName(name));
      current.set(name, {
        source: this.shownName(name),
        ...(facts.title && { title: facts.title }),
        ...(stale && { stale }),
      });
    }
    return passages.flatMap((passage) =>
      current.has(passage.source) ? { ...passage, ...current.get(passage.source) } : [],
    );
  }

  /** The filter for a path, or for all that the caller may reach. */
  filterFor(path: string | undefined): SourceFilter | undefined {
    const folders = this.#servedFolders();
    if (path === undefined) return folders && under(folders);
    const name = this.nameFor(path);
    if (folders && !folders.some((folder) => isInside(folder, name)))
      throw new HeddleError('outside_workspace', `${path} is outside the served workspace. ${SERVE_MORE}`);
    return under([name]);
  }

  /** Throws if no source is at a path, since an empty result would hide the slip. */
  async checkIndexed(path: string | undefined): Promise<void> {
    if (path === undefined) return;
    if ((await this.store.totals(this.filterFor(path))).chunks > 0 || (await this.has(this.nameFor(path)))) return;
    const advice = 'Name a file or a folder; "heddle sources list" shows what is indexed.';
    throw new HeddleError('invalid_input', `Nothing is indexed at ${path}. ${advice}`);
  }

  /** A note for a server's client, if part of the index is kept from it. */
  async unservedNotes(): Promise<string[]> {
    const folders = this.#servedFolders();
    const isKept = folders && (await this.roots()).some((root) => !folders.some((folder) => isInside(folder, root)));
    return isKept ? [`Documents outside the served workspace were left out. ${SERVE_MORE}`] : [];
  }

  /**
   * A workspace's index may hold files from anywhere, but a server's clients and their runs reach only its folders. A
   * collection is served whole, since only the server's own settings can name it.
   */
  #servedFolders(): string[] | undefined {
    const { workspace, extraDirs } = this.ctx.place;
    const isLimited = frontEndOf(this.ctx).servedFlags && !this.collection;
    return isLimited ? [workspace ?? [], extraDirs].flat().map(toName) : undefined;
  }
}
