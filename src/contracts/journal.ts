import { defineContract, type Guards, type Outcome, type Permission, type Place } from '../kernel/index.ts';
import type { Cause, Stop } from './events.ts';
import type { Decision, ModelCall } from './model.ts';

export interface Limits {
  readonly maxSteps: number;
  readonly maxCalls: number;
}

/** All that a run records. These shapes are a storage format: add to them, and never change what one means. */
export type JournalEvent =
  | {
      readonly type: 'run.started';
      readonly sessionId: string;
      readonly goal: string;
      readonly system: string;
      readonly model: string;
      readonly place: Place;
      readonly guards: Guards;
      readonly limits: Limits;
    }
  | ({ readonly type: 'model.started' } & Pick<ModelCall, 'role' | 'model'>)
  | ({ readonly type: 'model.finished' } & ModelCall)
  | ({ readonly type: 'decided' } & Decision)
  /** Heddle's own words to the model. */
  | {
      readonly type: 'noted';
      readonly about: 'unusable' | 'repeating' | 'wrap_up' | 'last_call';
      readonly text: string;
    }
  /** `index` counts the calls of the latest decision. */
  | { readonly type: 'tool.started'; readonly index: number; readonly permissions: readonly Permission[] }
  | {
      readonly type: 'tool.finished';
      readonly index: number;
      readonly outcome: Outcome['kind'];
      readonly code?: string;
      readonly observation: string;
      readonly files?: readonly string[];
    }
  | { readonly type: 'run.stopped'; readonly stop: Stop; readonly cause?: Cause };

export interface RunRecord {
  readonly id: string;
  readonly sessionId: string;
  readonly workspace: string | null;
  readonly goal: string;
  /** `interrupted` is a run that never stopped and that nobody is driving. */
  readonly status: Stop | 'running' | 'interrupted';
  readonly startedAt: string;
}

export interface Lease {
  readonly runId: string;
  readonly token: string;
}

export interface JournalEntry {
  readonly seq: number;
  /** Milliseconds since the epoch. */
  readonly at: number;
  readonly event: JournalEvent;
}

export interface RunFilter {
  readonly workspace?: string | null;
  readonly idPrefix?: string;
  readonly limit?: number;
}

export interface Journal {
  /** Stores a new run with its first entry, and gives its lease. */
  create(runId: string, first: JournalEntry): Promise<Lease>;
  /**
   * Stores all of the entries durably, or none. Throws `lease_lost` unless the lease is the run's
   * current one and the first entry's `seq` is the next in the journal.
   */
  append(lease: Lease, entries: readonly JournalEntry[]): Promise<void>;
  release(lease: Lease): Promise<void>;
  read(runId: string): Promise<JournalEntry[]>;
  /** Newest first. */
  list(filter: RunFilter): Promise<RunRecord[]>;
}

export const Journal = defineContract<Journal>('Journal');
