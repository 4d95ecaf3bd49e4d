import { type Dirent, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { type Context, HeddleError } from '../kernel/index.ts';
import { expandHome, isInside, realPath } from '../lib/paths.ts';
import { isRebuildable } from '../lib/rebuildable.ts';
import { asSpelledOnDisk } from '../lib/spelling.ts';
import { gitFolderOf } from './git/pointer.ts';
import { isProtectedName, PROTECTED_NAMES, type Workspace } from './workspace.ts';

/** Under the user's home folder. */
const CREDENTIALS = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker',
  '.config/gcloud',
  '.config/gh',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.git-credentials',
  '.cargo/credentials',
  '.cargo/credentials.toml',
  '.password-store',
  '.local/share/keyrings',
  'Library/Keychains',
];

function realPathIfReadable(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

const protectedPart = (relativePath: string) => relativePath.split(sep).find(isProtectedName);

function protectedUnder(folder: string, isHidden: (path: string) => boolean): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    return []; // What this user cannot read, a sandbox of theirs cannot either.
  }
  return entries.flatMap((entry) => {
    if (isProtectedName(entry.name)) return join(folder, entry.name);
    if (!entry.isDirectory() || isRebuildable(join(folder, entry.name)) || isHidden(join(folder, entry.name)))
      return [];
    return protectedUnder(join(folder, entry.name), isHidden);
  });
}

export function openWorkspace({ place, home }: Context): Workspace {
  const { workspace: root, extraDirs, readOnly } = place;
  if (root === null) throw new HeddleError('no_workspace', 'There is no workspace. Name one with --workspace.');
  const roots = [root, ...extraDirs];
  const hidden = [home, ...CREDENTIALS.map((name) => join(homedir(), name))].map(realPathIfReadable);
  // A .git file may point to a folder of any name beside it, whose hooks and settings make programs run all the same.
  const gitFolders = () =>
    roots
      .flatMap((folder) => gitFolderOf(folder) ?? [])
      .map(realPathIfReadable)
      .filter((path) => roots.some((folder) => isInside(folder, path)));
  // Each may be a link to somewhere else in the workspace.
  const linkedTo = (real: string) =>
    PROTECTED_NAMES.find((name) => isInside(realPathIfReadable(join(root, name)), real)) ??
    (gitFolders().some((folder) => isInside(folder, real)) ? '.git' : undefined);
  const isHidden = (path: string) => hidden.some((folder) => path === folder || path.startsWith(folder + sep));

  return {
    hidden,
    isHidden,
    findProtected: () => [
      ...new Set([...roots.flatMap((folder) => protectedUnder(folder, isHidden)), ...gitFolders()]),
    ],
    display: (path) => (isInside(root, path) ? relative(root, path).replaceAll(sep, '/') || '.' : path),
    resolve(path, access) {
      if (path.includes('\0')) throw new HeddleError('invalid_input', 'A path cannot hold a NUL character.');
      const named = asSpelledOnDisk(resolve(root, expandHome(path)));
      const real = realPath(named);
      const within = roots.find((folder) => isInside(folder, real));
      if (!within) {
        const how = isInside(root, named) ? 'leads, through a link, outside' : 'is outside';
        const advice = 'Use a path relative to the workspace; the user can add a folder with --add-dir.';
        throw new HeddleError('outside_workspace', `${path} ${how} the workspace. ${advice}`);
      }
      if (isHidden(real))
        throw new HeddleError(
          'protected_path',
          `${path} is private (it holds credentials or Heddle's own data), and no tool may touch it.`,
        );
      if (access === 'read') return real;

      if (/[/\\]$/.test(path))
        throw new HeddleError('not_a_file', `${path} names a folder. Name a file; its folders are made for it.`);
      if (readOnly) {
        const advice = 'Work in a project folder, or name this one with --workspace.';
        throw new HeddleError('forbidden', `${root} holds the whole home folder, so it is read-only. ${advice}`);
      }
      const part = protectedPart(relative(within, real)) ?? protectedPart(relative(within, named)) ?? linkedTo(real);
      if (part)
        throw new HeddleError('protected_path', `${part} is read-only to tools. Ask the user to change ${path}.`);
      return real;
    },
  };
}
