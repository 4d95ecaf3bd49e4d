import {
  type Chunk,
  type Collection,
  type Context,
  frontEndOf,
  HeddleError,
  Index,
  publicChunks,
  type SourceFilter,
} from 'heddle/pack';
import { isInside } from '../../lib/paths.ts';
import { collectionOf, shelfName } from './collections.ts';
import { nameFor, toName } from './names.ts';
import type { Where } from './place.ts';

/** What the index keeps about a file. This is a storage format. */
export interface Facts {
  /** From `stampOf`. While it holds, the file is not opened. */
  readonly stamp: string;
  /** In a named collection: the stamp of this content in each checkout that has indexed it, oldest first. */
  readonly copies?: Readonly<Record<string, string>>;
  readonly hash?: string;
  /** The versions of the reader, the chunker and the tokeniser. */
  readonly recipe: string;
  /** Why the file has no passages. */
  readonly fault?: { readonly code: string; readonly reason: string };
  readonly gaps?: string;
  /** For a file with a fault or gaps, `Readers.conditions` at the time. */
  readonly conditions?: string;
}

/** The documents of a workspace, or of a named collection. */
export type Shelf = Collection<Facts, Where>;
export type Passage = Chunk<Where>;

/** A file that turned out to be binary is remembered, so that it is not opened again, but never shown. */
export const isDocument = ({ fault }: Facts): boolean => fault?.code !== 'binary';

export const problemOf = ({ fault, gaps }: Facts): Facts['fault'] =>
  gaps ? { code: 'partial', reason: `It was read in part: ${gaps}.` } : fault;

export const ROOT = 'root ';

export async function openShelf(ctx: Context): Promise<Shelf> {
  const name = await shelfName(ctx);
  if (name === undefined)
    throw new HeddleError('no_workspace', 'An index belongs to a workspace. Name one with --workspace.');
  return publicChunks(await (await ctx.require(Index)).open<Facts, Where>(name), ctx);
}

export const under = (names: readonly string[]): SourceFilter =>
  names.flatMap((name) => [name, name.endsWith('/') ? name : `${name}/`]);

/**
 * A workspace's index may hold files from anywhere, but a server's clients and their runs reach only its folders. A
 * collection is served whole, since only the server's own settings can name it.
 */
const servedFolders = async (ctx: Context): Promise<string[] | undefined> =>
  frontEndOf(ctx).servedFlags && !(await collectionOf(ctx))
    ? [ctx.place.workspace ?? [], ctx.place.extraDirs].flat().map(toName)
    : undefined;

const SERVE_MORE = 'The user can add a folder by starting the server with --add-dir.';

/** A note for a server's client, if part of the index is kept from it. */
export async function unserved(shelf: Shelf, ctx: Context): Promise<string[]> {
  const folders = await servedFolders(ctx);
  const isKept = folders && (await rootsOf(shelf)).some((root) => !folders.some((folder) => isInside(folder, root)));
  return isKept ? [`Documents outside the served workspace were left out. ${SERVE_MORE}`] : [];
}

/** The filter for a path, or for all that the caller may reach. */
export async function filterFor(path: string | undefined, ctx: Context): Promise<SourceFilter | undefined> {
  const folders = await servedFolders(ctx);
  if (path === undefined) return folders && under(folders);
  const name = await nameFor(path, ctx);
  if (folders && !folders.some((folder) => isInside(folder, name)))
    throw new HeddleError('outside_workspace', `${path} is outside the served workspace. ${SERVE_MORE}`);
  return under([name]);
}

/** Throws if no source is at a path, since an empty result would hide the slip. */
export async function checkIndexed(path: string | undefined, shelf: Shelf, ctx: Context): Promise<void> {
  if (path === undefined) return;
  const within = await filterFor(path, ctx);
  if ((await shelf.totals(within)).chunks > 0 || (await shelf.sources(within)).length > 0) return;
  const advice = 'Name a file or a folder; "heddle sources list" shows what is indexed.';
  throw new HeddleError('invalid_input', `Nothing is indexed at ${path}. ${advice}`);
}

/** The paths that were given to `index`. */
export const rootsOf = async (shelf: Shelf): Promise<string[]> => [...(await shelf.notes(ROOT)).values()];

export const setRoot = (shelf: Shelf, root: string, kept: boolean): Promise<void> =>
  shelf.setNote(ROOT + root, kept ? root : undefined);
