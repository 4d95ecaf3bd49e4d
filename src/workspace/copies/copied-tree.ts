// The files of a copy of the workspace, as they lie on this machine.

import { hash } from 'node:crypto';
import {
  accessSync,
  constants,
  copyFileSync,
  type Dirent,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HeddleError } from '../../kernel/index.ts';
import { entriesOf, lstatIfPresent, stampOf, tryRead, walk } from '../../lib/file-system.ts';
import { formatBytes, formatCount } from '../../lib/format.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import { gitFolderOf } from '../git/gitdir-pointer.ts';
import { holdsPackages } from '../sandbox/installed-packages.ts';
import { childOf, isAmong, isBehindLink, parentsOf, relativeTo } from '../snapshots/relative-paths.ts';
import { isCache } from '../snapshots/scan/coverage.ts';
import type { FileVersion } from '../snapshots/store/version.ts';

const MAX_FILES = 200_000;
const MAX_BYTES = 2e9;
const MAX_FILE_BYTES = 50e6;
/** A larger file is cloned where the file system can, and is known by its stamp. */
const MAX_HASHED_BYTES = 1e6;
const FILES_PER_TURN = 200;

/** Files by their paths from the workspace. Undefined stands for a file that is not there. */
export type Files = ReadonlyMap<string, FileVersion | undefined>;

/** What is too large to copy, and so is shown from the workspace. Commands may write to an `overlay`, and that is thrown away. */
export interface Shared {
  readonly path: string;
  readonly as: 'overlay' | 'read-only';
}

export interface CopyOptions {
  /** Whether a sandbox will mount what is shared. If not, the copy links to it. */
  readonly isMounted: boolean;
  /** Paths that must be the copy's own, even inside a folder of installed packages. */
  readonly own: readonly string[];
  isHidden(realPath: string): boolean;
  readonly signal: AbortSignal;
}

const digestOfVersion = (version: FileVersion | undefined): string | undefined =>
  version && `${version.kind} ${version.mode & 0o100} ${hash('sha256', version.content ?? '')}`;

export function versionAt(path: string): FileVersion | undefined {
  const stats = lstatIfPresent(path);
  if (stats?.isSymbolicLink()) return { kind: 'link', mode: 0o777, content: readlinkSync(path, 'buffer') };
  return stats?.isFile() ? { kind: 'file', mode: stats.mode & 0o777, content: readFileSync(path) } : undefined;
}

/** Puts a version in a path's place. The caller has seen to it that no link leads there. */
export function writeVersion(path: string, version: FileVersion | undefined): void {
  rmSync(path, { recursive: true, force: true });
  if (!version) return;
  mkdirSync(dirname(path), { recursive: true });
  if (version.kind === 'link') symlinkSync(version.content ?? '', path);
  else writeFileSync(path, version.content ?? '', { mode: version.mode, flag: 'wx' });
}

export class CopiedTree {
  readonly shared: Shared[] = [];
  /** A digest of each file as it was copied. */
  readonly digests = new Map<string, string>();
  readonly #root: string;
  readonly #folder: string;
  readonly #folders = new Set<string>();
  /** The stamps of the workspace's files when they were copied. */
  readonly #sources = new Map<string, string>();
  /** The stamps of the copy's files when they were last written here. */
  readonly #stamps = new Map<string, string>();
  /** The copied versions of the files that have been replaced since. */
  readonly #replaced = new Map<string, FileVersion | undefined>();
  #overrides: Files = new Map();
  #bytes = 0;

  private constructor(root: string, folder: string) {
    this.#root = root;
    this.#folder = folder;
  }

  static async of(root: string, folder: string, options: CopyOptions): Promise<CopiedTree> {
    const tree = new CopiedTree(root, folder);
    const own = new Set(options.own.flatMap(parentsOf));
    const pending = [''];
    for (let count = 0, path = pending.pop(); path !== undefined; path = pending.pop()) {
      if (++count % FILES_PER_TURN === 0) await nextTurn(undefined, { signal: options.signal });
      for (const name of tree.#copy(path, own, options)) pending.push(childOf(path, name));
    }
    return tree;
  }

  /** A file as it was copied. */
  read(path: string): FileVersion | undefined {
    if (this.#replaced.has(path)) return this.#replaced.get(path);
    if (!this.digests.has(path)) return undefined;
    if (this.#isUntouched(path)) return versionAt(join(this.#folder, path));
    if (this.isAsCopied(path)) return versionAt(join(this.#root, path));
    throw new HeddleError('conflict', `${path} has changed both in the workspace and in its copy.`);
  }

  digestWith(overrides: Files): string {
    const all = new Map<string, string | undefined>(this.digests);
    for (const [path, version] of overrides) all.set(path, digestOfVersion(version));
    const lines = Array.from(all, ([path, digest]) => (digest ? `${path}\0${digest}` : '')).filter(Boolean);
    return hash('sha256', lines.sort().join('\0'));
  }

  /** Whether the workspace still has the file that was copied, or still lacks it. */
  isAsCopied(path: string): boolean {
    return stampOf(lstatIfPresent(join(this.#root, path))) === (this.#sources.get(path) ?? '');
  }

  /** What has changed in the copy, but for what tools can make again. */
  changes(): Files {
    const { files, folders } = this.#strays();
    for (const folder of folders)
      walk(join(this.#folder, folder), (path, entry) => {
        if (!entry.isDirectory()) files.push(relativeTo(this.#folder, path));
        return !isRebuildable(path);
      });
    const now = (path: string) => (isBehindLink(this.#folder, path) ? undefined : versionAt(join(this.#folder, path)));
    const all = [...new Set([...files, ...this.#overrides.keys()])].map((path) => [path, now(path)] as const);
    return new Map(all.filter(([path, version]) => digestOfVersion(version) !== this.digests.get(path)));
  }

  /** Makes it what was copied, but for `overrides`. Each file that this writes is newer than any build, so it is built again. */
  reset(overrides: Files): void {
    const { files, folders } = this.#strays();
    const differs = (path: string) =>
      this.#overrides.has(path) !== overrides.has(path) || this.#overrides.get(path) !== overrides.get(path);
    const due = new Set([...files, ...[...this.#overrides.keys(), ...overrides.keys()].filter(differs)]);
    for (const path of due) this.#replaced.set(path, this.read(path));
    const versionFor = (path: string) => (overrides.has(path) ? overrides : this.#replaced).get(path);
    // All removals come first, since a command may have put a link in a folder's place.
    for (const path of [...folders, ...due]) {
      this.#stamps.delete(path);
      if (!isBehindLink(this.#folder, path)) tryRead(() => writeVersion(join(this.#folder, path), undefined));
    }
    for (const path of [...due].filter(versionFor)) {
      if (isBehindLink(this.#folder, path))
        throw new HeddleError('conflict', `${path} is in a folder that the copy shares with the workspace.`);
      writeVersion(join(this.#folder, path), versionFor(path));
      this.#noteWritten(path);
    }
    // A suite may make a test of each folder that it finds, so one that a missing file leaves empty goes too.
    for (const path of [...this.#overrides.keys(), ...overrides.keys()].filter((path) => !versionFor(path)))
      if (!isBehindLink(this.#folder, path))
        for (const parent of parentsOf(path)) tryRead(() => rmdirSync(join(this.#folder, parent)));
    this.#overrides = overrides;
  }

  #isUntouched(path: string): boolean {
    return this.#stamps.get(path) === stampOf(lstatIfPresent(join(this.#folder, path)));
  }

  /** The files that are not as they were written here, and the folders that are new. */
  #strays(): { files: string[]; folders: string[] } {
    const shared = new Set(this.shared.map(({ path }) => path));
    const needed = new Set([...this.#overrides.keys()].flatMap(parentsOf));
    const missing = new Set(this.#stamps.keys());
    const [files, folders]: [string[], string[]] = [[], []];
    walk(this.#folder, (real, entry) => {
      const path = relativeTo(this.#folder, real);
      if (isAmong(path, shared)) return false;
      if (entry.isDirectory()) {
        if (this.#folders.has(path) || needed.has(path)) return true;
        // A build stays, to speed up the next. Python's is told from its source only by size and second.
        if (!isRebuildable(real) || isCache(path)) folders.push(path);
      } else if (this.#isUntouched(path)) missing.delete(path);
      else files.push(path);
      return false;
    });
    return { files: [...new Set([...files, ...missing])], folders };
  }

  #noteWritten(path: string): void {
    this.#stamps.set(path, stampOf(lstatIfPresent(join(this.#folder, path))));
  }

  /** Copies one entry, and gives the names in it that are to be copied too. */
  #copy(path: string, own: ReadonlySet<string>, { isHidden, isMounted }: CopyOptions): string[] {
    const [from, to] = [join(this.#root, path), join(this.#folder, path)];
    const stats = from === this.#folder || isHidden(from) ? undefined : tryRead(() => lstatIfPresent(from));
    if (!stats || (stats.isDirectory() && isCache(path) && !own.has(path))) return [];
    const sharing = path && !own.has(path) ? sharingOf(from, stats) : undefined;
    if (sharing) {
      this.shared.push({ path, as: sharing });
      if (!isMounted) link(from, to, stats);
      else if (stats.isDirectory()) mkdirSync(to);
      else writeFileSync(to, '');
    } else if (stats.isDirectory()) {
      mkdirSync(to, { recursive: true });
      this.#folders.add(path);
      return entriesOf(from).map(({ name }) => name);
    } else if (stats.isFile() || stats.isSymbolicLink()) {
      this.#bytes += stats.size;
      if (this.digests.size >= MAX_FILES || this.#bytes > MAX_BYTES) {
        const limits = `${formatCount(MAX_FILES)} files or ${formatBytes(MAX_BYTES)}`;
        throw new HeddleError('too_large', `The workspace has over ${limits}, besides its installed packages.`);
      }
      // It may be gone by now.
      const digest = copyFile(from, to, stats);
      if (!digest) return [];
      this.digests.set(path, digest);
      this.#sources.set(path, stampOf(stats));
      this.#noteWritten(path);
    }
    return [];
  }
}

function sharingOf(path: string, stats: Stats): Shared['as'] | undefined {
  if (stats.isSymbolicLink()) return undefined;
  const needed = stats.isDirectory() ? constants.R_OK | constants.X_OK : constants.R_OK;
  const isClosed = tryRead(() => accessSync(path, needed) ?? true) === undefined;
  if (isClosed || basename(path) === '.git' || (stats.isFile() && stats.size > MAX_FILE_BYTES)) return 'read-only';
  return stats.isDirectory() && (isRebuildable(path) || holdsPackages(path)) ? 'overlay' : undefined;
}

/** It keeps its time, so that what was built from it is not built again. Gives its digest. */
function copyFile(from: string, to: string, stats: Stats): string | undefined {
  const isLarge = stats.size > MAX_HASHED_BYTES;
  const version = isLarge ? undefined : tryRead(() => versionAt(from));
  if (isLarge) copyFileSync(from, to, constants.COPYFILE_FICLONE);
  else if (version?.kind === 'link') symlinkSync(version.content ?? '', to);
  else if (version?.content) writeFileSync(to, version.content, { mode: version.mode });
  else return undefined;
  if (stats.isFile()) utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  return isLarge ? stampOf(stats) : digestOfVersion(version);
}

/** Links are relative, so that they hold in a container too. A build holds absolute paths, so it is left out. */
function link(from: string, to: string, stats: Stats | Dirent): void {
  const linkTo = (target: string, path: string) => symlinkSync(relative(dirname(path), target), path);
  // Git reads a pointer's path from where the pointer is found, so a link to it would lead nowhere.
  const gitFolder = basename(from) === '.git' && stats.isFile() && gitFolderOf(dirname(from));
  if (gitFolder) writeFileSync(to, `gitdir: ${relative(dirname(to), gitFolder)}\n`);
  // A package of the workspace's own is a link, and must lead to the copy's.
  else if (stats.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else if (stats.isDirectory() && /^(node_modules$|@)/.test(basename(from))) {
    // Tools keep their caches in it, so it is a folder of links.
    mkdirSync(to);
    for (const entry of entriesOf(from).filter(({ name }) => !isCache(name)))
      link(join(from, entry.name), join(to, entry.name), entry);
  } else if (!isRebuildable(from) || holdsPackages(from)) linkTo(from, to);
}
