// Compares the files on disk with the index, and opens none of them.

import { statSync } from 'node:fs';
import { basename, dirname, posix, resolve } from 'node:path';
import { type Context, HeddleError, Readers, type Source, Workspace, warning } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { isInside } from '../../../lib/paths.ts';
import { isRebuildable } from '../../../lib/rebuildable.ts';
import { runRipgrep } from '../../../lib/ripgrep.ts';
import type { DocumentIndex } from '../document-index.ts';
import { type Facts, hasSize, isDocument, portableName, readerOf, stampOf, toName, under } from '../indexed-file.ts';
import { CHUNKING } from './chunk.ts';

/** A file that has to be looked at. */
export interface PendingFile {
  readonly name: string;
  readonly path: string;
  readonly size: number;
  readonly stamp: string;
  readonly recipe: string;
  readonly before?: Facts;
  /** Whether reading the same content would give what the index has. */
  readonly isReusable: boolean;
}

export interface SurveyOptions {
  readonly password?: string;
  readonly force?: boolean;
  /** Drops every file of a named collection that is not here, whoever indexed it. */
  readonly prune?: boolean;
  /** Roots that are not to be looked into. */
  readonly away?: readonly string[];
  /** Someone is waiting for an answer. Files are not read again only to be cut otherwise, or if that has been tried. */
  readonly isForQuery?: boolean;
}

/** Office keeps a lock file beside each open document. */
const FLAGS = ['--files', '--null', '--glob=!~$*', '--glob=!node_modules'];

async function filesIn(folder: string, ctx: Context): Promise<string[]> {
  const root = ctx.place.workspace && isInside(ctx.place.workspace, folder) ? ctx.place.workspace : folder;
  const { output: paths, errors, code } = await runRipgrep(FLAGS, { root, target: folder }, ctx);
  // A list that is cut short would have the rest of the files dropped from the index.
  if (code === null) throw new HeddleError('search_failed', `ripgrep was killed while it listed ${folder}. Try again.`);
  if (errors) ctx.emit(warning(`Some folders could not be listed: ${oneLine(errors.replaceAll('rg: ', ''), 300)}`));

  const rebuildable = new Map([[folder, false]]);
  const isLeftOut = (dir: string): boolean => {
    if (!rebuildable.has(dir)) rebuildable.set(dir, isRebuildable(dir) || isLeftOut(dirname(dir)));
    return rebuildable.get(dir) === true;
  };
  return paths
    .split('\0')
    .slice(0, -1)
    .filter((path) => !isLeftOut(dirname(path)));
}

/**
 * The real paths of the files at some roots. Inside a folder, ignored and hidden files, links and rebuildable folders
 * are left out. A file that is itself a root is taken whatever its name, unless it holds credentials.
 */
async function listFiles(roots: readonly string[], ctx: Context): Promise<string[]> {
  if (roots.length === 0) return [];
  const { isHidden } = await ctx.require(Workspace);
  const found: string[][] = [];
  for (const root of roots.map((name) => resolve(name))) {
    const stats = statSync(root, { throwIfNoEntry: false });
    found.push(stats?.isDirectory() ? await filesIn(root, ctx) : stats?.isFile() ? [root] : []);
  }
  return [...new Set(found.flat())]
    .filter((path) => !isHidden(path))
    .map(toName)
    .sort();
}

/** A collection's files by the nearest root above each. Having those of one root says nothing of a root around it. */
export function byRoot(roots: readonly string[], sources: readonly Source<Facts>[]) {
  const all = new Set(roots);
  const nearest = (name: string): string =>
    all.has(name) || posix.dirname(name) === name ? name : nearest(posix.dirname(name));
  return Map.groupBy(sources, ({ name }) => nearest(name));
}

/** The roots at which this workspace is a checkout of what a collection has, and not just a folder of the same name. */
export function checkedOut(
  roots: readonly string[],
  sources: readonly Source<Facts>[],
  index: DocumentIndex,
): string[] {
  const groups = byRoot(roots, sources);
  return roots.filter((root) => {
    const files = groups.get(root) ?? [];
    if (files.some(({ name, facts }) => index.ownStamp(name, facts))) return true;
    const alike = files.filter(({ name, facts }) => hasSize(facts, stampOf(index.pathOf(name))?.size));
    return alike.length > files.length / 2;
  });
}

export type Survey = Awaited<ReturnType<typeof survey>>;

/** Only a file that was here can be `gone`. One that only another checkout has had is `elsewhere`. */
export async function survey(
  index: DocumentIndex,
  roots: readonly string[],
  { password, force, prune, away = [], isForQuery }: SurveyOptions,
) {
  const { ctx, collection } = index;
  const readers = await ctx.require(Readers);
  const sources = await index.store.sources(under(roots));
  // A root inside another may be one that the outer one's listing leaves out. Someone else's may be private here.
  const within = (await index.roots()).filter((known) => roots.some((root) => isInside(root, known)));
  const inner = collection ? checkedOut(within, sources, index) : within;
  const known = new Map<string, Facts>();
  const gone = new Set<string>();
  const elsewhere = new Set<string>();
  for (const { name, facts } of sources) {
    const stamp = index.ownStamp(name, facts);
    known.set(name, { ...facts, stamp: stamp ?? facts.stamp });
    if (away.some((root) => isInside(root, name))) continue;
    (stamp !== undefined || prune ? gone : elsewhere).add(name);
  }
  const pending: PendingFile[] = [];
  const counts = { unchanged: 0, skipped: 0 };

  const wasTried = ({ reread }: Facts, recipe: string) =>
    reread?.recipe === recipe && reread.conditions === readers.conditions;
  const wouldReadAlike = (facts: Facts, recipe: string) =>
    !facts.isDue &&
    (isForQuery ? readerOf(facts.recipe) === readerOf(recipe) : facts.recipe === recipe) &&
    (facts.conditions ?? readers.conditions) === readers.conditions &&
    facts.fault?.code !== 'unreadable' &&
    !(password && facts.fault?.code === 'encrypted');

  const present = [...new Set([...roots, ...inner])].filter((root) => index.isHere(root) && !away.includes(root));
  const paths = present.flatMap((root) => index.pathOf(root) ?? []);
  for (const path of await listFiles(paths, ctx)) {
    const name = (collection && portableName(path, ctx.place.workspace)) || path;
    const version = readers.versionFor(basename(name));
    const file = version === undefined ? undefined : stampOf(path);
    if (!file) {
      counts.skipped++;
      continue;
    }
    gone.delete(name);
    elsewhere.delete(name);
    const recipe = `${version} ${CHUNKING}`;
    const before = known.get(name);
    const isReusable =
      before !== undefined && !force && (wouldReadAlike(before, recipe) || (!!isForQuery && wasTried(before, recipe)));
    if (isReusable && index.ownStamp(name, before) === file.stamp)
      counts[isDocument(before) ? 'unchanged' : 'skipped']++;
    else pending.push({ name, path, ...file, recipe, before, isReusable });
  }
  return { known, pending, gone, elsewhere, counts };
}
