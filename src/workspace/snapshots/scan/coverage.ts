import type { Dirent } from 'node:fs';
import { basename, join } from 'node:path';
import { lstatIfPresent, stampOf } from '../../../lib/file-system.ts';
import { childOf, parentsOf, walkFolders } from '../relative-paths.ts';

/** A cache is made again without anyone's asking, so its changes are not worth a word. */
export const isCache = (path: string): boolean =>
  /(^|\/)(__pycache__|\.\w+_cache|\.cache|\.vite[\w-]*|\.gradle|\.turbo)$/.test(path);

/** What is followed although it lies in a folder that tools can make again: tracked files, and whole repositories. */
export class Coverage {
  readonly #root: string;
  readonly #repositories = new Set<string>();
  /** The covered paths, and the folders that lead to them. */
  readonly #paths = new Set<string>();
  readonly #searched = new Map<string, string>();
  readonly #seen = new WeakMap<object, string>();

  constructor(root: string) {
    this.#root = root;
  }

  has(path: string): boolean {
    return this.#paths.has(path);
  }

  isRepository(path: string): boolean {
    return this.#repositories.has(path);
  }

  /** Takes in the repositories in some uncovered folders, each of which is searched again when its top changes. Gives those that are new. */
  async addRepositories(uncovered: Iterable<string>, signal?: AbortSignal): Promise<string[]> {
    const found: string[] = [];
    const enter = (folder: string, entries: readonly Dirent[]) => {
      if (!entries.some(({ name }) => name === '.git')) return entries;
      found.push(folder);
      return [];
    };
    const stamps = Array.from(uncovered, (path) => [path, stampOf(lstatIfPresent(join(this.#root, path)))] as const);
    const starts = stamps.filter(([path, stamp]) => this.#searched.get(path) !== stamp && !isCache(path));
    for (const [start] of starts) await walkFolders(this.#root, start, enter, signal);
    for (const [start, stamp] of starts) this.#searched.set(start, stamp);
    for (const path of found) this.#repositories.add(path);
    return this.#add(found);
  }

  /** Takes in the files that a repository at `folder` tracks in the uncovered folders. Gives those that are new. */
  addTracked(folder: string, tracked: ReadonlySet<string>, uncovered: ReadonlySet<string>): string[] {
    const key = [...uncovered].join('\0');
    if (this.#seen.get(tracked) === key) return [];
    this.#seen.set(tracked, key);
    const names = [...new Set(Array.from(uncovered, (path) => `${basename(path)}/`))];
    const candidates = [...tracked].filter((path) => names.some((name) => path.includes(name)));
    const paths = candidates.map((path) => childOf(folder, path));
    return this.#add(paths.filter((path) => parentsOf(path).some((parent) => uncovered.has(parent))));
  }

  #add(paths: readonly string[]): string[] {
    const added = paths.filter((path) => !this.#paths.has(path));
    for (const path of added) for (const each of [path, ...parentsOf(path)]) this.#paths.add(each);
    return added.filter((path) => lstatIfPresent(join(this.#root, path)));
  }
}
