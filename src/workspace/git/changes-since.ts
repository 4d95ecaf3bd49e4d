// How the files of a workspace differ from a commit, whoever changed them.

import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { namesIn } from '../../lib/git.ts';
import { gitRoot } from '../../lib/paths.ts';
import { versionAt } from '../copies/copied-tree.ts';
import type { FilePair } from '../snapshots/changes.ts';
import { isBehindLink } from '../snapshots/relative-paths.ts';
import type { FileVersion } from '../snapshots/store/version.ts';
import { requireRoot, Workspace } from '../workspace.ts';
import { Repository } from './repository.ts';

const SUBMODULE = '160000';
const LINK = '120000';

/** The commit that a change starts from. */
export interface Base {
  /** Undefined in a repository that has no commit yet. */
  readonly commit: string | undefined;
  /** When it was made, in milliseconds since the epoch. */
  readonly time: number;
  /** The text of a file in it. */
  read(path: string): string | undefined;
  /** The files that differ from it now, staged or not, with those that are new and not ignored. */
  changes(): Promise<{ files: (FilePair & { readonly path: string })[]; submodules: string[] }>;
  isIgnored(path: string): boolean;
}

const withLineFeeds = (content: Buffer | undefined) => content?.toString('latin1').replaceAll('\r\n', '\n');

/** Git stores a file with other line ends than it has on disk, and only a pointer to one that is in LFS. */
const isSame = ({ before, after }: FilePair) =>
  before?.kind === after?.kind &&
  (withLineFeeds(before?.content)?.startsWith('version https://git-lfs') ||
    (withLineFeeds(before?.content) === withLineFeeds(after?.content) &&
      !(((before?.mode ?? 0) ^ (after?.mode ?? 0)) & 0o100)));

/** A version from git, with the mode that it would have on disk beside `now`. */
function checkedOut(gitMode: string, content: Buffer | undefined, now: FileVersion | undefined): FileVersion {
  if (gitMode === LINK) return { kind: 'link', mode: 0o777, content };
  const isExecutable = gitMode === '100755';
  const mode = now && !!(now.mode & 0o100) === isExecutable ? now.mode : isExecutable ? 0o755 : 0o644;
  return { kind: 'file', mode, content };
}

function commitFor(ref: string | undefined, repository: Repository): string | undefined {
  const head = repository.head();
  if (ref === undefined) return head;
  const named = repository.git.ask('rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`);
  if (!named) throw new HeddleError('invalid_input', `There is no commit or branch "${ref}" here. Fetch it first.`);
  const shared = head && repository.git.ask('merge-base', named, head);
  if (shared) return shared;
  const advice = 'In a shallow clone, fetch more history, as with: git fetch --unshallow';
  throw new HeddleError('invalid_input', `"${ref}" and HEAD have no commit in common. ${advice}`);
}

/** Where HEAD branched from `ref`, or with none, HEAD itself. No hook or filter of the repository's runs. */
export function findBase(ref: string | undefined, ctx: Context): Base {
  const root = requireRoot(ctx.place);
  const repository = Repository.open(root, ctx);
  if (!repository)
    throw new HeddleError(
      'invalid_input',
      `${root} is in no git repository, so there is no original to compare it with.`,
    );
  const { git, gitAtTop } = repository;
  const commit = commitFor(ref, repository);

  async function changes() {
    const { isHidden } = await ctx.require(Workspace);
    using plain = gitAtTop.withoutConfiguration(tmpdir());
    const args = [
      'diff-index',
      '-z',
      '--relative',
      '--no-renames',
      '--ignore-submodules=dirty',
      commit ?? git.emptyTree(),
      '--',
    ];
    const listed = plain.with({ GIT_WORK_TREE: gitRoot(root) }, root).run(args).text;
    const untracked = namesIn(git.run(['ls-files', '-z', '--others', '--exclude-standard']).text);
    const candidates = new Map<string, { mode: string; id: string } | undefined>(
      untracked.map((path) => [path, undefined]),
    );
    const submodules: string[] = [];
    for (const [, mode = '', id = '', path = ''] of listed.matchAll(/:(\d+) \d+ (\w+) \w+ \w+\0([^\0]+)\0/g))
      if (mode === SUBMODULE) submodules.push(path);
      else candidates.set(path, Number(mode) ? { mode, id } : undefined);
    const blobs = repository?.blobs([...candidates.values()].flatMap((entry) => entry?.id ?? []));
    const pairs = Array.from(candidates, ([path, entry]) => {
      const after = isBehindLink(root, path) || isHidden(join(root, path)) ? undefined : versionAt(join(root, path));
      const content = entry && blobs?.get(entry.id);
      if (entry && !content)
        throw new HeddleError(
          'not_found',
          `This clone lacks the original of ${path}. Fetch it, as with: git fetch --refetch`,
        );
      return { path, before: entry && checkedOut(entry.mode, content, after), after };
    });
    const files = pairs
      .filter((pair) => !isSame(pair) && !isHidden(join(root, pair.path)))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
    return { files, submodules };
  }

  return {
    commit,
    time: commit ? Number(/^committer .* (\d+) \S+$/m.exec(git.ask('cat-file', 'commit', commit))?.[1]) * 1000 : 0,
    read(path) {
      const { code, bytes } = git.run(['cat-file', 'blob', `${commit}:./${path}`], { mayFail: true });
      return code === 0 ? bytes.toString() : undefined;
    },
    changes,
    isIgnored: (path) => repository.ignored([path]).size > 0,
  };
}
