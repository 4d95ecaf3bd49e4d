// A program of its own, which gives installed files that have hard links out of the workspace an inode of their own.
// It runs inside the sandbox, because a command could swap a folder for a link, and on the host it would follow that.

import { randomUUID } from 'node:crypto';
import {
  accessSync,
  type BigIntStats,
  constants,
  copyFileSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { messageOf, systemCode } from '../../../lib/errors.ts';

export interface LinkJob {
  readonly roots: readonly string[];
  readonly folders: readonly string[];
  /** Folders that need not be searched for a file's other names. */
  readonly skipped: readonly string[];
}

export type LinkReport = { readonly folder: string } & (
  | { readonly type: 'copying'; readonly files: number; readonly bytes: number }
  | { readonly type: 'done' | 'read-only' }
  | { readonly type: 'failed'; readonly cause: string }
);

interface Linked {
  readonly path: string;
  readonly inode: string;
  readonly links: number;
  readonly size: number;
}

const TEMPORARY = '.heddle-copy-';
const temporaryName = TEMPORARY + randomUUID();

const report = (message: LinkReport) => writeFileSync(1, `${JSON.stringify(message)}\n`);
const stat = (path: string) => lstatSync(path, { bigint: true, throwIfNoEntry: false });
const inodeOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`;

/** Adds the files with several names to `found`. What a killed run of this program left is removed. */
function findLinked(folder: string, found: Linked[], skipped?: ReadonlySet<string>): Linked[] {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) {
        if (!skipped || !(skipped.has(path) || entry.name === '.git')) findLinked(path, found, skipped);
      } else if (!skipped && entry.name.startsWith(TEMPORARY)) rmSync(path, { force: true });
      else {
        const stats = stat(path);
        if (stats?.isFile() && stats.nlink > 1)
          found.push({ path, inode: inodeOf(stats), links: Number(stats.nlink), size: Number(stats.size) });
      }
    }
  } catch (error) {
    // A name that is missed outside the installed folders only leads to a needless copy.
    if (!skipped && !['ENOENT', 'EACCES'].includes(systemCode(error) ?? '')) throw error;
  }
  return found;
}

function isReadOnly({ path }: Linked): boolean {
  try {
    accessSync(path, constants.W_OK);
    return false;
  } catch (error) {
    // Its owner could make it writable.
    return systemCode(error) === 'EROFS' || Number(stat(path)?.uid) !== process.getuid?.();
  }
}

/** The name has the whole file at every moment, and a program that has it open keeps what it opened. */
function separate({ path, inode }: Linked): void {
  const temporary = `${dirname(path)}/${temporaryName}`;
  const before = stat(path);
  const isUnchanged = () => {
    const now = stat(path);
    return now !== undefined && inodeOf(now) === inode && now.mtimeNs === before?.mtimeNs;
  };
  if (!before || inodeOf(before) !== inode) return;
  try {
    copyFileSync(path, temporary, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    utimesSync(temporary, Number(before.atimeNs) / 1e9, Number(before.mtimeNs) / 1e9);
    // The person may be installing at this moment.
    if (!isUnchanged()) throw new Error(`${basename(path)} was being changed`);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    if (stat(path)?.ino === before.ino) throw error;
  }
}

function separateAll(folder: string, shared: readonly Linked[]): void {
  const files = shared.filter((file) => !isReadOnly(file));
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (files.length > 0) {
    const { bavail, bsize } = statfsSync(folder);
    if (bytes > (bavail * bsize) / 2) throw new Error('copies would take over half of the free disk space');
    report({ type: 'copying', folder, files: files.length, bytes });
  }
  for (const file of files) separate(file);
  report({ type: files.length < shared.length ? 'read-only' : 'done', folder });
}

function attempt<T>(folder: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    report({ type: 'failed', folder, cause: messageOf(error) });
    return undefined;
  }
}

const { roots, folders, skipped }: LinkJob = JSON.parse(readFileSync(0, 'utf8'));
const linked = new Map(folders.map((folder) => [folder, attempt(folder, () => findLinked(folder, []))]));
const all = [...linked.values()].flatMap((files) => files ?? []);
// A file whose names are all in the workspace stays linked, as pnpm links a `file:` dependency to its source.
if (all.length > 0) for (const root of roots) findLinked(root, all, new Set(skipped));
const names = Map.groupBy(new Map(all.map((file) => [file.path, file])).values(), ({ inode }) => inode);
const leadsOut = ({ inode, links }: Linked) => (names.get(inode)?.length ?? 0) < links;
for (const [folder, files] of linked) if (files) attempt(folder, () => separateAll(folder, files.filter(leadsOut)));
