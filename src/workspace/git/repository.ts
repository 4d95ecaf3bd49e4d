import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix, relative, resolve, sep } from 'node:path';
import { type Context, findProgram } from '../../kernel/index.ts';
import { lstatIfPresent, stampOf } from '../../lib/file-system.ts';
import { HostGit, literalPaths, namesIn } from '../../lib/git.ts';
import { gitRoot, isInside } from '../../lib/paths.ts';

/** What git keeps of an operation that is under way. Left behind, it would make the next commit a merge. */
export const OPERATION_FILES = [
  ...['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'MERGE_AUTOSTASH', 'SQUASH_MSG', 'AUTO_MERGE'],
  ...['CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD', 'rebase-merge', 'rebase-apply', 'sequencer'],
];
/** The stack of stashes is the log of their ref. */
export const STASH_LOG = 'logs/refs/stash';

const stampAt = (path: string) => stampOf(lstatIfPresent(path));

/** A file, or all that a folder holds, from `base`. */
function entriesUnder(base: string, name: string, kind: 'isFile' | 'isDirectory'): string[] {
  const stats = lstatSync(join(base, name), { throwIfNoEntry: false });
  const inner = stats?.isDirectory() ? readdirSync(join(base, name), { recursive: true, withFileTypes: true }) : [];
  const found = inner
    .filter((entry) => entry[kind]())
    .map((entry) => relative(base, join(entry.parentPath, entry.name)));
  return stats?.[kind]() ? [name, ...found] : found;
}

/** A repository's refs, its index, and the files of a merge or a rebase that is under way, each by its name. */
export type GitState = ReadonlyMap<string, Buffer>;

/** A git repository, as seen from one folder of its work tree. Paths are relative to that folder. No method runs a hook or a filter. */
export class Repository {
  readonly git: HostGit;
  /** The same git, but started at the top of the work tree and left to find the repository from there. */
  readonly gitAtTop: HostGit;
  readonly top: string;
  /** The git directory of this work tree, and the one that it shares with the others. */
  readonly own: string;
  readonly common: string;
  readonly #folder: string;
  readonly #cache = new Map<string, { stamp: string; value: unknown }>();

  private constructor(git: HostGit, folder: string, top: string, own: string, common: string) {
    this.gitAtTop = git;
    // Whatever appears in the folder later cannot stand in for the repository.
    this.git = git.with({ GIT_DIR: own, GIT_WORK_TREE: top, GIT_OPTIONAL_LOCKS: '0' }, folder);
    this.#folder = folder;
    this.top = top;
    this.own = own;
    this.common = common;
  }

  /** The repository that tracks a folder's files, if there is one that git will open. */
  static open(folder: string, ctx: Context): Repository | undefined {
    const top = gitRoot(folder);
    const program = top && findProgram('git', ctx);
    if (!top || !program) return undefined;
    const git = new HostGit(program, top, ctx.env);
    const { code, text } = git.run(['rev-parse', '--show-toplevel', '--absolute-git-dir', '--git-common-dir'], {
      mayFail: true,
    });
    const [shown = '', own = '', common = ''] = text.split('\n');
    if (code !== 0 || resolve(shown) !== top) return undefined;
    const repository = new Repository(git, folder, top, resolve(own), resolve(top, common));
    // A repository of dotfiles in the home folder has nothing to do with the projects below it.
    return top === folder || repository.tracked().size > 0 ? repository : undefined;
  }

  /** Where a part of the state is kept. */
  pathOf(name: string): string {
    return join(name.startsWith('logs/refs/') ? this.common : this.own, name);
  }

  /** A path from the top of the work tree, as seen from the folder. */
  fromTop(path: string): string {
    return this.top === this.#folder ? path : relative(this.#folder, join(this.top, path)).replaceAll(sep, '/');
  }

  /** Differs whenever `state` would. It starts no process. */
  stamp(more: readonly string[] = []): string {
    // A ref is written by renaming a file, which shows on its folder.
    const refFolders = ['refs/heads', 'refs/tags', ...more].flatMap((name) =>
      entriesUnder(this.common, name, 'isDirectory'),
    );
    const shared = [...refFolders, 'refs', 'packed-refs', 'reftable'].map((name) => join(this.common, name));
    const own = ['HEAD', 'reftable', ...this.#files()].map((name) => this.pathOf(name));
    return [...shared, ...own].map(stampAt).join();
  }

  state(namespaces = ['refs/heads', 'refs/tags', 'refs/stash']): GitState {
    const files = this.#files().map((name) => [name, readFileSync(this.pathOf(name))] as const);
    const format = '--format=%(refname) %(objectname)';
    const text = this.git
      .run(['for-each-ref', format, ...namespaces])
      .text.replace(/^refs\/remotes\/\S*\/HEAD .*\n?/gm, '');
    const head = this.git.ask('symbolic-ref', '-q', 'HEAD') || this.head();
    return new Map([['refs', Buffer.from(`HEAD ${head}\n${text}`)], ...files]);
  }

  /** Notes which files match the index. Until then `git merge --abort` takes each new entry for an edit. */
  refreshIndex(scratch: string): void {
    using plain = this.gitAtTop.withoutConfiguration(scratch);
    const env = { GIT_WORK_TREE: this.top, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
    const args = [
      '-c',
      'core.splitIndex=false',
      'update-index',
      '-q',
      '--ignore-submodules',
      '--unmerged',
      '--refresh',
    ];
    plain.with(env, this.top).ask(...args);
  }

  /** The id of the commit that is checked out. */
  head(): string | undefined {
    return this.#cached(
      'head',
      this.stamp(),
      () => this.git.ask('rev-parse', '-q', '--verify', 'HEAD^{commit}') || undefined,
    );
  }

  tracked(): ReadonlySet<string> {
    return this.#cached(
      'tracked',
      stampAt(this.pathOf('index')),
      () => new Set(namesIn(this.git.ask('ls-files', '-z'))),
    );
  }

  /** The blob of each file in a commit. */
  filesAt(commit: string): ReadonlyMap<string, string> {
    const files = this.git.ask('ls-tree', '-r', '-z', commit).matchAll(/\d+ blob (\w+)\t([^\0]+)\0/g);
    return new Map(Array.from(files, ([, id = '', path = '']) => [path, id]));
  }

  /** The files that differ between two commits. Undefined if a commit is gone. */
  differences(from: string | undefined, to: string | undefined): string[] | undefined {
    const trees = [from, to].map((commit) => commit ?? this.git.emptyTree());
    const args = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', ...trees, '--'];
    const { code, text } = this.git.run(args, { mayFail: true });
    return code === 0 ? namesIn(text).map((path) => this.fromTop(path)) : undefined;
  }

  /** Those of some blobs that it has, by id. */
  blobs(ids: readonly string[]): ReadonlyMap<string, Buffer> {
    const input = `${ids.join('\n')}\n`;
    const { bytes } = this.git.run(['--no-replace-objects', 'cat-file', '--batch'], { input, mayFail: true });
    const found = new Map<string, Buffer>();
    for (let at = 0, end = bytes.indexOf('\n'); end !== -1; end = bytes.indexOf('\n', at)) {
      const [id = '', , size] = bytes.toString('latin1', at, end).split(' ');
      at = end + 1;
      if (size === undefined) continue;
      found.set(id, bytes.subarray(at, at + Number(size)));
      at += Number(size) + 1;
    }
    return found;
  }

  /** Those of some paths that are ignored and not tracked, each with the file whose rule says so. */
  ignored(paths: readonly string[]): ReadonlyMap<string, string> {
    const tracked = this.tracked();
    const input = literalPaths(paths.filter((path) => !tracked.has(path)));
    if (!input) return new Map();
    const args = ['check-ignore', '--no-index', '--stdin', '-z', '--verbose'];
    const { text } = this.git.run(args, { input, mayFail: true, seconds: 3 + paths.length / 5000 });
    const matches = [...text.matchAll(/([^\0]*)\0\d*\0([^\0]*)\0([^\0]*)\0/g)].filter(
      ([, , rule]) => rule?.[0] !== '!',
    );
    const sourceOf = (file: string) => (isInside(this.top, resolve(this.top, file)) ? this.fromTop(file) : file);
    return new Map(matches.map(([, source = '', , path = '']) => [posix.normalize(path), sourceOf(source)]));
  }

  #files(): string[] {
    const own = ['index', ...OPERATION_FILES].flatMap((name) => entriesUnder(this.own, name, 'isFile'));
    return [...own, ...entriesUnder(this.common, STASH_LOG, 'isFile')];
  }

  #cached<T>(name: string, stamp: string, read: () => T): T {
    if (this.#cache.get(name)?.stamp !== stamp) this.#cache.set(name, { stamp, value: read() });
    return this.#cache.get(name)?.value as T;
  }
}
