import { existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { gitRoot, holdsHome, isInside, realFolder } from '../lib/paths.ts';
import type { Place } from '../protocol/index.ts';

export const NOWHERE: Place = { workspace: null, extraDirs: [], readOnly: false };

/** The named workspace, else the enclosing git root, else the current folder. `false` means none. */
export function findPlace(cwd: string, named?: string | false): Place {
  if (named === false) return NOWHERE;
  if (named !== undefined) return { workspace: realFolder(resolve(cwd, named)), extraDirs: [], readOnly: false };
  const here = realFolder(cwd);
  const workspace = gitRoot(here) ?? here;
  return { workspace, extraDirs: [], readOnly: holdsHome(workspace) };
}

/** A program on the PATH. Folders in the workspace are passed over, because a model can put programs there. */
export function findProgram(
  name: string,
  { env, place }: { env: Readonly<Record<string, string | undefined>>; place: Place },
): string | undefined {
  const writable = [place.workspace ?? [], place.extraDirs].flat();
  return (env.PATH ?? '')
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find(
      (path) =>
        existsSync(path) &&
        (place.readOnly ||
          !writable.some((folder) => isInside(folder, path) || isInside(folder, realpathSync.native(path)))),
    );
}
