import { type Context, defineContract } from '../../kernel/index.ts';
import type { Cargo } from '../../store/queue.ts';

export interface FileVersion {
  readonly kind: 'file' | 'link';
  readonly mode: number;
  /** A file's bytes or a link's target. Undefined if it was too large to keep. */
  readonly content: Buffer | undefined;
}

export const gitModeOf = ({ kind, mode }: FileVersion): string =>
  kind === 'link' ? '120000' : mode & 0o100 ? '100755' : '100644';

export interface FileChange {
  /** Grows with each change in one `root`. */
  readonly id: number;
  /** False if it was made while a background job ran, or after a crash, and so may be someone else's. */
  readonly certain: boolean;
  /** False if it was only seen to change while a command ran, and so may be someone else's too. */
  readonly named: boolean;
  readonly root: string;
  /** Relative to `root`, with forward slashes. */
  readonly path: string;
  readonly before: FileVersion | undefined;
  readonly after: FileVersion | undefined;
}

/** A file that a run has left otherwise than it found it. */
export interface ChangedFile {
  /** Its real path. */
  readonly path: string;
  readonly existed: boolean;
  readonly exists: boolean;
  /** Output that git ignores, which is not the run's work. */
  readonly ignored: boolean;
  /** Whether it is still as the run left it. */
  readonly stands: boolean;
  /** The `id` of its last change. */
  readonly lastChange: number;
  /** If it changed between steps, as a background job's files do, the last step before that. */
  readonly uncertainSince?: number;
}

/** Real paths in the workspace that others would have to walk it for. */
export interface Outline {
  readonly protected: readonly string[];
  /** Python environments, and the folders that a tool can make again. */
  readonly installed: readonly string[];
}

/** Moves a queued run's changes between a workspace's snapshots and the store. */
export interface Carrier {
  /** A folder's files, as the changes that would make them from nothing. They are at step `GIVEN`. */
  pack(folder: string): Cargo;
  /** Makes the changes in a folder. */
  unpack(cargo: Cargo, folder: string): void;
  /** Makes the changes in a new workspace, as the run's own, and follows the run from there. */
  follow(runId: string, workspace: string, cargo: Cargo, ctx: Context): Promise<Loader>;
}

/** The step of the files that a run began with. */
export const GIVEN = -1;

export interface Loader extends AsyncDisposable {
  /**
   * Gives `store` what the run has changed since the last load that succeeded. Throws `too_large` if that is past the
   * limit, or if a `last` load finds changes that were never recorded. `salvage` leaves such changes out.
   */
  load(store: (cargo: Cargo | undefined) => Promise<void>, how?: 'last' | 'salvage'): Promise<void>;
}

export const Carrier = defineContract<Carrier>('Carrier');
