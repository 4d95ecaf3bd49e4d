import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { HeddleError } from './errors.ts';

/** Where work happens. Every path is real, with no links in it. */
export interface Place {
  readonly workspace: string | null;
  readonly extraDirs: readonly string[];
  /** True for a workspace at or above the home folder that nobody named. */
  readonly readOnly: boolean;
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function realFolder(path: string): string {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isDirectory()) return realpathSync.native(path);
  const problem = stats ? 'is a file, not a folder' : 'does not exist';
  throw new HeddleError('invalid_input', `${path} ${problem}. Name an existing folder.`);
}

export function gitRoot(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : gitRoot(dirname(folder));
}

/** The named workspace, else the enclosing git root, else the current folder. `false` means none. */
export function findPlace(cwd: string, named?: string | false): Place {
  if (named === false) return { workspace: null, extraDirs: [], readOnly: false };
  if (named !== undefined) return { workspace: realFolder(resolve(cwd, named)), extraDirs: [], readOnly: false };
  const here = realFolder(cwd);
  const workspace = gitRoot(here) ?? here;
  const home = existsSync(homedir()) ? realpathSync.native(homedir()) : homedir();
  return { workspace, extraDirs: [], readOnly: isInside(workspace, home) };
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
