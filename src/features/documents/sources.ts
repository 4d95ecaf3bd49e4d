import { type Context, Index } from 'heddle/pack';
import { isInside } from '../../lib/paths.ts';
import { forgetAnswers } from './ask/saved.ts';
import { collectionNames, NAMED } from './collections.ts';
import { lock } from './indexing/lock.ts';
import { nameFor, shownName } from './names.ts';
import {
  checkIndexed,
  filterFor,
  isDocument,
  openShelf,
  problemOf,
  rootsOf,
  type Shelf,
  setRoot,
  under,
} from './shelf.ts';
import { stalenessOf } from './stamp.ts';

export async function listCollections(ctx: Context) {
  const listed = [];
  for (const name of await collectionNames(ctx)) {
    const shelf: Shelf = await (await ctx.require(Index)).open(NAMED + name);
    const { chunks: passages, embedder = null } = await shelf.totals();
    const paths = (await rootsOf(shelf)).map((root) => shownName(root, ctx));
    if (passages + paths.length > 0) listed.push({ name, passages, embedder, paths });
  }
  return listed;
}

export async function listSources(path: string | undefined, ctx: Context) {
  const shelf = await openShelf(ctx);
  await checkIndexed(path, shelf, ctx);
  const listed = [];
  for (const { name, facts, chunks } of await shelf.sources(await filterFor(path, ctx))) {
    if (!isDocument(facts)) continue;
    const stale = (await stalenessOf(name, facts, ctx)) ?? null;
    listed.push({ source: shownName(name, ctx), passages: chunks, problem: problemOf(facts) ?? null, stale });
  }
  return listed;
}

/** Removes all of the paths, or none if one is not in the index. */
export async function removeSources(
  paths: readonly string[],
  ctx: Context,
): Promise<{ unknown: string } | { removed: number; stillUnder: string[] }> {
  const shelf = await openShelf(ctx);
  using _lock = await lock('reading', ctx);
  const roots = await rootsOf(shelf);
  for (const path of paths) {
    const name = await nameFor(path, ctx);
    if (!roots.includes(name) && (await shelf.sources(under([name]))).length === 0) return { unknown: path };
  }
  const targets = await Promise.all(paths.map((path) => nameFor(path, ctx)));
  const sources = await shelf.sources(under(targets));
  await shelf.remove(sources.map(({ name }) => name));
  await forgetAnswers(
    shelf,
    sources.map(({ name }) => name),
  );

  const dropped = roots.filter((root) => targets.some((target) => isInside(target, root)));
  for (const root of dropped) await setRoot(shelf, root, false);
  const around = roots.filter((root) => !dropped.includes(root) && targets.some((target) => isInside(root, target)));
  return {
    removed: sources.filter(({ facts }) => isDocument(facts)).length,
    stillUnder: around.map((root) => shownName(root, ctx)),
  };
}
