import { defineContract } from '../kernel/index.ts';

export interface FileVersion {
  readonly kind: 'file' | 'link';
  readonly mode: number;
  /** A file's bytes or a link's target. Undefined if it was too large to keep. */
  readonly content: Buffer | undefined;
}

/** A change to one file. */
export interface FileChange {
  /** Grows with each change in one `root`. */
  readonly id: number;
  /** False if it was made while a background job ran, or after a crash, and so may be someone else's. */
  readonly certain: boolean;
  readonly root: string;
  /** Relative to `root`, with forward slashes. */
  readonly path: string;
  readonly before: FileVersion | undefined;
  readonly after: FileVersion | undefined;
}

export interface Snapshots {
  /** What a run changed and was not undone, step by step. */
  changesOf(runId: string, options?: { readonly afterId?: number }): Promise<FileChange[]>;
}

export const Snapshots = defineContract<Snapshots>('Snapshots');
