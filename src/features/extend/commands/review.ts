import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Context, currentSecrets, findProgram, gitChanges, HeddleError, patches, Workspace } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { HostGit } from '../../../lib/git.ts';
import { wordsOf } from '../../../lib/slash.ts';
import { untrusted } from '../../../lib/untrusted.ts';

// Finds what /review is about. Git runs on the host, so only in ways that start no program of the repository's.

const MAX_DIFF_LENGTH = 60_000;
const TRUNKS = ['main', 'master', 'trunk', 'develop'];

interface Patch {
  readonly path: string;
  readonly text: string;
}

interface Subject {
  readonly subject: string;
  readonly files: readonly Patch[];
}

const commitOf = (ref: string, git: HostGit) =>
  git.ask('rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`);

/** How the files as they are now differ from HEAD, or from where it left `base`. New files are included. */
async function workSince(base: string | undefined, paths: readonly string[], ctx: Context): Promise<Patch[]> {
  const { files } = await (await ctx.require(gitChanges)).findBase(base, ctx).changes();
  const { toPatch } = await ctx.require(patches);
  const isAsked = ({ path }: { path: string }) =>
    paths.length === 0 || paths.some((asked) => asked === '.' || `${path}/`.startsWith(`${asked}/`));
  return files.filter(isAsked).map((file) => ({ path: file.path, text: toPatch(file, file.path) }));
}

function between(from: string, to: string, paths: readonly string[], git: HostGit): Patch[] {
  const flags = ['-p', '-r', '-M', '--relative', '--no-ext-diff', '--no-textconv'];
  const { text } = git.run(['--literal-pathspecs', 'diff-tree', ...flags, from, to, '--', ...paths]);
  const parts = text.split(/^(?=diff --git )/m).filter(Boolean);
  return parts.map((part) => ({ path: / "?b\/(.*?)"?$/m.exec(part)?.[1] ?? '', text: part }));
}

/** Undefined if the word names no branch, commit or range. */
async function ofRevision(
  ref: string,
  paths: readonly string[],
  git: HostGit,
  ctx: Context,
): Promise<Subject | undefined> {
  const ends = ref.split(/\.{2,3}/).map((end) => commitOf(end || 'HEAD', git));
  const [from, to] = ends;
  if (!from || ends.includes('')) return undefined;
  const fork = (one: string, other: string) => git.ask('merge-base', one, other) || one;
  const elsewhere = '(the files in the workspace may be at another commit)';
  if (to) return { subject: `the changes of ${ref} ${elsewhere}`, files: between(fork(from, to), to, paths, git) };
  const isBranch = ['heads', 'remotes'].some((kind) => git.ask('show-ref', '--verify', `refs/${kind}/${ref}`));
  if (!isBranch) {
    const files = between(commitOf(`${from}^`, git) || git.emptyTree(), from, paths, git);
    return { subject: `the commit ${ref} ${elsewhere}`, files };
  }
  const isTrunk = TRUNKS.includes(ref.replace(/^(origin|upstream)\//, ''));
  const isCurrent = git.ask('symbolic-ref', '-q', '--short', 'HEAD') === ref;
  if (!isTrunk && !isCurrent && fork(from, 'HEAD') !== from)
    return { subject: `the branch ${ref} ${elsewhere}`, files: between(fork('HEAD', from), from, paths, git) };
  const base = (isCurrent && !isTrunk && TRUNKS.find((trunk) => commitOf(trunk, git))) || ref;
  return { subject: `the work since this branch left ${base}`, files: await workSince(base, paths, ctx) };
}

/** Whole files, the smallest first, so that a lock file cannot crowd out the code. */
async function diffOf(files: readonly Patch[], ctx: Context): Promise<string> {
  const secrets = await currentSecrets(
    ctx,
    files.map(({ path }) => path),
  );
  let room = MAX_DIFF_LENGTH;
  const fits = ({ text }: Patch) => {
    room -= text.length;
    return room >= 0;
  };
  const shown = new Set(files.toSorted((a, b) => a.text.length - b.text.length).filter(fits));
  const diff = files.flatMap((file) => (shown.has(file) ? secrets.hide(file.text).trimEnd() : [])).join('\n');
  const rest = files.flatMap((file) => (shown.has(file) ? [] : file.path)).join(', ');
  const more = rest && `\n\nThese changed too, and did not fit. Read those that matter: ${oneLine(rest, 4000)}`;
  return `${untrusted('the diff under review', diff)}${more}`;
}

/** The arguments are a revision, then paths, and then whatever else the person has to say. Each is optional. */
export async function subjectOfReview(rest: string, ctx: Context): Promise<Record<string, string>> {
  const workspace = await ctx.require(Workspace);
  const root = ctx.place.workspace as string;
  const git = new HostGit(findProgram('git', ctx), root, ctx.env);
  const pathOf = (word: string) =>
    [ctx.cwd, root].map((folder) => resolve(folder, word.replace(/^@/, ''))).find(existsSync);
  const words = wordsOf(rest);
  const [first = ''] = words;
  const paths: string[] = [];
  for (const [at, word] of words.entries()) {
    const path = pathOf(word);
    if (path) paths.push(workspace.display(workspace.resolve(path, 'read')) || '.');
    else if (at > 0 || !word.split(/\.{2,3}/).every((end) => commitOf(end || 'HEAD', git))) break;
  }
  const revision = first && !pathOf(first) ? await ofRevision(first, paths, git, ctx) : undefined;
  const wishes = words.slice(paths.length + (revision ? 1 : 0)).join(' ');
  if (words.length === 1 && wishes && !/\s/.test(wishes))
    throw new HeddleError(
      'invalid_input',
      `"${first}" is no branch, commit or path here. Fetch it first, or say in a few words what to look for.`,
    );

  const within = paths.length > 0 ? ` in ${paths.join(', ')}` : '';
  const canCompare = paths.length === 0 || git.ask('rev-parse', '--git-dir');
  const { subject, files } = revision ?? {
    subject: 'the uncommitted changes',
    files: canCompare ? await workSince(undefined, paths, ctx) : [],
  };
  if (files.length > 0) return { subject: subject + within, wishes, diff: await diffOf(files, ctx) };
  if (!revision && paths.length > 0) return { subject: `all the code${within}, as if it were new`, wishes };
  const advice = 'Name a branch to compare with, a commit or paths, as in: /review main';
  throw new HeddleError('invalid_input', `There is nothing to review in ${subject}${within}. ${advice}`);
}
