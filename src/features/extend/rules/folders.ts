import { join, relative, sep } from 'node:path';
import { gitRoot, isInside } from '../../../lib/paths.ts';

export const repositoryOf = (workspace: string): string => gitRoot(workspace) ?? workspace;

/** The folders on the way down from `top`, without it, to `bottom`. None if that is not inside it. */
export function foldersBelow(top: string, bottom: string): string[] {
  if (top === bottom || !isInside(top, bottom)) return [];
  let folder = top;
  return relative(top, bottom)
    .split(sep)
    .map((name) => {
      folder = join(folder, name);
      return folder;
    });
}
