// Paths as the snapshots hold them: relative to a root, with forward slashes. The root itself is "".

import { type Dirent, readdirSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { isInside, realPath } from '../../lib/paths.ts';

/** The folders that a relative path lies in, innermost first, less the root. */
export function parentsOf(path: string): string[] {
  const cut = path.lastIndexOf('/');
  return cut === -1 ? [] : [path.slice(0, cut), ...parentsOf(path.slice(0, cut))];
}

export const childOf = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/** Whether a path is one of some others, or lies in one. */
export const isAmong = (path: string, paths: ReadonlySet<string>): boolean =>
  paths.size > 0 && (paths.has(path) || parentsOf(path).some((parent) => paths.has(parent)));

/** Whether a link stands in the place of a folder above a path, so that the path leads somewhere else. */
export const isBehindLink = (root: string, path: string): boolean =>
  parentsOf(path).findLast((parent) => lstatIfPresent(join(root, parent))?.isSymbolicLink()) !== undefined;

/** The real path for one that a person gave: from their folder if that is in the workspace, and else as tools show it. */
export const givenPath = (path: string, cwd: string, workspace: string): string =>
  realPath(resolve(isInside(workspace, cwd) ? cwd : workspace, path));

export const relativeTo = (root: string, real: string): string => relative(root, real).replaceAll(sep, '/');

/** A folder comes before what it holds. */
export const byPath = (a: { path: string }, b: { path: string }): number =>
  a.path < b.path ? -1 : Number(a.path > b.path);

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

const FOLDERS_PER_TURN = 500;

/** Lists a folder and each one below it, for as long as `enter` says so. What cannot be read is passed over. */
export async function walkFolders(
  root: string,
  start: string,
  enter: (folder: string, entries: readonly Dirent[]) => readonly Dirent[],
  signal?: AbortSignal,
): Promise<void> {
  const pending = [start];
  for (let count = 1, folder = pending.pop(); folder !== undefined; folder = pending.pop(), count++) {
    if (count % FOLDERS_PER_TURN === 0) await nextTurn(undefined, { signal });
    try {
      for (const entry of enter(folder, readdirSync(join(root, folder), { withFileTypes: true })))
        if (entry.isDirectory()) pending.push(childOf(folder, entry.name));
    } catch {
      // It is gone, or closed.
    }
  }
}
