import { defineContextKey, defineContract } from '../kernel/index.ts';
import type { JournalEntry } from '../protocol/index.ts';
import type { Lease } from './journal.ts';

/** A change that a queued run made to its workspace. The versions are those of the snapshots. This is a storage format. */
export interface BundledChange {
  readonly step: number;
  /** Relative to the workspace, with forward slashes. */
  readonly path: string;
  readonly before: string | null;
  readonly after: string | null;
  readonly certain: boolean;
}

/** What travels with a queued run's journal, so that any worker can rebuild its workspace. */
export interface SnapshotBundle {
  readonly changes: readonly BundledChange[];
  /** The bytes of the versions, by digest. */
  readonly contents: ReadonlyMap<string, Buffer>;
}

/** A run to look at. It may come more than once, and to several workers at once: only its lease says who drives it. */
export interface Delivery {
  readonly runId: string;
  /** Has the run delivered anew, with all of its attempts: at once, or when a lease would have run out. */
  later(when: { readonly atOnce: boolean }): Promise<void>;
}

export interface Consumer {
  readonly concurrency: number;
  /** If it throws, or its process dies, the run is delivered again, a few times. */
  take(delivery: Delivery): Promise<void>;
  /** Called for a run that has used up its attempts, with what ended the last one if that is known. */
  giveUp(runId: string, reason: string | undefined): Promise<void>;
  warn(message: string): void;
}

export interface Queue {
  /** Stores a new run and hands it to the workers: both, or neither. */
  submit(runId: string, entries: readonly JournalEntry[], bundle?: SnapshotBundle): Promise<void>;
  /**
   * As `Journal.append`, with the bundle in the same write. If the entries end with a stop, that write also gives the
   * lease up, and if with `run.queued`, it hands the run to the workers.
   */
  append(lease: Lease, entries: readonly JournalEntry[], bundle?: SnapshotBundle): Promise<void>;
  /** All that a run has stored, oldest first. */
  bundleOf(runId: string): Promise<SnapshotBundle>;
  /** Takes runs until it is disposed, which waits for those that it has. */
  work(consumer: Consumer): Promise<AsyncDisposable>;
}

export const Queue = defineContract<Queue>('Queue');

/** Bound around `run`, to queue it on a copy of a folder in place of a commit. `index` holds paths to index first. */
export const QueuedFiles = defineContextKey<{ readonly folder: string; readonly index: readonly string[] }>(
  'QueuedFiles',
);
