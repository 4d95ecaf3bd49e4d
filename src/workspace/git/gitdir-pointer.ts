import { existsSync, lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';

const MAX_POINTER_BYTES = 10_000;

/** The text of one of git's files that hold only a path. */
export function readGitPath(file: string): string | undefined {
  const stats = existsSync(file) ? statSync(file) : undefined;
  return stats?.isFile() && stats.size < MAX_POINTER_BYTES ? readFileSync(file, 'utf8').trim() : undefined;
}

/** Where a folder's `.git` points, if it is a file or a link, as in a submodule or a linked worktree. Nothing vouches for it. */
export function gitFolderOf(root: string): string | undefined {
  const pointer = join(root, '.git');
  const text = readGitPath(pointer);
  const isLink = text === undefined && lstatSync(pointer, { throwIfNoEntry: false })?.isSymbolicLink();
  const target = isLink ? readlinkSync(pointer) : /^gitdir: (.+)/.exec(text ?? '')?.[1];
  return target && resolve(root, target);
}
