import { join, relative, resolve, sep } from 'node:path';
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
export const isDiverted = (root: string, path: string): boolean =>
  parentsOf(path).findLast((parent) => lstatIfPresent(join(root, parent))?.isSymbolicLink()) !== undefined;

/** The real path for one that a person gave: from their folder if that is in the workspace, and else as tools show it. */
export const givenPath = (path: string, cwd: string, workspace: string): string =>
  realPath(resolve(isInside(workspace, cwd) ? cwd : workspace, path));

export const relativeTo = (root: string, real: string): string => relative(root, real).replaceAll(sep, '/');
