// What a snapshot store holds besides contents. These are storage formats.

import type { Change, Version } from './version.ts';

/** The values of `undone`. A change is `MOVING` from before an undo or a redo touches its file until that is over. */
export const APPLIED = 0;
export const UNDONE = 1;
export const MOVING = 2;

/** The step of a run that a change belongs to. */
export interface Author {
  readonly runId: string;
  readonly step: number;
}

export interface AttributedChange extends Change {
  /** False for a change made when the run could have made it, but so could anyone else. */
  readonly certain: boolean;
  /** A tool named this path, so it was not merely seen to change while a command ran. */
  readonly named?: boolean;
  /** Output that git ignores. It is undone, but not shown as the run's work. */
  readonly ignored?: boolean;
}

export interface StoredChange extends Required<AttributedChange> {
  readonly id: number;
  readonly run: string;
  readonly step: number;
  readonly undone: number;
  readonly at: number;
}

/** For each repository by its folder, the versions of its state's parts. */
export type States = Readonly<Record<string, Readonly<Record<string, Version>>>>;

/** The commit of each repository by its folder. It is empty before the first commit. */
export type Heads = Readonly<Record<string, string>>;

/** A step that has begun and not ended. */
export interface OpenStep extends Author {
  /** If set, it touches only these paths. */
  readonly before?: Readonly<Record<string, Version>>;
  /** Set for a step that can change repositories. */
  readonly states?: States;
  /** The step is a tool's own change to git, and no command of the model's. */
  readonly namesGit?: boolean;
  /** Set for a step that cannot change them directly, so that whoever moves a HEAD meanwhile is someone else. */
  readonly heads?: Heads;
  /** The files that someone else's commits had involved by the time that the step moved a HEAD itself. */
  readonly moved?: readonly string[];
}

/** The latest run whose processes may change files between steps, and the one before it. */
export interface Lingering extends Author {
  readonly earlier?: Lingering;
}

/** Single values by name. They let the next process pick up after a crash. */
export interface Marks {
  step: OpenStep;
  lingering: Lingering;
  /** The paths that an undo or a redo is writing. */
  writing: readonly string[];
  /** The commit whose blobs the entries borrow. */
  lender: string;
  /** Changes with the entries, so that a process knows when its own copy is out of date. */
  generation: number;
  pruned: number;
  [lastUndo: `undone ${string}`]: { readonly runId: string; readonly at: number };
  /** The ids of other runs' changes that a forked turn has too. */
  [inherited: `inherits ${string}`]: { readonly runId: string; readonly ids: readonly number[] };
  [hadHardLinks: `linked ${string}`]: true;
}
