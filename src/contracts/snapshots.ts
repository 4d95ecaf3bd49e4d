import { defineContract } from '../kernel/index.ts';

export interface FileVersion {
  readonly kind: 'file' | 'link';
  readonly mode: number;
  /** A file's bytes or a link's target. Undefined if it was too large to keep. */
  readonly content: Buffer | undefined;
}

/** A stretch of changes that a run made to one file, with nobody else's in between. */
export interface FileChange {
  /** Grows with each change in one `root`. */
  readonly id: number;
  readonly root: string;
  /** Relative to `root`, with forward slashes. */
  readonly path: string;
  readonly before: FileVersion | undefined;
  readonly after: FileVersion | undefined;
}

export interface Snapshots {
  /** What a run's own steps changed and was not undone, in order for each file. */
  changesOf(runId: string, options?: { readonly afterId?: number }): Promise<FileChange[]>;
}

export const Snapshots = defineContract<Snapshots>('Snapshots');
