import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import { type Context, findProgram } from '../../kernel/index.ts';
import { isInside } from '../../lib/paths.ts';
import { planMove } from './move.ts';
import { namesIn, onHost, type Program } from './programs.ts';
import type { GitState, Repository } from './types.ts';

/** What git keeps of an operation that is under way. Left behind, it would make the next commit a merge. */
const OPERATION_FILES = [
  ...['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'MERGE_AUTOSTASH', 'SQUASH_MSG', 'AUTO_MERGE'],
  ...['CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD', 'rebase-merge', 'rebase-apply', 'sequencer'],
];
/** The stack of stashes is the log of their ref. */
const STASH_LOG = 'logs/refs/stash';

function stampOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false, bigint: true });
  return stats ? `${stats.ino} ${stats.ctimeNs} ${stats.size}` : '';
}

/** A file, or all that a folder holds, from `base`. */
function entriesUnder(base: string, name: string, kind: 'isFile' | 'isDirectory'): string[] {
  const stats = lstatSync(join(base, name), { throwIfNoEntry: false });
  const inner = stats?.isDirectory() ? readdirSync(join(base, name), { recursive: true, withFileTypes: true }) : [];
  const found = inner
    .filter((entry) => entry[kind]())
    .map((entry) => relative(base, join(entry.parentPath, entry.name)));
  return stats?.[kind]() ? [name, ...found] : found;
}

export class HostRepository implements Repository {
  readonly git: Program;
  readonly top: string;
  readonly ctx: Context;
  readonly #folder: string;
  readonly #own: string;
  readonly #common: string;
  readonly #cache = new Map<string, { stamp: string; value: unknown }>();

  private constructor(folder: string, top: string, own: string, common: string, ctx: Context) {
    const git = onHost(ctx, folder);
    this.#folder = folder;
    this.top = top;
    this.#own = own;
    this.#common = common;
    // Whatever appears in the folder later cannot stand in for the repository.
    const env = { GIT_DIR: this.#own, GIT_WORK_TREE: this.top, GIT_OPTIONAL_LOCKS: '0' };
    this.git = (argv, options) => git(argv, { ...options, env: { ...env, ...options?.env } });
    this.ctx = ctx;
  }

  static async open(folder: string, ctx: Context): Promise<Repository | undefined> {
    let top = folder;
    for (; !existsSync(join(top, '.git')); top = dirname(top)) if (dirname(top) === top) return undefined;
    if (!findProgram('git', ctx)) return undefined;
    const ask = ['git', 'rev-parse', '--show-toplevel', '--absolute-git-dir', '--git-common-dir'];
    const { code, text } = await onHost(ctx, top)(ask, { mayFail: true });
    const [shown = '', own = '', common = ''] = text.split('\n');
    if (code !== 0 || resolve(shown) !== top) return undefined;
    const repository = new HostRepository(folder, top, resolve(own), resolve(top, common), ctx);
    // A repository of dotfiles in the home folder has nothing to do with the projects below it.
    return top === folder || (await repository.tracked()).size > 0 ? repository : undefined;
  }

  /** Where a part of the state is kept. */
  pathOf(name: string): string {
    return join(name === STASH_LOG ? this.#common : this.#own, name);
  }

  /** A path from the top of the work tree, as seen from the folder. */
  fromTop(path: string): string {
    return this.top === this.#folder ? path : relative(this.#folder, join(this.top, path)).replaceAll(sep, '/');
  }

  stamp(): string {
    // A ref is written by renaming a file, which shows on its folder.
    const shared = ['refs/heads', 'refs/tags'].flatMap((name) => entriesUnder(this.#common, name, 'isDirectory'));
    return [
      ...[...shared, 'refs', 'packed-refs', 'reftable'].map((name) => join(this.#common, name)),
      ...['HEAD', 'reftable', ...this.#files()].map((name) => this.pathOf(name)),
    ]
      .map(stampOf)
      .join();
  }

  async state(): Promise<GitState> {
    const files = this.#files().map((name) => [name, readFileSync(this.pathOf(name))] as const);
    const format = '--format=%(refname) %(objectname)';
    const { text } = await this.git(['git', 'for-each-ref', format, 'refs/heads', 'refs/tags', 'refs/stash']);
    const { text: branch } = await this.git(['git', 'symbolic-ref', '-q', 'HEAD'], { mayFail: true });
    const head = branch || (await this.head());
    return new Map([['refs', Buffer.from(`HEAD ${head}\n${text}`)], ...files]);
  }

  head(): Promise<string | undefined> {
    const ask = ['git', 'rev-parse', '-q', '--verify', 'HEAD^{commit}'];
    return this.#cached('head', this.stamp(), async () => (await this.git(ask, { mayFail: true })).text || undefined);
  }

  tracked(): Promise<ReadonlySet<string>> {
    const list = async () => new Set(namesIn((await this.git(['git', 'ls-files', '-z'], { mayFail: true })).text));
    return this.#cached('tracked', stampOf(this.pathOf('index')), list);
  }

  async filesAt(commit: string): Promise<ReadonlyMap<string, string>> {
    const { text } = await this.git(['git', 'ls-tree', '-r', '-z', commit], { mayFail: true });
    return new Map(Array.from(text.matchAll(/\d+ blob (\w+)\t([^\0]+)\0/g), ([, id = '', path = '']) => [path, id]));
  }

  async differences(from: string | undefined, to: string | undefined) {
    const orEmpty = async (commit?: string) =>
      commit ?? (await this.git(['git', 'hash-object', '-t', 'tree', '--stdin'], { mayFail: true })).text;
    const ask = [
      'git',
      'diff-tree',
      '-r',
      '-z',
      '--name-only',
      '--no-renames',
      await orEmpty(from),
      await orEmpty(to),
      '--',
    ];
    const { code, text } = await this.git(ask, { mayFail: true });
    return code === 0 ? namesIn(text).map((path) => this.fromTop(path)) : undefined;
  }

  async blobs(ids: readonly string[]): Promise<ReadonlyMap<string, Buffer>> {
    const ask = ['git', '--no-replace-objects', 'cat-file', '--batch'];
    const { bytes } = await this.git(ask, { input: `${ids.join('\n')}\n`, mayFail: true });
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

  async ignored(paths: readonly string[]): Promise<ReadonlyMap<string, string>> {
    const tracked = await this.tracked();
    // With "./", no name is read as a pathspec's magic.
    const input = paths.flatMap((path) => (tracked.has(path) ? [] : `./${path}\0`)).join('');
    if (!input) return new Map();
    const ask = ['git', 'check-ignore', '--no-index', '--stdin', '-z', '--verbose'];
    const { text } = await this.git(ask, { input, mayFail: true, seconds: 3 + paths.length / 5000 });
    const matches = [...text.matchAll(/([^\0]*)\0\d*\0([^\0]*)\0([^\0]*)\0/g)].filter(
      ([, , rule]) => rule?.[0] !== '!',
    );
    const sourceOf = (file: string) => (isInside(this.top, resolve(this.top, file)) ? this.fromTop(file) : file);
    return new Map(matches.map(([, source = '', , path = '']) => [posix.normalize(path), sourceOf(source)]));
  }

  planMove(moves: readonly { from: GitState; to: GitState }[], keepAs: string) {
    return planMove(this, moves, keepAs);
  }

  #files(): string[] {
    const own = ['index', ...OPERATION_FILES].flatMap((name) => entriesUnder(this.#own, name, 'isFile'));
    return [...own, ...entriesUnder(this.#common, STASH_LOG, 'isFile')];
  }

  async #cached<T>(name: string, stamp: string, work: () => Promise<T>): Promise<T> {
    const known = this.#cache.get(name);
    if (known?.stamp === stamp) return known.value as T;
    const value = await work();
    this.#cache.set(name, { stamp, value });
    return value;
  }
}
