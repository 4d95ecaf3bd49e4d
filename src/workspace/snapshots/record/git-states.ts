import { basename, dirname, join } from 'node:path';
import type { Context } from '../../../kernel/index.ts';
import { lstatIfPresent, tryRead } from '../../../lib/file-system.ts';
import { Repository } from '../../git/repository.ts';
import { childOf, isBehindLink, parentsOf } from '../relative-paths.ts';
import type { Heads, States } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { type Change, partsOf, type Version, versionOf } from '../store/version.ts';

/** The repositories that a folder is in or holds, each known by its own folder from there. The outermost is at "". */
export class FolderRepositories {
  readonly #store: SnapshotStore;
  readonly #ctx: Context;
  readonly #opened = new Map<string, { inode?: number; repository: Repository | undefined }>();
  readonly #states = new WeakMap<Repository, { stamp: string; parts: States[string] }>();
  #folders: readonly string[] = [''];

  constructor(store: SnapshotStore, ctx: Context) {
    this.#store = store;
    this.#ctx = ctx;
  }

  /** Learns of the nested ones from the protected paths that a scan has found. */
  setFrom(protectedPaths: Iterable<string>): void {
    const nested = [...protectedPaths].filter((path) => basename(path) === '.git' && path !== '.git');
    this.#folders = ['', ...nested.map((path) => dirname(path))];
  }

  at(folder: string): Repository | undefined {
    const real = join(this.#store.root, folder);
    const inode = lstatIfPresent(join(real, '.git'))?.ino;
    if (folder && (!inode || isBehindLink(this.#store.root, `${folder}/.git`))) return undefined;
    const known = this.#opened.get(folder);
    const opened = known && known.inode === inode ? known : { inode, repository: Repository.open(real, this.#ctx) };
    this.#opened.set(folder, opened);
    return opened.repository;
  }

  all(): (readonly [string, Repository])[] {
    return this.#folders.flatMap((folder) => {
      const repository = this.at(folder);
      return repository ? [[folder, repository] as const] : [];
    });
  }

  heads(): Heads {
    return Object.fromEntries(this.all().map(([folder, repository]) => [folder, repository.head() ?? '']));
  }

  /** The files that a commit, a checkout or a merge has involved since. */
  filesMovedSince(heads: Heads): Set<string> {
    const paths = Object.entries(heads).flatMap(([folder, before]) => {
      const repository = this.at(folder);
      const now = repository?.head();
      const moved = (now ?? '') === before ? [] : repository?.differences(before || undefined, now);
      return moved?.map((path) => childOf(folder, path)) ?? [];
    });
    return new Set(paths);
  }

  keepStates(): States {
    return Object.fromEntries(this.all().map(([folder, repository]) => [folder, this.#keepState(repository)]));
  }

  /** Every part of each state that has changed, since one part can be understood only beside the others. */
  changesSince(states: States): Change[] {
    return Object.entries(states).flatMap(([folder, before]) => {
      const repository = this.at(folder);
      const after = repository ? this.#keepState(repository) : {};
      const parts = Object.keys({ ...before, ...after });
      if (!after.refs || !before.refs || parts.every((part) => before[part] === after[part])) return [];
      const pathOf = (part: string) => childOf(folder, `.git/${part}`);
      return parts.map((part) => ({ path: pathOf(part), before: before[part] ?? null, after: after[part] ?? null }));
    });
  }

  /** The same, for an outermost repository that has just been made. */
  changesSinceInit(): Change[] {
    const head = this.at('')?.git.ask('symbolic-ref', '-q', 'HEAD');
    if (!head) return [];
    const refs = this.#store.batch(() => this.#store.contents.keep(Buffer.from(`HEAD ${head}\n`)));
    return this.changesSince({ '': { refs: versionOf('state', 0, refs) } });
  }

  /** Those of some paths that the nearest repository ignores. A file of rules that hides itself counts only if it `isTrusted`. */
  ignored(paths: readonly string[], isTrusted: (rules: string) => boolean): Set<string> {
    const { root } = this.#store;
    // Git gives up at a path that leads through a link.
    const reachable = [...Map.groupBy(paths, (path) => dirname(path)).values()].filter(
      ([first = '']) => !isBehindLink(root, first),
    );
    const ownerOf = (path: string) => parentsOf(path).find((parent) => this.#folders.includes(parent)) ?? '';
    const ignored = new Set<string>();
    for (const [folder, own] of Map.groupBy(reachable.flat(), ownerOf)) {
      const repository = this.at(folder);
      const sources =
        repository?.ignored(own.map((path) => path.slice(folder ? folder.length + 1 : 0))) ?? new Map<string, string>();
      const untrusted = [...new Set(sources.values())].filter((source) => !isTrusted(childOf(folder, source)));
      const hidden = repository?.ignored(untrusted);
      for (const [path, source] of sources) if (!hidden?.has(source)) ignored.add(childOf(folder, path));
    }
    return ignored;
  }

  /** A repository that cannot be read has no parts. */
  #keepState(repository: Repository): States[string] {
    const stamp = repository.stamp();
    const known = this.#states.get(repository);
    const { contents } = this.#store;
    const isKept = (version: Version) => contents.has(partsOf(version).content);
    if (known?.stamp === stamp && Object.values(known.parts).every(isKept)) return known.parts;
    const state = tryRead(() => repository.state()) ?? [];
    const keep = ([part, bytes]: [string, Buffer]) => [part, versionOf('state', 0, contents.keep(bytes))];
    const parts = this.#store.batch(() => Object.fromEntries(Array.from(state, keep)));
    this.#states.set(repository, { stamp, parts });
    return parts;
  }
}
