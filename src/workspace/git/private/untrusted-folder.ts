import {
  closeSync,
  constants,
  fstatSync,
  futimesSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { entriesOf, lstatIfPresent, stampOf, tryRead, walk } from '../../../lib/file-system.ts';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const MAX_FILE_BYTES = 1e9;

/**
 * A folder that commands may be changing at this moment. No link in it is followed, so that they cannot make Heddle read
 * or write elsewhere. Node has no `openat`, so it goes through Linux's /proc.
 */
export class UntrustedFolder {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  /** Undefined unless it is a plain file. */
  read(name: string): Buffer | undefined {
    const fd = tryRead(() =>
      this.#within(dirname(name), false, (at) =>
        openSync(join(at, basename(name)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
      ),
    );
    if (fd === undefined) return undefined;
    try {
      const stats = fstatSync(fd);
      if (stats.size > MAX_FILE_BYTES) throw new Error(`${name} is over 1 GB`);
      return stats.isFile() ? readFileSync(fd) : undefined;
    } finally {
      closeSync(fd);
    }
  }

  write(name: string, content: Buffer | string, modified?: Date): void {
    this.#within(dirname(name), true, (at) => {
      const temporary = join(at, `${crypto.randomUUID()}.lock`);
      const fd = openSync(temporary, 'wx');
      try {
        writeFileSync(fd, content);
        if (modified) futimesSync(fd, modified, modified);
      } finally {
        closeSync(fd);
      }
      renameSync(temporary, join(at, basename(name)));
    });
  }

  makeFolder(name: string): void {
    this.#within(name, true, () => {});
  }

  /** Removes a file, or a folder with all that it holds. */
  remove(name: string): void {
    const isFolder = lstatIfPresent(join(this.path, name))?.isDirectory();
    for (const entry of isFolder ? entriesOf(join(this.path, name)) : []) this.remove(join(name, entry.name));
    const remove = isFolder ? rmdirSync : unlinkSync;
    tryRead(() => this.#within(dirname(name), false, (at) => remove(join(at, basename(name)))));
  }

  /** The names of all but the folders, at or under a name. They are only hints, which `read` checks. */
  list(name: string): string[] {
    const stats = lstatIfPresent(join(this.path, name));
    if (!stats?.isDirectory()) return stats ? [name] : [];
    const found: string[] = [];
    walk(join(this.path, name), (path, entry) => entry.isDirectory() || !found.push(relative(this.path, path)));
    return found;
  }

  stamp(names: readonly string[]): string {
    const files = names.flatMap((name) => this.list(name));
    return files.map((name) => `${name} ${stampOf(lstatIfPresent(join(this.path, name)))}`).join();
  }

  #within<T>(folder: string, creates: boolean, use: (path: string) => T): T {
    const open = (path: string) => openSync(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    let fd = open(this.path);
    try {
      for (const part of folder === '.' ? [] : folder.split('/')) {
        const path = `/proc/self/fd/${fd}/${part}`;
        if (creates && !lstatIfPresent(path)?.isDirectory()) {
          tryRead(() => unlinkSync(path));
          mkdirSync(path);
        }
        const inner = open(path);
        closeSync(fd);
        fd = inner;
      }
      return use(`/proc/self/fd/${fd}`);
    } finally {
      closeSync(fd);
    }
  }
}
