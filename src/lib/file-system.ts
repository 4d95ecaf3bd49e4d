// Looking at files that may change, vanish or be closed to this user at any moment.

import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from './errors.ts';

/** Undefined for what cannot be read. */
export function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function lstatIfPresent(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR' || systemCode(error) === 'ELOOP') return undefined;
    throw error;
  }
}

/** Empty for a folder that cannot be read. */
export const entriesOf = (folder: string): Dirent[] =>
  tryRead(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** Visits each entry of a folder, and goes into the folders for which `visit` gives true. */
export function walk(folder: string, visit: (path: string, entry: Dirent) => boolean): void {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (visit(path, entry) && entry.isDirectory()) walk(path, visit);
  }
}

/** Stays the same through a rename. An inode's number alone is soon given to another. */
export const identityOf = (stats: Stats | undefined): string => `${stats?.ino} ${stats?.birthtimeMs}`;

/** Differs whenever a file has been changed, replaced or removed. The snapshots store it. */
export const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ctimeMs} ${stats.mtimeMs} ${stats.size} ${stats.ino}` : '';

/**
 * A stamp under which what is read from now on, or from `since`, may be cached. It is empty for a file that has only just changed, since
 * a second change in the same tick of the file system's clock would leave the stamp as it is.
 */
export function settledStampOf(stats: Stats, since?: number): string {
  const tickMs = stats.ctimeMs % 1000 === 0 ? 2000 : 50;
  // A time in the future is another machine's clock, unless the file may have changed after `since` was read.
  const age = since === undefined ? Math.abs(Date.now() - stats.ctimeMs) : since - stats.ctimeMs;
  return age > tickMs ? stampOf(stats) : '';
}

/** On Linux, what a process has open. It may end, or close a file, at any moment. */
export const openFilesOf = (pid: number | string): string[] =>
  (tryRead(() => readdirSync(`/proc/${pid}/fd`)) ?? []).flatMap(
    (name) => tryRead(() => readlinkSync(`/proc/${pid}/fd/${name}`)) ?? [],
  );
