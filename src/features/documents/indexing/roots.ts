import { existsSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { type Context, HeddleError, type Source, Workspace, warning } from 'heddle/pack';
import { isInside, realPath } from '../../../lib/paths.ts';
import { collectionOf } from '../collections.ts';
import { checkoutOf, ownStamp } from '../copies.ts';
import { isPortable, pathOf, portableName, realNameFor, shownName, toName } from '../names.ts';
import { type Facts, rootsOf, type Shelf, under } from '../shelf.ts';
import { stampOf } from '../stamp.ts';

export function isHere(name: string, ctx: Context): boolean {
  const path = pathOf(name, ctx);
  // Someone else's folder may be a link here, to files that were never meant for the collection.
  return path !== undefined && existsSync(path) && (!isPortable(name) || realPath(path) === path);
}

export async function namedRoot(path: string, shelf: Shelf, ctx: Context): Promise<string> {
  const real = realNameFor(path, ctx);
  const stats = statSync(real, { throwIfNoEntry: false });
  if ((await ctx.require(Workspace)).isHidden(resolve(real)))
    throw new HeddleError(
      'protected_path',
      `${path} is private (it holds credentials or Heddle's own data), and is never indexed.`,
    );
  const root = (await collectionOf(ctx)) ? portableName(real, ctx.place.workspace) : real;
  if (root === undefined)
    throw new HeddleError(
      'invalid_input',
      `${path} is outside the workspace, and a collection names each file by its path from there. Pass --workspace with a folder that holds it.`,
    );
  if (stats?.isFile() || stats?.isDirectory()) return root;
  const known = (await shelf.sources(under([root]))).length > 0;
  const advice = known ? `To drop it from the index: heddle sources remove ${path}` : 'Name a file or a folder.';
  throw new HeddleError(
    'invalid_input',
    `${path} ${stats ? 'is a pipe, socket or device' : 'does not exist'}. ${advice}`,
  );
}

/** A collection's files by the nearest root above each. Having those of one root says nothing of a root around it. */
export function byRoot(roots: readonly string[], sources: readonly Source<Facts>[]) {
  const all = new Set(roots);
  const nearest = (name: string): string =>
    all.has(name) || posix.dirname(name) === name ? name : nearest(posix.dirname(name));
  return Map.groupBy(sources, ({ name }) => nearest(name));
}

/** The roots at which this workspace is a checkout of what a collection has, and not just a folder of the same name. */
export function checkedOut(roots: readonly string[], sources: readonly Source<Facts>[], ctx: Context): string[] {
  const checkout = checkoutOf(ctx);
  const groups = byRoot(roots, sources);
  return roots.filter((root) => {
    const files = groups.get(root) ?? [];
    if (files.some(({ name, facts }) => ownStamp(name, facts, checkout))) return true;
    const alike = files.filter(({ name, facts }) => facts.stamp.startsWith(`${stampOf(pathOf(name, ctx))?.size} `));
    return alike.length > files.length / 2;
  });
}

const outermost = (roots: readonly string[]) =>
  roots.filter((one) => !roots.some((other) => other !== one && isInside(other, one)));

/** With no path: the paths of earlier times, or else the workspace. */
export async function earlierRoots(shelf: Shelf, ctx: Context): Promise<string[]> {
  const all = await rootsOf(shelf);
  const collection = await collectionOf(ctx);
  if (all.length === 0 && collection)
    throw new HeddleError(
      'invalid_input',
      `The collection ${collection} has no files yet. Name what to share: heddle index PATH --collection ${collection}`,
    );
  if (all.length === 0 && ctx.place.readOnly)
    throw new HeddleError(
      'invalid_input',
      `${ctx.place.workspace} holds your whole home folder. Name what to index: heddle index PATH`,
    );
  if (all.length === 0) return [toName(ctx.place.workspace ?? '')];
  const ours = collection ? checkedOut(all, await shelf.sources(), ctx) : all;
  for (const root of outermost(all)) if (!ours.includes(root)) ctx.emit(warning(notOurs(root, ours, ctx)));
  const roots: string[] = [];
  for (const root of outermost(ours)) {
    // A missing folder may be on a disk that is not mounted, and its vectors may have taken hours.
    if (isHere(root, ctx) || (await shelf.sources([root])).length > 0) roots.push(root);
    else ctx.emit(warning(collection ? notOurs(root, [], ctx) : missing(root)));
  }
  return roots;
}

const missing = (root: string) => `${root} is missing, and was left in the index. "heddle sources remove" drops it.`;

function notOurs(root: string, ours: readonly string[], ctx: Context): string {
  const advice = isHere(root, ctx) ? ' To add what is here all the same, name that path.' : '';
  if (ours.some((inner) => isInside(root, inner)))
    return `Of the collection's path "${shownName(root, ctx)}", only the paths inside it that this workspace shares were indexed.${advice}`;
  return `This workspace does not have the collection's files at "${shownName(root, ctx)}", so they were left as they are.${advice}`;
}
