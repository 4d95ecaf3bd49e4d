// Works out the read-only mounts that keep commands from the files that undo could not bring back.

import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { identityOf } from '../../lib/file-system.ts';
import { isInside } from '../../lib/paths.ts';
import type { Layout } from './layout.ts';

/** Bubblewrap reads the whole table of mounts for each one that it adds, and takes only 9,000 arguments. */
const MAX_MOUNTS = 300;

/** The folders between a path and its root, from the outside in. */
function foldersBetween(path: string, roots: readonly string[]): string[] {
  const above = dirname(path);
  return roots.some((root) => root !== above && isInside(root, above)) ? [...foldersBetween(above, roots), above] : [];
}

/** Root loses its privileges in the sandbox, and could not mount what is in another user's private folder. */
function isClosedToRoot(folder: string): boolean {
  const stats = process.getuid?.() === 0 ? lstatSync(folder, { throwIfNoEntry: false }) : undefined;
  return stats !== undefined && !(stats.mode & (stats.uid === 0 ? 0o100 : 0o001));
}

/** The paths to make read-only so that all of `paths` are. Where there are too many, the fullest folders stand for theirs. */
export function pathsToHold(paths: readonly string[], roots: readonly string[]): string[] {
  const wanted = new Set(paths.map((path) => foldersBetween(path, roots).find(isClosedToRoot) ?? path));
  const isCovered = (path: string): boolean =>
    path !== dirname(path) && (wanted.has(dirname(path)) || isCovered(dirname(path)));
  const held = [...wanted].filter((path) => !isCovered(path));
  const mounts = new Set(held.flatMap((path) => [...foldersBetween(path, roots), path]));
  const below = Map.groupBy(mounts, dirname);
  const rank = (folder: string) => (roots.includes(folder) ? 0 : (below.get(folder)?.length ?? 0));
  const drop = (folder: string) => {
    for (const path of below.get(folder) ?? []) if (mounts.delete(path)) drop(path);
  };
  for (const folder of [...below.keys()].sort((a, b) => rank(b) - rank(a) || b.length - a.length)) {
    if (mounts.size <= MAX_MOUNTS) break;
    if (!mounts.has(folder) && !roots.includes(folder)) continue;
    drop(folder);
    wanted.add(folder);
  }
  return [...wanted].filter((path) => !isCovered(path)).sort();
}

/** A mount belongs to the file that was there when it was made, and is lost if another takes that file's name. */
export function mountIdentityOf(path: string): string {
  return `${identityOf(existsSync(path) ? lstatSync(path) : undefined)} ${path}`;
}

/** A layout in which `held` cannot be changed, nor be carried off with a folder above. */
export function holding(layout: Layout, held: readonly string[]): Layout {
  // Since the scan, a job may have put a link in a path's place, and a mount would show whatever that leads to.
  const paths = held.filter(
    (path) =>
      existsSync(path) &&
      realpathSync(path) === path &&
      layout.writable.some((root) => isInside(root, path)) &&
      !layout.protected.some((folder) => isInside(folder, path)),
  );
  return {
    ...layout,
    protected: [...layout.protected, ...paths],
    pinned: [...new Set([...(layout.pinned ?? []), ...paths.flatMap((path) => foldersBetween(path, layout.writable))])],
  };
}
