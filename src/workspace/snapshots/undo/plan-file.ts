import { stampOf } from '../../../lib/file-system.ts';
import { isBehindLink } from '../relative-paths.ts';
import { MOVING, type StoredChange } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { hasContent, isFolder, isLarge, isLost, isOfKind, partsOf, type Version } from '../store/version.ts';

export type Direction = 'undo' | 'redo';

/** A change as it is to be made. */
export interface Move extends StoredChange {
  readonly from: Version;
  readonly to: Version;
}

export interface FilePlan {
  readonly path: string;
  readonly now: Version;
  /** Of what was there when this was planned. */
  readonly stamp: string;
  target: Version;
  /** The changes that reaching the target deals with. */
  changes: StoredChange[];
  /** Why it does not go all the way. */
  conflict?: string;
  /** The person, or a repository's safety, wants it left. */
  isSpared?: boolean;
  readonly isOutput: boolean;
  /** It changed while a command ran, so the change may be a person's. */
  readonly isFromCommand: boolean;
}

export const isDue = ({ now, target }: FilePlan): boolean => now !== target;

/** What a crash may have left between two versions: nothing at all, or a folder with a mode to work in. */
function isHalfway(now: Version, moves: readonly Move[]): boolean {
  const hasFolder = moves.some((move) => isOfKind(move, 'folder'));
  return moves.some(({ undone }) => undone === MOVING) && (now === null || (isFolder(now) && hasFolder));
}

/** Follows a path's changes for as long as nobody else has come between. */
export function planFile(store: SnapshotStore, path: string, moves: readonly Move[], direction: Direction): FilePlan {
  const stats = isBehindLink(store.root, path) ? undefined : store.lstat(path);
  const versions = moves.flatMap(({ from, to }) => [from, to]);
  let now = stats ? store.capture(path, { stats, keep: false }) : null;
  if (isLarge(now) && !versions.includes(now)) now = store.capture(path, { stats, keep: false, whole: true });
  const plan: FilePlan = {
    ...{ path, now, stamp: stampOf(stats), target: now, changes: [] },
    isOutput: moves.every(({ ignored }) => ignored),
    isFromCommand: moves.some(({ named }) => !named),
  };
  // After a crash the file may be at the end of its way already, or between two versions.
  const wasMoving = moves.findLastIndex(({ undone, to }) => undone === MOVING && to === now);
  let at = wasMoving === -1 && isHalfway(now, moves) ? (moves[0]?.from ?? null) : now;
  plan.changes.push(...moves.slice(0, wasMoving + 1));
  for (const move of moves.slice(wasMoving + 1)) {
    const isKept = !hasContent(move.to) || store.contents.has(partsOf(move.to).content);
    if (at !== move.from && at !== move.to)
      plan.conflict = `it was changed by someone else after ${direction === 'undo' ? `step ${move.step}` : 'the undo'}`;
    else if (at !== move.to && !isKept)
      plan.conflict = `its ${direction === 'undo' ? 'earlier' : 'later'} content was not kept`;
    else if (at !== move.to && isLost(at) && !isLarge(at)) plan.conflict = 'it cannot be read, so it could not be kept';
    if (plan.conflict) break;
    plan.target = at = move.to;
    plan.changes.push(move);
  }
  return plan;
}
