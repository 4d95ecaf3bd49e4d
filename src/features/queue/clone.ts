import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Context, HeddleError, machineLocks, type Revision } from 'heddle/pack';
import { literalPaths } from '../../lib/git.ts';
import { removeScratch } from '../../lib/scratch.ts';
import { git } from './git.ts';
import { isCommitId } from './revision.ts';

/** The commits of history that a run can look at. */
const DEPTH = 100;
const MAX_UNUSED_MS = 30 * 86_400_000;

const branchOf = (commit: string) => `at-${commit}`;

function dropUnused(mirrors: string): void {
  for (const path of readdirSync(mirrors).map((name) => join(mirrors, name)))
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < Date.now() - MAX_UNUSED_MS)
      removeScratch(path);
}

async function createMirror(mirror: string, { commit }: Revision, ctx: Context): Promise<void> {
  const draft = `${mirror}.new`;
  mkdirSync(dirname(mirror), { recursive: true, mode: 0o700 });
  dropUnused(dirname(mirror));
  removeScratch(draft);
  const format = `--object-format=${commit.length === 64 ? 'sha256' : 'sha1'}`;
  await git(ctx.home, ['init', '--bare', '--template=', format, draft], ctx, { failure: `${draft} could not be made` });
  renameSync(draft, mirror);
}

async function fetchInto(mirror: string, { repository, commit }: Revision, ctx: Context): Promise<void> {
  const failure = `Commit ${commit.slice(0, 10)} could not be fetched from ${repository}`;
  const fetch = (...refspecs: string[]) =>
    git(mirror, ['fetch', '--quiet', '--no-tags', '--update-shallow', '--', repository, ...refspecs], ctx, { failure });
  const branch = `refs/heads/${branchOf(commit)}`;
  // A fetch that was killed leaves these behind, and no other is under way.
  for (const path of [branch, 'shallow']) rmSync(join(mirror, `${path}.lock`), { force: true });
  try {
    await fetch(`+${commit}:${branch}`);
  } catch (refusal) {
    // An older server gives only what a branch or a tag names.
    await fetch('+refs/heads/*:refs/theirs/heads/*', '+refs/tags/*:refs/theirs/tags/*')
      .then(() => git(mirror, ['update-ref', branch, commit], ctx, { failure }))
      .catch(() => Promise.reject(refusal));
  }
}

/** A worker keeps a bare copy of each repository, so that a commit crosses the network once. */
async function mirrorWith(revision: Revision, ctx: Context): Promise<string> {
  const name = hash('sha256', revision.repository).slice(0, 24);
  const mirror = join(ctx.home, 'repositories', name);
  const mark = join(mirror, `has-${revision.commit}`);
  if (!existsSync(mark)) {
    using _lock = await (await ctx.require(machineLocks)).acquire(`repository ${name}`, { signal: ctx.signal });
    if (!existsSync(mirror)) await createMirror(mirror, revision, ctx);
    if (!existsSync(mark)) await fetchInto(mirror, revision, ctx);
    writeFileSync(mark, '');
  }
  utimesSync(mirror, new Date(), new Date());
  return mirror;
}

/** Makes an empty folder a checkout. */
export async function clone(revision: Revision, folder: string, ctx: Context): Promise<void> {
  if (!isCommitId(revision.commit)) throw new HeddleError('invalid_input', 'The run does not name a whole commit id.');
  const mirror = await mirrorWith(revision, ctx);
  const how = ['--quiet', '--no-local', '--template=', `--depth=${DEPTH}`, '--config=core.autocrlf=false'];
  await git(folder, ['clone', ...how, `--branch=${branchOf(revision.commit)}`, '--', mirror, '.'], ctx, {
    failure: `Commit ${revision.commit.slice(0, 10)} could not be checked out`,
  });
}

/** Those of some paths that git ignores. By the checkout's own rules alone, so that every worker agrees. */
export async function ignoredIn(folder: string, paths: readonly string[], ctx: Context): Promise<Set<string>> {
  if (!existsSync(join(folder, '.git'))) return new Set();
  const output = await git(folder, ['check-ignore', '--no-index', '--stdin', '-z'], ctx, {
    input: literalPaths(paths),
    settings: ['core.excludesFile=/dev/null'],
    // A run that was interrupted still has its last changes stored.
    signal: new AbortController().signal,
  });
  return new Set(output.split('\0').map((path) => path.slice('./'.length)));
}
