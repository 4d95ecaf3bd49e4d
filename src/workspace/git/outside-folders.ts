// Finds the git folders that a submodule or a linked worktree has outside itself, and that the sandbox may read.

import { hash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Context, findProgram } from '../../kernel/index.ts';
import { HostGit } from '../../lib/git.ts';
import { isInside } from '../../lib/paths.ts';
import { rootsOf, Workspace } from '../workspace.ts';
import { gitFolderOf, readGitPath } from './gitdir-pointer.ts';

/** What git itself reads in a repository that also holds its worktrees. */
const OWN_ENTRY = /^(HEAD|config|hooks|info|lfs|logs|objects|packed-refs|refs|reftable|shallow|worktrees)$/;

const leadsTo = (path: string, target: string) => existsSync(path) && realpathSync(path) === target;

/**
 * `--separate-git-dir` records no way back. But its index holds the inode of each file of its work tree, which no archive
 * can choose. A repository with no object yet has nothing to give away.
 */
function hasIndexOf(root: string, git: HostGit): boolean {
  const text = git.ask('ls-files', '--debug', '-z');
  const entries = [...text.matchAll(/([^\0]+)\0(?:.*\n){2}.*\bino: (\d+)\n.*\n.*\n?/g)].filter(
    ([, , ino]) => ino !== '0',
  );
  if (text === '') return /^count: 0\n.*^in-pack: 0\n/ms.test(git.run(['count-objects', '-v']).text);
  const isHere = ([, path = '', ino = '']: RegExpExecArray) =>
    existsSync(join(root, path)) &&
    BigInt.asUintN(32, lstatSync(join(root, path), { bigint: true }).ino) === BigInt(ino);
  return entries.filter(isHere).length > entries.length / 2;
}

/** The repository that a git folder belongs to, if that folder itself says that `root` is its work tree. */
function repositoryOf(root: string, folder: string, ctx: Context): string | undefined {
  const git = new HostGit(findProgram('git', ctx), root, ctx.env).with({ GIT_DIR: folder });
  const common = git.ask('rev-parse', '--git-common-dir');
  if (!common) return undefined;
  if (!leadsTo(common, folder)) {
    const back = readGitPath(join(folder, 'gitdir'));
    const repository = dirname(dirname(folder));
    const isLinked = back && leadsTo(dirname(resolve(folder, back)), root) && basename(dirname(folder)) === 'worktrees';
    return isLinked && leadsTo(common, repository) ? repository : undefined;
  }
  const workTree = git.ask('config', 'core.worktree');
  if (workTree) return leadsTo(resolve(folder, workTree), root) ? folder : undefined;
  if (basename(folder) === '.git' || git.ask('config', '--type=bool', 'core.bare') === 'true') return undefined;

  // Edits and commits wear the evidence away, so it is remembered.
  const proof = join(ctx.home, 'git-folders', hash('sha256', `${root}\0${folder}`));
  if (existsSync(proof)) return folder;
  if (!hasIndexOf(root, git)) return undefined;
  mkdirSync(dirname(proof), { recursive: true, mode: 0o700 });
  writeFileSync(proof, '');
  return folder;
}

/**
 * What git needs outside `root`, where its `.git` only points to the repository. Anyone can write such a pointer, so it
 * counts only if the repository points back.
 */
export async function outsideGitPaths(root: string, ctx: Context): Promise<string[]> {
  const named = gitFolderOf(root);
  if (!named || !existsSync(named) || !findProgram('git', ctx)) return [];
  const folder = realpathSync(named);
  // It is there to be read already, and what it says may be a model's word.
  if ([root, ...rootsOf(ctx.place)].some((own) => isInside(own, folder))) return [];
  const repository = repositoryOf(root, folder, ctx);
  if (!repository || (await ctx.require(Workspace)).isHidden(repository)) return [];
  if (!isInside(repository, root)) return [repository];
  return readdirSync(repository, { withFileTypes: true })
    .filter((entry) => OWN_ENTRY.test(entry.name) && !entry.isSymbolicLink())
    .map(({ name }) => join(repository, name));
}
