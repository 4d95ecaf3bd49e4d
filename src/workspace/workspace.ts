import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { type Context, defineContextKey, defineContract, HeddleError, requireAll } from '../kernel/index.ts';
import { tryRead, walk } from '../lib/file-system.ts';
import { displayPath, expandHome, isInside, realPath } from '../lib/paths.ts';
import { isRebuildable } from '../lib/rebuildable.ts';
import { asSpelledOnDisk } from '../lib/spelling.ts';
import type { Place } from '../protocol/index.ts';
import { gitFolderOf } from './git/gitdir-pointer.ts';

/** The folders that a run may touch. */
export interface Workspace {
  /** The real path for a path from a model or a person. Throws if it is outside, or protected from this access. */
  resolve(path: string, access: 'read' | 'write'): string;
  /** Whether a real path is kept from every tool, as credentials are. */
  isHidden(realPath: string): boolean;
  /** The real paths that are hidden, whether they exist or not. */
  readonly hidden: readonly string[];
  /** Finds each protected path in the folders. They make programs run, so no tool may change them. */
  findProtected(): string[];
  /** A real path as tools show it: relative to the workspace, with forward slashes. */
  display(realPath: string): string;
}

const PROTECTED_NAMES: readonly string[] = ['.git', 'heddle.toml', '.mcp.json'];

/** Compared without case, as some file systems do. */
export const isProtectedName = (name: string): boolean => PROTECTED_NAMES.includes(name.toLowerCase());

/** Claude Code's settings hold hooks, which it runs outside any sandbox. The rest of their folder is ordinary. */
const CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];

export const isClaudeFolder = (path: string): boolean => basename(path).toLowerCase() === '.claude';

/** Whether a path itself, and not a folder above it, is one that makes programs run. */
export const isProtectedPath = (path: string): boolean =>
  isProtectedName(basename(path)) ||
  (isClaudeFolder(dirname(path)) && CLAUDE_SETTINGS.includes(`.claude/${basename(path).toLowerCase()}`));

export const Workspace = defineContract<Workspace>('Workspace');

/** The workspace and the added folders. */
export const rootsOf = ({ workspace, extraDirs }: Place): string[] => [workspace ?? [], extraDirs].flat();

export function requireRoot({ workspace }: Place): string {
  if (workspace === null) throw new HeddleError('no_workspace', 'There is no workspace. Name one with --workspace.');
  return workspace;
}

/** Real folders that the sandbox may also read, even inside a hidden one. Provided under any name. */
export type LentFolders = (ctx: Context) => Promise<readonly string[]>;

export const LentFolders = defineContract<LentFolders>('LentFolders');

export async function lentFolders(ctx: Context): Promise<string[]> {
  return (await Promise.all((await requireAll(ctx, LentFolders)).map(([, lend]) => lend(ctx)))).flat();
}

/** Bound in a copy of a workspace, to the original, which holds the copy's installed packages. */
export const CopiedFrom = defineContextKey<{
  readonly root: string;
  readonly workspace: Workspace;
  /** Whether commands see the copy at `root`. */
  readonly isInPlace: boolean;
}>('CopiedFrom');

/** Bound for a sandbox that shows a copy in the workspace's place, with some of the workspace's own paths on top of it. */
export const MountedCopy = defineContextKey<{
  readonly folder: string;
  readonly shared: readonly { readonly path: string; readonly as: 'overlay' | 'read-only' }[];
}>('MountedCopy');

/** Bound by a worker. The workspace is a new checkout, of which nothing lasts but what the snapshots record. */
export const InCheckout = defineContextKey<true>('InCheckout');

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

const realPathIfReadable = (path: string) => tryRead(() => realPath(path)) ?? path;

const protectedPart = (relativePath: string) =>
  relativePath.split(sep).find((_, at, parts) => isProtectedPath(join(...parts.slice(0, at + 1))));

export function openWorkspace({ place, home }: Context): Workspace {
  const [root, roots] = [requireRoot(place), rootsOf(place)];
  const hidden = [home, ...CREDENTIALS.map((name) => join(homedir(), name))].map(realPathIfReadable);
  // A .git file may point to a folder of any name beside it, whose hooks and settings make programs run all the same.
  const gitFolders = () =>
    roots
      .flatMap((folder) => gitFolderOf(folder) ?? [])
      .map(realPathIfReadable)
      .filter((path) => roots.some((folder) => isInside(folder, path)));
  // Each may be a link to somewhere else in the workspace.
  const linkedTo = (real: string) =>
    [...PROTECTED_NAMES, ...CLAUDE_SETTINGS].find((name) => isInside(realPathIfReadable(join(root, name)), real)) ??
    (gitFolders().some((folder) => isInside(folder, real)) ? '.git' : undefined);
  const isHidden = (path: string) => hidden.some((folder) => path === folder || path.startsWith(folder + sep));

  return {
    hidden,
    isHidden,
    findProtected() {
      const found: string[] = [];
      // What this user cannot read, a sandbox of theirs cannot either.
      for (const folder of roots)
        walk(folder, (path, entry) => {
          if (entry.isSymbolicLink() && isClaudeFolder(path))
            found.push(...CLAUDE_SETTINGS.map((name) => join(path, basename(name))).filter(existsSync));
          if (!isProtectedPath(path)) return entry.isDirectory() && !isRebuildable(path) && !isHidden(path);
          found.push(path);
          return false;
        });
      return [...new Set([...found, ...gitFolders()])];
    },
    display: (path) => displayPath(root, path),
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
      if (place.readOnly) {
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
