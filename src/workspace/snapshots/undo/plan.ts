// Works out what an undo or a redo would do. Both move files along a run's recorded changes, in opposite directions.

import { dirname, join } from 'node:path';
import { identityOf, lstatIfPresent } from '../../../lib/file-system.ts';
import type { GitState } from '../../git/repository.ts';
import { type GitMove, planMove } from '../../git/restore-state.ts';
import type { TrackedFolder } from '../record/tracked-folder.ts';
import { byPath, childOf, isAmong, isBehindLink } from '../relative-paths.ts';
import type { StoredChange } from '../store/records.ts';
import { isFolder, isOfKind, isPlain, partsOf } from '../store/version.ts';
import {
  databaseGroups,
  type FileGroup,
  folderGroups,
  holdBackGroups,
  isRepository,
  openFilesIn,
} from './file-groups.ts';
import { type Direction, type FilePlan, type Move, planFile } from './plan-file.ts';

export interface GitPlan {
  readonly folder: string;
  readonly move: GitMove;
  readonly changes: readonly StoredChange[];
  /** Those that go along with it. */
  readonly files: readonly FilePlan[];
  conflict?: string;
}

/** A `.git` that went along with its folder. */
interface Rename {
  readonly from: string;
  readonly to: string;
  readonly changes: readonly StoredChange[];
  conflict?: string;
}

export interface Plan {
  readonly direction: Direction;
  /** A folder is before what it holds. */
  readonly files: readonly FilePlan[];
  readonly git: readonly GitPlan[];
  /** The main files of the SQLite databases among the files. */
  readonly databases: readonly string[];
  readonly renames: readonly Rename[];
  /** Folders that the run made, and that are repositories. */
  readonly repositories: readonly string[];
  /** Folders that were rebuildable ones under another name, which cannot be brought back. */
  readonly renamed: readonly string[];
}

/** A `.git` is not copied, so all that can be taken back is its moving, which shows as its inode going and coming. */
function planRenames(root: string, moves: readonly Move[]): Rename[] {
  const byInode = Map.groupBy(moves, ({ from, to }) => from ?? to);
  return [...byInode].flatMap(([version, own]) => {
    const [from, to] = [own.find((move) => move.from)?.path, own.findLast((move) => move.to)?.path];
    if (!from || !to || from === to || isBehindLink(root, from) || lstatIfPresent(join(root, to))) return [];
    return String(lstatIfPresent(join(root, from))?.ino) === partsOf(version).content
      ? [{ from, to, changes: own }]
      : [];
  });
}

/** The outermost of the folders that would be removed, among those for which `isPrecious` holds. */
function toBeRemoved(files: readonly FilePlan[], isPrecious: (path: string) => boolean): string[] {
  const removed = files.filter(({ now, target }) => isFolder(now) && !isFolder(target));
  const found = new Set(removed.map(({ path }) => path).filter(isPrecious));
  return [...found].filter((path) => !isAmong(dirname(path), found));
}

function planGit(
  { store, repositories }: TrackedFolder,
  moves: readonly Move[],
  files: readonly FilePlan[],
  home: string,
): GitPlan[] {
  const stateOf = (parts: readonly Move[], side: 'from' | 'to'): GitState => {
    const present = parts.filter((part) => part[side]);
    return new Map(
      present.map((part) => [splitStatePath(part.path).part, store.content(part[side]) ?? Buffer.alloc(0)]),
    );
  };
  const plans: GitPlan[] = [];
  for (const [folder, own] of Map.groupBy(moves, ({ path }) => splitStatePath(path).folder)) {
    // The parts of one step's state are stored together, and each has `refs`.
    const byStep = Map.groupBy(own, ({ step, at }) => `${step} ${at}`);
    const steps = Array.from(byStep.values(), (parts) => ({ from: stateOf(parts, 'from'), to: stateOf(parts, 'to') }));
    const repository = repositories.at(folder);
    if (!repository) continue;
    const move = planMove(repository, steps, own[0]?.run ?? '', home);
    const tied = new Set(move.summary.length > 0 ? Array.from(move.paths, (path) => childOf(folder, path)) : []);
    const conflict = move.summary.length > 0 ? move.obstacle : undefined;
    plans.push({ folder, move, changes: own, files: files.filter(({ path }) => tied.has(path)), conflict });
  }
  return plans;
}

/** `changes` are those of a run to undo or redo, oldest first. The paths in `keep` are left as they are. */
export async function planRestore(
  folder: TrackedFolder,
  changes: readonly StoredChange[],
  direction: Direction,
  keep: ReadonlySet<string>,
  home: string,
): Promise<Plan> {
  const { store } = folder;
  const { root } = store;
  const moves: Move[] =
    direction === 'undo'
      ? changes.toReversed().map((change) => ({ ...change, from: change.after, to: change.before }))
      : changes.map((change) => ({ ...change, from: change.before, to: change.after }));
  const ofKind = (kind: string) => moves.filter((move) => isOfKind(move, kind));
  const plain = Map.groupBy(moves.filter(isPlain), ({ path }) => path);
  const files = Array.from(plain, ([path, own]) => planFile(store, path, own, direction)).sort(byPath);
  const renames = planRenames(root, ofKind('git'));
  const git = planGit(folder, ofKind('state'), files, home);

  const stays = (path: string) => !!lstatIfPresent(join(root, path)) && !renames.some(({ from }) => from === path);
  const repositories = toBeRemoved(files, (path) => isRepository(path, stays));
  const vanished = new Set(ofKind('uncovered').map(({ to }) => partsOf(to).content));
  const renamed = toBeRemoved(files, (path) => vanished.has(identityOf(lstatIfPresent(join(root, path)))));
  const spared = new Set([...repositories, ...renamed, ...keep]);
  for (const file of files.filter(({ path }) => isAmong(path, spared)))
    Object.assign(file, { isSpared: true, conflict: undefined, target: file.now, changes: [] });

  const open = openFilesIn(root);
  const databases = databaseGroups(store, files, open);
  const ofGit = git.map((companion): FileGroup => {
    const obstacle = companion.conflict && `it goes with git's history, where ${companion.conflict}`;
    return { files: companion.files, name: "git's history", obstacle, companion };
  });
  const ofRenames = renames.map((companion): FileGroup => {
    const ends = new Set([dirname(companion.from), dirname(companion.to)]);
    const name = `the repository ${dirname(companion.from)}`;
    return { files: files.filter(({ path }) => isAmong(path, ends)), name, companion };
  });
  const ofFolders = await folderGroups(folder, files, store.changesOf(changes[0]?.run ?? ''), open);
  holdBackGroups([...databases, ...ofFolders, ...ofGit, ...ofRenames]);
  const mainFiles = databases.map(({ database }) => database);
  return { direction, files, git, databases: mainFiles, renames, repositories, renamed };
}

/** A part of a repository's state is recorded at `FOLDER/.git/PART`. */
function splitStatePath(path: string): { folder: string; part: string } {
  const [, folder = '', part = ''] = /^(?:(.*?)\/)??\.git\/(.*)$/s.exec(path) ?? [];
  return { folder, part };
}
