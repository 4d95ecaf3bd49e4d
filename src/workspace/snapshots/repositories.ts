import { basename, dirname, join } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { type GitState, OpenRepository, type Repository } from '../git/types.ts';
import { digestOf } from './contents.ts';
import { childOf, isDiverted, parentsOf } from './paths.ts';
import type { Vault } from './vault.ts';
import { type Change, partsOf, type Version, versionOf } from './version.ts';

/** For each repository by its folder, the versions of its state's parts. */
export type States = Readonly<Record<string, Readonly<Record<string, Version>>>>;

/** The commit of each repository by its folder. It is empty before the first commit. */
export type Heads = Readonly<Record<string, string>>;

const statePath = (folder: string, part: string): string => childOf(folder, `.git/${part}`);

export function splitStatePath(path: string): { folder: string; part: string } {
  const [, folder = '', part = ''] = /^(?:(.*?)\/)??\.git\/(.*)$/s.exec(path) ?? [];
  return { folder, part };
}

export const stateFrom = (vault: Vault, parts: readonly (readonly [string, Version])[]): GitState =>
  new Map(parts.flatMap(([part, version]) => (version ? [[part, vault.content(version) ?? Buffer.alloc(0)]] : [])));

/** The repositories that a folder is in or holds, each known by its own folder from there. The outermost is at "". */
export class FolderRepositories {
  readonly #vault: Vault;
  readonly #ctx: Context;
  readonly #opened = new Map<string, { inode?: number; repository: Promise<Repository | undefined> }>();
  readonly #states = new WeakMap<Repository, { stamp: string; parts: States[string] }>();
  #folders: readonly string[] = [''];

  constructor(vault: Vault, ctx: Context) {
    this.#vault = vault;
    this.#ctx = ctx;
  }

  /** Learns of the nested ones from the protected paths that a scan has found. */
  setFrom(protectedPaths: Iterable<string>): void {
    const nested = [...protectedPaths].filter((path) => basename(path) === '.git' && path !== '.git');
    this.#folders = ['', ...nested.map((path) => dirname(path))];
  }

  async at(folder: string): Promise<Repository | undefined> {
    const real = join(this.#vault.root, folder);
    const inode = lstatIfPresent(join(real, '.git'))?.ino;
    if (folder && (!inode || isDiverted(this.#vault.root, `${folder}/.git`))) return undefined;
    const known = this.#opened.get(folder);
    if (known && known.inode === inode) return known.repository;
    const repository = this.#ctx.require(OpenRepository).then((open) => open(real, this.#ctx));
    this.#opened.set(folder, { inode, repository });
    return repository;
  }

  async all(): Promise<[string, Repository][]> {
    const found: [string, Repository][] = [];
    for (const folder of this.#folders) {
      const repository = await this.at(folder);
      if (repository) found.push([folder, repository]);
    }
    return found;
  }

  async heads(): Promise<Heads> {
    const heads: Record<string, string> = {};
    for (const [folder, repository] of await this.all()) heads[folder] = (await repository.head()) ?? '';
    return heads;
  }

  /** The files that a commit, a checkout or a merge has involved since. */
  async filesMovedSince(heads: Heads): Promise<Set<string>> {
    const paths = new Set<string>();
    for (const [folder, before] of Object.entries(heads)) {
      const repository = await this.at(folder);
      const now = await repository?.head();
      if ((now ?? '') === before) continue;
      for (const path of (await repository?.differences(before || undefined, now)) ?? [])
        paths.add(childOf(folder, path));
    }
    return paths;
  }

  async keepStates(): Promise<States> {
    const states: Record<string, States[string]> = {};
    for (const [folder, repository] of await this.all()) states[folder] = await this.#keepState(repository);
    return states;
  }

  /** Every part of each state that has changed, since one part can be understood only beside the others. */
  async changesSince(states: States): Promise<Change[]> {
    const changes: Change[] = [];
    for (const [folder, before] of Object.entries(states)) {
      const repository = await this.at(folder);
      const after = repository ? await this.#keepState(repository) : {};
      const parts = Object.keys({ ...before, ...after });
      if (after.refs && before.refs && parts.some((part) => before[part] !== after[part]))
        changes.push(
          ...parts.map((part) => ({
            path: statePath(folder, part),
            before: before[part] ?? null,
            after: after[part] ?? null,
          })),
        );
    }
    return changes;
  }

  /** Those of some paths that the nearest repository ignores. A file of rules that hides itself counts only if it `isTrusted`. */
  async ignored(paths: readonly string[], isTrusted: (rules: string) => boolean): Promise<Set<string>> {
    const { root } = this.#vault;
    // Git gives up at a path that leads through a link.
    const reachable = [...Map.groupBy(paths, (path) => dirname(path)).values()].filter(
      ([first = '']) => !isDiverted(root, first),
    );
    const ownerOf = (path: string) => parentsOf(path).find((parent) => this.#folders.includes(parent)) ?? '';
    const ignored = new Set<string>();
    for (const [folder, own] of Map.groupBy(reachable.flat(), ownerOf)) {
      const repository = await this.at(folder);
      const sources =
        (await repository?.ignored(own.map((path) => path.slice(folder ? folder.length + 1 : 0)))) ??
        new Map<string, string>();
      const doubtful = [...new Set(sources.values())].filter((source) => !isTrusted(childOf(folder, source)));
      const hidden = await repository?.ignored(doubtful);
      for (const [path, source] of sources) if (!hidden?.has(source)) ignored.add(childOf(folder, path));
    }
    return ignored;
  }

  /** A repository that cannot be read has no parts. */
  async #keepState(repository: Repository): Promise<States[string]> {
    const stamp = repository.stamp();
    const known = this.#states.get(repository);
    const { contents, db } = this.#vault;
    const isKept = (version: Version) => contents.has(partsOf(version).content);
    if (known?.stamp === stamp && Object.values(known.parts).every(isKept)) return known.parts;
    const state = await repository.state().catch((): GitState => new Map());
    const keep = ([part, bytes]: [string, Buffer]) => {
      const digest = digestOf(bytes);
      contents.keep(digest, bytes);
      return [part, versionOf('state', 0, digest)];
    };
    const parts = db.withoutSync(() => db.transaction(() => Object.fromEntries(Array.from(state, keep))));
    this.#states.set(repository, { stamp, parts });
    return parts;
  }
}
