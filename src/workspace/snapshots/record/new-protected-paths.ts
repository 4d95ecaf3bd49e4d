// Protected names make programs run, so one that appears during a step is given another name.

import { renameSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Context } from '../../../kernel/index.ts';
import { lstatIfPresent } from '../../../lib/file-system.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { isInRebuildable, isRebuildable } from '../../../lib/rebuildable.ts';
import { gitFolderOf, readGitPath } from '../../git/gitdir-pointer.ts';
import { armedPartsOf } from '../../git/new-repository.ts';
import { isClaudeFolder, isProtectedPath } from '../../workspace.ts';
import { parentsOf } from '../relative-paths.ts';
import { type Change, kindOf } from '../store/version.ts';

/** Gives a new protected path a name under which it makes nothing run, and says what that is. */
export function setAside(path: string): string {
  let target = `${path}.set-aside`;
  for (let count = 2; lstatIfPresent(target); count++) target = `${path}.set-aside-${count}`;
  renameSync(path, target);
  return target;
}

/** A worktree that its repository knows of was added by someone who may write there, and runs only what that names. */
function isWorktree(folder: string): boolean {
  const own = gitFolderOf(folder);
  const back = own && /\/\.git\/worktrees\/[^/]+$/.test(own) && readGitPath(join(own, 'gitdir'));
  return !!back && resolve(own, back) === join(folder, '.git') && realPath(own) === own && !isInRebuildable(own);
}

/** A protected path that is new, and did not just move along with its folder. */
export function newlyProtected(root: string, changes: readonly Change[]): Change[] {
  // Only the folders below the root count, since a workspace may itself lie in node_modules.
  const isMadeByTools = (path: string) => parentsOf(path).some((parent) => isRebuildable(join(root, parent)));
  const isProtected = ({ path, after }: Change) =>
    isProtectedPath(path) || (isClaudeFolder(path) && kindOf(after) === 'link');
  const named = changes.filter((change) => isProtected(change) && !isMadeByTools(change.path));
  const isNew = ({ before, after }: Change) =>
    after !== null && (kindOf(before) !== 'file' || kindOf(after) !== 'file');
  const added = named.filter((change) => isNew(change) && !named.some(({ before }) => before === change.after));
  const gits = added.filter(({ path }) => basename(path) === '.git').map(({ path }) => join(root, path));
  const isKnownWorktree = (git: string) =>
    isWorktree(dirname(git)) && !gits.some((other) => isInside(other, gitFolderOf(dirname(git)) ?? ''));
  const worktrees = gits.filter(isKnownWorktree).map((git) => dirname(git));
  return added.filter(({ path }) => !worktrees.some((folder) => isInside(folder, join(root, path))));
}

/** The real paths by which some changes let a bare repository, or one among installed packages, run a program. */
export function newlyArmed(root: string, changes: readonly Change[], ctx: Context): string[] {
  const folders = changes.flatMap(({ path, before, after }) => {
    const part = before
      ? /(^|\/)(config|commondir|hooks(\/[^/]+)?)$/
      : /(^|\/)(HEAD|objects|refs|config|commondir|hooks(\/[^/]+)?)$/;
    return after && part.test(path) ? join(root, path.replace(part, '')) : [];
  });
  return [...new Set(folders)].flatMap((folder) => armedPartsOf(folder, ctx));
}
