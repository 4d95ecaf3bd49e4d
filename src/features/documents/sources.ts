// What the `sources` commands do.
import { type Context, HeddleError } from 'heddle/pack';
import { isInside } from '../../lib/paths.ts';
import { collectionNames } from './collections.ts';
import { DocumentIndex } from './document-index.ts';
import { isDocument, problemOf, under } from './indexed-file.ts';
import { forgetDescriptions } from './indexing/descriptions.ts';
import { forgetAnswers } from './saved-answers.ts';

export async function listCollections(ctx: Context) {
  const listed = [];
  for (const name of await collectionNames(ctx)) {
    const index = await DocumentIndex.open(ctx, name);
    const { chunks: passages, embedder = null } = await index.store.totals();
    const paths = (await index.roots()).map((root) => index.shownName(root));
    if (passages + paths.length > 0) listed.push({ name, passages, embedder, paths });
  }
  return listed;
}

export async function listSources(path: string | undefined, ctx: Context) {
  const index = await DocumentIndex.open(ctx);
  await index.checkIndexed(path);
  const listed = [];
  for (const { name, facts, chunks } of await index.store.sources(index.filterFor(path))) {
    if (!isDocument(facts)) continue;
    const stale = (await index.caveatOf(name, facts)) ?? null;
    listed.push({ source: index.shownName(name), passages: chunks, problem: problemOf(facts) ?? null, stale });
  }
  return listed;
}

/** Removes all of the paths, or none if one is not in the index. */
export async function removeSources(paths: readonly string[], ctx: Context) {
  const index = await DocumentIndex.open(ctx);
  using _lock = await index.lock('reading');
  const roots = await index.roots();
  const targets = paths.map((path) => index.nameFor(path));
  for (const [i, name] of targets.entries()) {
    if (roots.includes(name) || (await index.has(name))) continue;
    const problem = `Nothing is indexed at ${paths[i]}, so nothing was removed.`;
    throw new HeddleError('invalid_input', `${problem} See "heddle sources list".`);
  }
  const sources = await index.store.sources(under(targets));
  const names = sources.map(({ name }) => name);
  await index.store.remove(names);
  await forgetAnswers(index.store, names);
  await forgetDescriptions(index.store, sources);

  const dropped = roots.filter((root) => targets.some((target) => isInside(target, root)));
  for (const root of dropped) await index.setRoot(root, false);
  const around = roots.filter((root) => !dropped.includes(root) && targets.some((target) => isInside(root, target)));
  return {
    removed: sources.filter(({ facts }) => isDocument(facts)).length,
    stillUnder: around.map((root) => index.shownName(root)),
  };
}
