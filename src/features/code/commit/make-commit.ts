import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { type Context, type FileChange, findProgram, HeddleError, type Reach, warning } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import { HostGit, literalPaths, namesIn } from '../../../lib/git.ts';
import { type Program, Stage, throughRunner } from './stage.ts';

const MAX_FILES = 2000;
const NOT_SIGNED = 'The commit is not signed.';
const PACK_NEW_OBJECTS = 'git rev-list --objects "$1" --not "$2" | git pack-objects -q --stdout';

const refuse = (why: string) => new HeddleError('not_committed', `Nothing was committed: ${why}`);

const isRealFolder = (path: string) => existsSync(path) && realpathSync(path) === path;

function inNestedRepository(root: string, path: string): boolean {
  if (dirname(path) === '.') return false;
  const folder = join(root, dirname(path));
  return (existsSync(join(folder, '.git')) && isRealFolder(folder)) || inNestedRepository(root, dirname(path));
}

function committable(host: HostGit, root: string, changed: readonly string[]): string[] {
  const paths = changed.filter(
    (path) => !inNestedRepository(root, path) && !/(^|\/)(\.git|heddle\.toml)\.set-aside/.test(path),
  );
  // git gives up at a path that leads through a link. Such a file is gone, so whether it is ignored does not matter.
  const reachable = paths.filter((path) => isRealFolder(join(root, dirname(path))));
  const options = { input: literalPaths(reachable), mayFail: true, seconds: 10 };
  const { code, text, errors } = host.run(['check-ignore', '-z', '--stdin'], options);
  if (code > 1) throw refuse(`git could not say which files are ignored: ${clip(errors.trim(), 500)}`);
  const ignored = new Set(namesIn(text));
  return paths.filter((path) => !ignored.has(`./${path}`));
}

/** The user may have saved a file while a command ran, so the model must say which of such files are its own. */
function unclaimedFiles(
  paths: readonly string[],
  changes: ReadonlyMap<string, readonly FileChange[]>,
  include: readonly string[] | undefined,
): Set<string> {
  const isUnchanged = (own: readonly FileChange[] = []) => !own[0]?.before && !own.at(-1)?.after;
  const seen = paths.filter(
    (path) => changes.get(path)?.some(({ named }) => !named) && !isUnchanged(changes.get(path)),
  );
  if (!include && seen.length > 0)
    throw refuse(
      `these changed while your commands ran, so some may be the user's work: ${clip(seen.join(', '), 4000)}. Call it again, with those that your commands changed in "include".`,
    );
  const wanted = (include ?? []).map((path) => posix.normalize(path).replace(/\/$/, ''));
  return new Set(seen.filter((path) => !wanted.some((each) => path === each || path.startsWith(`${each}/`))));
}

async function checkReady(host: HostGit, run: Program, paths: readonly string[]): Promise<void> {
  if (paths.length > MAX_FILES)
    throw refuse(
      `the run changed ${paths.length} files, and the limit is ${MAX_FILES}. Add generated files to .gitignore.`,
    );
  for (const marker of ['MERGE_HEAD', 'REBASE_HEAD', 'CHERRY_PICK_HEAD']) {
    if (host.run(['rev-parse', '-q', '--verify', marker], { mayFail: true }).code === 0)
      throw refuse('a merge or a rebase is under way. Finish it with git.');
  }
  if (host.run(['var', 'GIT_COMMITTER_IDENT'], { mayFail: true }).code !== 0)
    throw refuse('git has no name and address for the user. Ask them to set user.name and user.email.');
  const staged = namesIn((await run(['git', 'diff', '--cached', '--name-only', '--no-renames', '-z'])).text).find(
    (path) => paths.includes(path),
  );
  if (staged) throw refuse(`${staged} has staged changes. If you staged them, use git commit. If not, ask the user.`);
}

/** Runs the repository's hooks on the staged tree, and gives the message as they left it. */
async function runHooks(stage: Stage, message: string): Promise<string> {
  const { text: hooks } = await stage.run(['git', 'rev-parse', '--path-format=absolute', '--git-path', 'hooks']);
  const file = await stage.write('message', `${message}\n`);
  for (const [name, ...args] of [['pre-commit'], ['prepare-commit-msg', file, 'message'], ['commit-msg', file]]) {
    const { code, errors } = await stage.run(
      ['sh', '-c', '[ ! -x "$1" ] || "$@" >&2', 'sh', `${hooks}/${name}`, ...args],
      { mayFail: true },
    );
    if (code !== 0) throw refuse(`the ${name} hook exited with ${code}. Its output:\n${clip(errors.trimEnd(), 8000)}`);
  }
  return (await stage.run(['cat', file])).text;
}

/** Takes a staged tree into the repository, checks that it differs from `base` only in `paths`, and moves the branch. */
function takeIn(
  { tree, base, head, pack, message }: { tree: string; base: string; head?: string; pack: Buffer; message: string },
  paths: readonly string[],
  stage: Stage,
  host: HostGit,
  ctx: Context,
) {
  using git = host.withoutConfiguration(ctx.home);
  git.run(['unpack-objects', '-q', '--strict'], { input: pack });
  const { text } = git.run(['diff-tree', '-r', '-z', '--no-renames', base, tree]);
  const differences = [...text.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)];
  const files = differences.map(([, , , path]) => path ?? '');
  const stray = files.find((path) => !paths.includes(path));
  if (stray) throw refuse(`a hook added ${stray}, which this run did not change. Ask the user to commit.`);
  const mixed = differences.find(([, , id, path = '']) => (stage.partial.get(path) ?? id) !== id)?.[3];
  if (mixed) throw refuse(`a hook staged the user's uncommitted work in ${mixed}. Ask the user to commit.`);
  const parents = head ? ['-p', head] : [];
  const { text: commit } = host.run(['commit-tree', '--no-gpg-sign', tree, ...parents], { input: `${message}\n` });
  const input = differences.map(([, mode, id, path]) => `${mode} ${id}\t${path}\0`).join('');
  git.run(['update-index', '-z', '--index-info'], { input });
  host.run(['update-ref', '-m', `commit: ${message.split('\n')[0]}`, 'HEAD', commit, head ?? '']);
  return { commit, files };
}

/**
 * Commits a session's changes, also where the repository is read-only to commands, as on macOS. The tree is built, and the hooks run, where the run's commands run. The host takes in the
 * objects, checks that only the run's files differ, and moves the branch.
 */
export async function makeCommit(
  ctx: Context,
  root: string,
  changes: readonly FileChange[],
  { message, include, reach }: { message: string; include?: readonly string[]; reach: Reach },
) {
  const host = new HostGit(findProgram('git', ctx), root, ctx.env);
  const run = throughRunner(ctx, reach);
  const byPath = Map.groupBy(
    changes.filter(({ certain }) => certain),
    ({ path }) => path,
  );
  // What has been committed or discarded since, by anyone, is no longer a change.
  const status = await run(['git', '--no-optional-locks', 'status', '--porcelain', '-z', '-uall', '--no-renames']);
  const dirty = new Set(namesIn(status.text).map((line) => line.slice('XY '.length)));
  const candidates = committable(
    host,
    root,
    [...byPath.keys()].filter((path) => dirty.has(path)),
  );
  const unclaimed = unclaimedFiles(candidates, byPath, include);
  // What a file tool did to such a file is the run's own all the same.
  for (const path of unclaimed) byPath.set(path, byPath.get(path)?.filter(({ named }) => named) ?? []);
  const paths = candidates.filter((path) => byPath.get(path)?.length);
  const others = [...new Set(changes.map(({ path }) => path))].filter(
    (path) => (dirty.has(path) && !byPath.has(path)) || inNestedRepository(root, path),
  );
  const notes =
    others.length > 0
      ? [`Left out, as changed between steps or inside a nested repository: ${clip(others.join(', '), 1000)}`]
      : [];
  if (unclaimed.size > 0)
    notes.push(`Left out what changed during commands, as not in "include": ${clip([...unclaimed].join(', '), 1000)}`);
  await checkReady(host, run, paths);

  const head = host.ask('rev-parse', '-q', '--verify', 'HEAD') || undefined;
  const { text: objects } = await run(['git', 'rev-parse', '--path-format=absolute', '--git-path', 'objects']);
  const stage = new Stage(run, (await run(['mktemp', '-d'])).text, objects, head);
  try {
    await stage.run(['git', 'read-tree', head ?? '--empty']);
    const base = head ? host.run(['rev-parse', `${head}^{tree}`]).text : host.emptyTree();
    for (const path of paths) await stage.add(path, byPath.get(path) ?? []);
    if ((await stage.run(['git', 'write-tree'])).text === base) return { commit: undefined, files: [], notes };
    const finalMessage = await runHooks(stage, message);
    const { text: tree } = await stage.run(['git', 'write-tree']);
    if (!/^[\da-f]+$/.test(tree)) throw refuse('git gave no tree.');
    const { bytes: pack } = await stage.run(['sh', '-c', PACK_NEW_OBJECTS, 'sh', tree, base]);

    const made = takeIn({ tree, base, head, pack, message: finalMessage }, paths, stage, host, ctx);
    if (host.ask('config', '--type=bool', 'commit.gpgsign') !== 'true') return { ...made, notes };
    ctx.emit(warning(`${NOT_SIGNED} To sign it: git commit --amend --no-edit --only --gpg-sign`));
    return { ...made, notes: [...notes, NOT_SIGNED] };
  } finally {
    if (!ctx.signal.aborted) await run(['rm', '-rf', stage.folder], { mayFail: true });
  }
}
