// Works out the repository and the commit that a queued run starts from.

import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Context, HeddleError, notice, type Revision, warning } from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import { expandHome } from '../../lib/paths.ts';
import { git } from './git.ts';

export const isCommitId = (text: string): boolean => /^([\da-f]{40}|[\da-f]{64})$/.test(text);

/** As git reads it: a scheme, or a colon before any slash. */
const isUrl = (repository: string) => /^[^/]+:/.test(repository);

const invalid = (message: string) => new HeddleError('invalid_input', message);

/** The journal is shared, and each worker has credentials of its own. An ssh user's name is part of the address. */
function withoutCredentials(url: string, ctx: Context): string {
  const bare = url.replace(/^(https?:\/\/)[^/]*@/i, '$1').replace(/^(\w+:\/\/[^/:@]*):[^/]*@/, '$1@');
  if (bare !== url) ctx.emit(notice("The credentials in the repository's URL are left out. Workers use their own."));
  return bare;
}

async function commitIn(folder: string, name: string, ctx: Context): Promise<string> {
  const commit = await git(folder, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`], ctx);
  if (isCommitId(commit)) return commit;
  throw invalid(
    name === 'HEAD'
      ? `${folder} is not a git repository with a commit, so no worker could fetch it.`
      : `${folder} has no commit, branch or tag "${name}".`,
  );
}

async function commitAt(url: string, name: string, ctx: Context): Promise<string> {
  if (isCommitId(name.toLowerCase())) return name.toLowerCase();
  const failure = 'The repository could not be read';
  const listing = await git(ctx.cwd, ['ls-remote', '--', url, name, `${name}^{}`], ctx, { failure }).catch((error) => {
    ctx.signal.throwIfAborted();
    throw invalid(`${messageOf(error)} If only the workers can reach it, give --commit a whole commit id.`);
  });
  const ids = new Map(listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]));
  const refs = [name, `refs/tags/${name}`, `refs/heads/${name}`].flatMap((ref) => [`${ref}^{}`, ref]);
  const commit = refs.map((ref) => ids.get(ref)).find(Boolean);
  if (commit) return commit;
  throw invalid(`The repository has no branch or tag "${name}". A commit there needs its whole id.`);
}

async function ofWorkspace(folder: string, name: string, ctx: Context): Promise<Revision> {
  if (!existsSync(join(folder, '.git'))) {
    const advice = 'Name one with --repo, or pass --no-workspace.';
    throw invalid(`A queued run starts from a commit, and ${folder} is not the top of a git repository. ${advice}`);
  }
  const [commit, listed] = await Promise.all([commitIn(folder, name, ctx), git(folder, ['remote'], ctx)]);
  const remotes = listed.split('\n');
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  if (!remote) {
    ctx.emit(notice('This repository has no remote, so only a worker that sees this folder can take the run.'));
    return { repository: folder, commit };
  }
  const [url, holder] = await Promise.all([
    git(folder, ['remote', 'get-url', '--', remote], ctx, { failure: `The remote ${remote} could not be read` }),
    git(folder, ['for-each-ref', '--count=1', '--contains', commit, `refs/remotes/${remote}`], ctx),
  ]);
  if (!holder)
    ctx.emit(warning(`Commit ${commit.slice(0, 10)} is not known to be on ${remote}. Push it, if it is not.`));
  return { repository: isUrl(url) ? withoutCredentials(url, ctx) : resolve(folder, url), commit };
}

/** What a person's flags mean. With no `repo`, it is the workspace's own repository. */
export async function resolveRevision(
  { repo, commit = 'HEAD' }: { repo?: string; commit?: string },
  ctx: Context,
): Promise<Revision> {
  if (repo === undefined) return ofWorkspace(ctx.place.workspace ?? ctx.cwd, commit, ctx);
  const folder = resolve(ctx.cwd, expandHome(repo));
  if (existsSync(folder)) {
    // Inside a repository, git would answer for the one around the folder, which cannot be fetched from there.
    if (!['.git', 'HEAD'].some((name) => existsSync(join(folder, name))))
      throw invalid(`${folder} is not the top of a git repository.`);
    return { repository: realpathSync(folder), commit: await commitIn(folder, commit, ctx) };
  }
  if (!isUrl(repo)) throw invalid(`${folder} does not exist. Give --repo a URL, or the folder of a git repository.`);
  return { repository: withoutCredentials(repo, ctx), commit: await commitAt(repo, commit, ctx) };
}

/** Whether some files of a repository's folder are, or are missing, as at a commit. */
export async function matchCommit(commit: string, folder: string, paths: readonly string[], ctx: Context) {
  const here = paths.filter((path) => existsSync(join(folder, path))).sort();
  const [there, ids] = await Promise.all([
    git(folder, ['ls-tree', commit, '--', ...paths], ctx, { failure: `Commit ${commit} could not be read` }),
    here.length > 0 ? git(folder, ['hash-object', '--no-filters', '--', ...here], ctx) : '',
  ]);
  return there.replace(/^\S+ \S+ /gm, '') === here.map((path, i) => `${ids.split('\n')[i]}\t${path}`).join('\n');
}
