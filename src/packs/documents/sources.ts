import { type Context, isInside } from '../../kernel/index.ts';
import { forgetAnswers } from './ask/saved.ts';
import { lock } from './indexing/index-paths.ts';
import { filterFor, isDocument, nameFor, namer, openShelf, problemOf, rootsOf, setRoot, under } from './shelf.ts';
import { stalenessOf } from './stamp.ts';

export async function listSources(path: string | undefined, ctx: Context) {
  const shelf = await openShelf(ctx);
  const display = await namer(ctx);
  const listed = [];
  for (const { name, facts, chunks } of await shelf.sources(await filterFor(path, shelf, ctx))) {
    if (!isDocument(facts)) continue;
    const stale = (await stalenessOf(name, facts)) ?? null;
    listed.push({ source: display(name), passages: chunks, problem: problemOf(facts) ?? null, stale });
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
    const name = nameFor(path, ctx);
    if (!roots.includes(name) && (await shelf.sources(under([name]))).length === 0) return { unknown: path };
  }
  const targets = paths.map((path) => nameFor(path, ctx));
  const sources = await shelf.sources(under(targets));
  await shelf.remove(sources.map(({ name }) => name));
  await forgetAnswers(
    shelf,
    sources.map(({ name }) => name),
  );

  const dropped = roots.filter((root) => targets.some((target) => isInside(target, root)));
  for (const root of dropped) await setRoot(shelf, root, false);
  const around = roots.filter((root) => !dropped.includes(root) && targets.some((target) => isInside(root, target)));
  return { removed: sources.filter(({ facts }) => isDocument(facts)).length, stillUnder: around.map(await namer(ctx)) };
}
