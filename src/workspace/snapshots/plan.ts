// Works out what an undo or a redo would do. Both move files along a run's recorded changes, in opposite directions.
import { dirname, join } from 'node:path';
import { identityOf, lstatIfPresent } from '../../lib/file-system.ts';
import { type GitMove, planMove } from '../git/restore-state.ts';
import { type Direction, type FilePlan, type Move, planFile } from './file-plan.ts';
import type { Folder } from './folder.ts';
import { OpenFiles } from './open-files.ts';
import { childOf, isAmong, isDiverted } from './paths.ts';
import { splitStatePath, stateFrom } from './repositories.ts';
import { databaseUnits, folderUnits, holdUnits, isRepository, type Unit } from './units.ts';
import type { StoredChange } from './vault.ts';
import { isOfKind, isPlain, kindOf, partsOf } from './version.ts';

export interface GitPlan {
  readonly folder: string;
  readonly move: GitMove;
  readonly changes: readonly StoredChange[];
  /** Those that go along with it. */
  readonly files: readonly FilePlan[];
  conflict?: string;
}

/** A `.git` that went along with its folder. */
export interface Rename {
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
    if (!from || !to || from === to || isDiverted(root, from) || lstatIfPresent(join(root, to))) return [];
    return String(lstatIfPresent(join(root, from))?.ino) === partsOf(version).content
      ? [{ from, to, changes: own }]
      : [];
  });
}

/** The outermost of the folders that would be removed, among those for which `isPrecious` holds. */
function toBeRemoved(files: readonly FilePlan[], isPrecious: (path: string) => boolean): string[] {
  const removed = files.filter(({ now, target }) => kindOf(now) === 'folder' && kindOf(target) !== 'folder');
  const found = new Set(removed.map(({ path }) => path).filter(isPrecious));
  return [...found].filter((path) => !isAmong(dirname(path), found));
}

function planGit(
  { vault, repositories }: Folder,
  moves: readonly Move[],
  files: readonly FilePlan[],
  home: string,
): GitPlan[] {
  const plans: GitPlan[] = [];
  for (const [folder, own] of Map.groupBy(moves, ({ path }) => splitStatePath(path).folder)) {
    // The parts of one step's state are stored together, and each has `refs`.
    const steps = [...Map.groupBy(own, ({ step, at }) => `${step} ${at}`).values()].map((parts) => {
      const state = (side: 'from' | 'to') =>
        stateFrom(
          vault,
          parts.map((part) => [splitStatePath(part.path).part, part[side]]),
        );
      return { from: state('from'), to: state('to') };
    });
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
export async function plan(
  folder: Folder,
  changes: readonly StoredChange[],
  direction: Direction,
  keep: ReadonlySet<string>,
  home: string,
): Promise<Plan> {
  const { vault } = folder;
  const { root } = vault;
  const moves: Move[] =
    direction === 'undo'
      ? changes.toReversed().map((change) => ({ ...change, from: change.after, to: change.before }))
      : changes.map((change) => ({ ...change, from: change.before, to: change.after }));
  const ofKind = (kind: string) => moves.filter((move) => isOfKind(move, kind));
  const byPath = Map.groupBy(moves.filter(isPlain), ({ path }) => path);
  const files = Array.from(byPath, ([path, own]) => planFile(vault, path, own, direction)).sort((a, b) =>
    a.path < b.path ? -1 : 1,
  );
  const renames = planRenames(root, ofKind('git'));
  const git = planGit(folder, ofKind('state'), files, home);

  const stays = (path: string) => !!lstatIfPresent(join(root, path)) && !renames.some(({ from }) => from === path);
  const repositories = toBeRemoved(files, (path) => isRepository(path, stays));
  const vanished = new Set(ofKind('uncovered').map(({ to }) => partsOf(to).content));
  const renamed = toBeRemoved(files, (path) => vanished.has(identityOf(lstatIfPresent(join(root, path)))));
  const spared = new Set([...repositories, ...renamed, ...keep]);
  for (const file of files.filter(({ path }) => isAmong(path, spared)))
    Object.assign(file, { isSpared: true, conflict: undefined, target: file.now, changes: [] });

  const open = new OpenFiles(root);
  const databases = databaseUnits(vault, files, open);
  const ofGit = git.map((companion): Unit => {
    const obstacle = companion.conflict && `it goes with git's history, where ${companion.conflict}`;
    return { files: companion.files, name: "git's history", obstacle, companion };
  });
  const ofRenames = renames.map((companion): Unit => {
    const ends = new Set([dirname(companion.from), dirname(companion.to)]);
    return {
      files: files.filter(({ path }) => isAmong(path, ends)),
      name: `the repository ${dirname(companion.from)}`,
      companion,
    };
  });
  const ofFolders = await folderUnits(folder, files, vault.changesOf(changes[0]?.run ?? ''), open);
  holdUnits([...databases, ...ofFolders, ...ofGit, ...ofRenames]);
  return {
    direction,
    files,
    git,
    databases: databases.map(({ database }) => database),
    renames,
    repositories,
    renamed,
  };
}
