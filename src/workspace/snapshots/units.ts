// Files that make sense only together go back together, or not at all.
import { basename, dirname, join } from 'node:path';
import { lstatIfPresent, tryRead } from '../../lib/file-system.ts';
import { walkFolders } from './coverage.ts';
import { dataFilesOf, isDatabase, isDatabaseContent, mainFileOf } from './database.ts';
import { type FilePlan, isDue } from './file-plan.ts';
import type { Folder } from './folder.ts';
import type { OpenFiles } from './open-files.ts';
import { childOf, isDiverted, parentsOf } from './paths.ts';
import type { StoredChange, Vault } from './vault.ts';
import { hasContent } from './version.ts';

export interface Unit {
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

const isStore = (folder: string, has: Has) =>
  HISTORY_FOLDERS.includes(basename(folder)) ||
  [GIT_MARKS, ...DATABASE_MARKS].some((names) => hasAll(folder, names, has));

const inUse = (name: string) => `a program has ${name} open. Close it, and try again`;

export function databaseUnits(
  vault: Vault,
  files: readonly FilePlan[],
  open: OpenFiles,
): (Unit & { readonly database: string })[] {
  const { root } = vault;
  return [...Map.groupBy(files, ({ path }) => mainFileOf(path))].flatMap(([database, own]) => {
    if (isDiverted(root, database)) return [];
    const main = own.find(({ path }) => path === database);
    const isUnknown = (path: string) =>
      !own.some((plan) => plan.path === path) && !!lstatIfPresent(join(root, path))?.size;
    const hasSideFiles = own.length > 1 || dataFilesOf(database).some(isUnknown);
    const wasOne = main && hasSideFiles && isDatabaseContent(vault.content(main.target));
    if (!wasOne && !isDatabase(root, database)) return [];
    const data = own.filter(({ path }) => dataFilesOf(database).includes(path));
    // Even a reader changes the index, so it says nothing, and SQLite makes it again.
    for (const index of own.filter((plan) => !data.includes(plan)))
      Object.assign(index, { conflict: undefined, target: data.some(isDue) ? null : index.now, isOutput: true });
    if (!data.some(isDue)) return [];
    const changed = dataFilesOf(database).some(isUnknown)
      ? `the database ${database} was changed by someone else since`
      : undefined;
    const obstacle = dataFilesOf(database).some((path) => open.has(path)) ? inUse(database) : changed;
    return { files: own, name: `the database ${database}`, database, obstacle };
  });
}

/** A file in a folder that the run has not changed, and that is newer than the run's last change there. */
async function findNewer(root: string, folder: string, changes: readonly StoredChange[]): Promise<string | undefined> {
  const own = changes.filter(({ path }) => path.startsWith(`${folder}/`));
  const [known, last] = [new Set(own.map(({ path }) => path)), own.at(-1)?.at ?? 0];
  let found: string | undefined;
  await walkFolders(root, folder, (inner, entries) => {
    const others = entries.filter((entry) => !entry.isDirectory()).map(({ name }) => childOf(inner, name));
    found ??= others.find((path) => !known.has(path) && (lstatIfPresent(join(root, path))?.ctimeMs ?? 0) > last + 1);
    return found ? [] : entries;
  });
  return found;
}

/** The folders in which a program keeps its data. Any that git ignores may be one, as a container's volume is. */
export async function folderUnits(
  { vault, repositories }: Folder,
  files: readonly FilePlan[],
  changes: readonly StoredChange[],
  open: OpenFiles,
): Promise<Unit[]> {
  const planned = new Set(files.map(({ path }) => path));
  const has = (path: string) => planned.has(path) || !!tryRead(() => lstatIfPresent(join(vault.root, path)));
  const seen = files.filter((file) => file.isDoubtful && (hasContent(file.now) || hasContent(file.target)));
  const parentsAmong = (some: readonly FilePlan[]) => [...new Set(some.flatMap(({ path }) => parentsOf(path)))];
  const ignored = repositories.ignored(
    parentsAmong(seen.filter(({ isOutput }) => isOutput)).map((path) => `${path}/`),
    () => true,
  );
  const folders = new Set(
    parentsAmong(seen)
      .filter((path) => ignored.has(`${path}/`) || isStore(path, has))
      // A repository in a folder that tools clear out is kept as plain files, and its work tree goes with it.
      .map((path) => (basename(path) === '.git' ? dirname(path) : path)),
  );
  const members = files.filter(({ isDoubtful }) => isDoubtful);
  const units: Unit[] = [];
  for (const [name, own] of Map.groupBy(members, ({ path }) =>
    [path, ...parentsOf(path)].findLast((above) => folders.has(above)),
  )) {
    if (!name || !own.some(isDue)) continue;
    const newer = await findNewer(vault.root, name, changes);
    const obstacle = open.has(name)
      ? inUse(`a file in ${name}`)
      : newer && `${newer} was changed since, and ${name} must stay whole`;
    units.push({ files: own, name, obstacle });
  }
  return units;
}

/** Leaves files as they are. True if that changes any plan. */
function hold(plans: readonly FilePlan[], reason: string): boolean {
  const held = plans.filter((plan) => plan.changes.length > 0 || isDue(plan));
  for (const plan of held)
    Object.assign(plan, {
      conflict: plan.conflict ?? (isDue(plan) ? reason : undefined),
      target: plan.now,
      changes: [],
    });
  return held.length > 0;
}

/** Holds back the whole of each unit of which a part cannot go, until no more follow from that. */
export function holdUnits(units: readonly Unit[]): void {
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    for (const { files, name, obstacle, companion } of units) {
      const stuck = files.find((plan) => plan.conflict || plan.isSpared);
      const reason = obstacle ?? (stuck && `${stuck.path} cannot go along, and ${name} must stay whole`);
      if (!reason) continue;
      if (companion) companion.conflict ??= reason;
      if (hold(files, reason)) isSettled = false;
    }
  }
}
