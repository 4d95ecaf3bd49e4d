// Files that make sense only together, such as those of a database, go back together or not at all.

import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { lstatIfPresent, openFilesOf, tryRead } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';
import { pathsOf } from '../changes.ts';
import type { TrackedFolder } from '../record/tracked-folder.ts';
import { childOf, isBehindLink, parentsOf, relativeTo, walkFolders } from '../relative-paths.ts';
import { dataFilesOf, isDatabase, isDatabaseContent, mainFileOf } from '../scan/sqlite-files.ts';
import type { StoredChange } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { hasContent } from '../store/version.ts';
import { type FilePlan, isDue } from './plan-file.ts';

const openOnLinux = () => readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? openFilesOf(name) : []));

function openByLsof(): string[] {
  const { stdout } = spawnSync('lsof', ['-nP', '-Fn', '-d', '0-9999'], { encoding: 'utf8', maxBuffer: 1e9 });
  return stdout?.match(/(?<=^n)\/.*/gm) ?? [];
}

/** Whether a program has a file open, or one in a folder. It would go on from what it remembers, and damage whatever was put there. */
type IsOpen = (path: string) => boolean;

export function openFilesIn(root: string): IsOpen {
  const isFileInRoot = (real: string) =>
    real.startsWith('/') && isInside(root, real) && !tryRead(() => lstatIfPresent(real))?.isDirectory();
  let paths: string[] | undefined;
  return (path) => {
    paths ??= (process.platform === 'linux' ? openOnLinux() : openByLsof())
      .filter(isFileInRoot)
      .map((real) => relativeTo(root, real.replace(/ \(deleted\)$/, '')));
    if (paths.some((open) => open === path || open.startsWith(`${path}/`))) return true;
    // Another user's files cannot be listed, but their locks can.
    const stats = lstatIfPresent(join(root, path));
    return !!stats && !!tryRead(() => readFileSync('/proc/locks', 'utf8'))?.includes(`:${stats.ino} `);
  };
}

export interface FileGroup {
  readonly files: readonly FilePlan[];
  readonly name: string;
  /** What holds it back besides a conflict among its files. */
  readonly obstacle?: string;
  /** What else goes with the files, and is given the reason if they stay. */
  readonly companion?: { conflict?: string };
}

const HISTORY_FOLDERS = ['.hg', '.jj', '.svn'];
/** The names by which git's own folder is known, whatever it is called. */
const GIT_MARKS = ['HEAD', 'objects', 'refs'];
/** Likewise the data of Postgres, MySQL, MongoDB, and LevelDB or RocksDB. */
const DATABASE_MARKS = [['PG_VERSION', 'global'], ['ibdata1'], ['WiredTiger'], ['CURRENT', 'LOCK']];

type Has = (path: string) => boolean;

const hasAll = (folder: string, names: readonly string[], has: Has) => names.every((name) => has(`${folder}/${name}`));

export const isRepository = (folder: string, has: Has): boolean =>
  hasAll(folder, GIT_MARKS, has) ||
  ['.git', '.git.set-aside', ...HISTORY_FOLDERS].some((name) => has(`${folder}/${name}`));

const isDataFolder = (folder: string, has: Has) =>
  HISTORY_FOLDERS.includes(basename(folder)) ||
  [GIT_MARKS, ...DATABASE_MARKS].some((names) => hasAll(folder, names, has));

const inUse = (name: string) => `a program has ${name} open. Close it, and try again`;

export function databaseGroups(
  store: SnapshotStore,
  files: readonly FilePlan[],
  isOpen: IsOpen,
): (FileGroup & { readonly database: string })[] {
  const { root } = store;
  return [...Map.groupBy(files, ({ path }) => mainFileOf(path))].flatMap(([database, own]) => {
    if (isBehindLink(root, database)) return [];
    const main = own.find(({ path }) => path === database);
    const isUnknown = (path: string) =>
      !own.some((plan) => plan.path === path) && !!lstatIfPresent(join(root, path))?.size;
    const hasSideFiles = own.length > 1 || dataFilesOf(database).some(isUnknown);
    const wasOne = main && hasSideFiles && isDatabaseContent(store.content(main.target));
    if (!wasOne && !isDatabase(root, database)) return [];
    const data = own.filter(({ path }) => dataFilesOf(database).includes(path));
    // Even a reader changes the index, so it says nothing, and SQLite makes it again.
    for (const index of own.filter((plan) => !data.includes(plan)))
      Object.assign(index, { conflict: undefined, target: data.some(isDue) ? null : index.now, isOutput: true });
    if (!data.some(isDue)) return [];
    const changed = dataFilesOf(database).some(isUnknown)
      ? `the database ${database} was changed by someone else since`
      : undefined;
    const obstacle = dataFilesOf(database).some(isOpen) ? inUse(database) : changed;
    return { files: own, name: `the database ${database}`, database, obstacle };
  });
}

/** A file in a folder that the run has not changed, and that is newer than the run's last change there. */
async function findNewer(root: string, folder: string, changes: readonly StoredChange[]): Promise<string | undefined> {
  const own = changes.filter(({ path }) => path.startsWith(`${folder}/`));
  const [known, last] = [pathsOf(own), own.at(-1)?.at ?? 0];
  let found: string | undefined;
  await walkFolders(root, folder, (inner, entries) => {
    const others = entries.filter((entry) => !entry.isDirectory()).map(({ name }) => childOf(inner, name));
    found ??= others.find((path) => !known.has(path) && (lstatIfPresent(join(root, path))?.ctimeMs ?? 0) > last + 1);
    return found ? [] : entries;
  });
  return found;
}

/** The folders in which a program keeps its data. Any that git ignores may be one, as a container's volume is. */
export async function folderGroups(
  { store, repositories }: TrackedFolder,
  files: readonly FilePlan[],
  changes: readonly StoredChange[],
  isOpen: IsOpen,
): Promise<FileGroup[]> {
  const planned = pathsOf(files);
  const has = (path: string) => planned.has(path) || !!tryRead(() => store.lstat(path));
  const seen = files.filter((file) => file.isFromCommand && (hasContent(file.now) || hasContent(file.target)));
  const parentsAmong = (some: readonly FilePlan[]) => [...new Set(some.flatMap(({ path }) => parentsOf(path)))];
  const ignored = repositories.ignored(
    parentsAmong(seen.filter(({ isOutput }) => isOutput)).map((path) => `${path}/`),
    () => true,
  );
  const folders = new Set(
    parentsAmong(seen)
      .filter((path) => ignored.has(`${path}/`) || isDataFolder(path, has))
      // A repository in a folder that tools clear out is kept as plain files, and its work tree goes with it.
      .map((path) => (basename(path) === '.git' ? dirname(path) : path)),
  );
  const members = files.filter(({ isFromCommand }) => isFromCommand);
  const groups: FileGroup[] = [];
  for (const [name, own] of Map.groupBy(members, ({ path }) =>
    [path, ...parentsOf(path)].findLast((above) => folders.has(above)),
  )) {
    if (!name || !own.some(isDue)) continue;
    const newer = await findNewer(store.root, name, changes);
    const obstacle = isOpen(name)
      ? inUse(`a file in ${name}`)
      : newer && `${newer} was changed since, and ${name} must stay whole`;
    groups.push({ files: own, name, obstacle });
  }
  return groups;
}

/** Leaves files as they are. True if that changes any plan. */
function hold(plans: readonly FilePlan[], reason: string): boolean {
  const held = plans.filter((plan) => plan.changes.length > 0 || isDue(plan));
  for (const plan of held) {
    if (isDue(plan)) plan.conflict ??= reason;
    Object.assign(plan, { target: plan.now, changes: [] });
  }
  return held.length > 0;
}

/** Holds back the whole of each group of which a part cannot go, until no more follow from that. */
export function holdBackGroups(groups: readonly FileGroup[]): void {
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    for (const { files, name, obstacle, companion } of groups) {
      const stuck = files.find((plan) => plan.conflict || plan.isSpared);
      const reason = obstacle ?? (stuck && `${stuck.path} cannot go along, and ${name} must stay whole`);
      if (!reason) continue;
      if (companion) companion.conflict ??= reason;
      if (hold(files, reason)) isSettled = false;
    }
  }
}
