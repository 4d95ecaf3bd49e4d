import { defineContract, HeddleError } from '../kernel/index.ts';
import type { JournalEntry, RunRecord, SessionRecord, WholeSession } from '../protocol/index.ts';

/** The sole right to add to a run's journal. */
export interface Lease {
  readonly runId: string;
  readonly token: string;
}

/** Which runs to find. For `sessions`, those that have such a run, and `idPrefix` is of the session's id. */
export interface Filter {
  readonly workspace?: string | null;
  /** Children are found only by one that has a dot, such as `PARENT.`. */
  readonly idPrefix?: string;
  readonly sessionId?: string;
  /** Only the runs that were stored before this one. */
  readonly before?: string;
  /** Leaves out the runs that only hold a transcript. */
  readonly workOnly?: boolean;
  /** Leaves out a fork's copy of a turn, if the turn is stored earlier too and the fork has not gone on with it. */
  readonly withoutCopies?: boolean;
  /** Has `list` give each run's `verdict`, which costs a look at its events. */
  readonly withVerdicts?: boolean;
  readonly limit?: number;
}

/** The store of runs and sessions. A pack may replace it. */
export interface Journal {
  /** How long to leave between heartbeats, or between looks at a run, if each costs a round trip. */
  readonly pollMs?: number;
  /**
   * Says that it leaves a run whose id has a dot, which is a child, out of `sessions`, and out of `list` unless
   * `idPrefix` has a dot too. Without this it is given no such run, and a child's events go into its parent's journal.
   */
  readonly keepsChildren?: boolean;
  /** Stores a new run with its first entries, and its session if that is new. */
  create(runId: string, entries: readonly JournalEntry[]): Promise<Lease>;
  /** Takes a run's lease, from a holder that is dead or silent too. Throws `run_busy` if it is in use. */
  acquire(runId: string): Promise<Lease>;
  /** Keeps a lease alive, and says whether its holder should go on. Cheap enough to call several times a second. */
  heartbeat(lease: Lease): Promise<'held' | 'cancel' | 'lost'>;
  /** Never throws: a lease that cannot be given back runs out. */
  release(lease: Lease): Promise<void>;
  /** Has the next heartbeat of the run's holder say `cancel`. */
  requestCancel(runId: string): Promise<void>;
  /**
   * Stores all of the entries durably, or none. Throws `lease_lost` unless the lease is the run's
   * current one and the first entry's `seq` is the next in the journal. With `sync: false` they survive
   * a crash of the process, but may be lost to one of the machine until the next append.
   */
  append(lease: Lease, entries: readonly JournalEntry[], options?: { readonly sync: boolean }): Promise<void>;
  /** The entries whose `seq` is above `after`, in order. */
  read(runId: string, after?: number): Promise<JournalEntry[]>;
  /** Newest first. */
  list(filter: Filter): Promise<RunRecord[]>;
  /** The one with the newest turn first. */
  sessions(filter: Filter): Promise<SessionRecord[]>;
  renameSession(sessionId: string, title: string): Promise<void>;
  /** Stores all of a session or none, as one of `workspace`. Throws `invalid_input` if its id, or a run's, is taken. */
  importSession(session: WholeSession, workspace: string | null): Promise<void>;
  /** Removes a session and its runs. Throws `run_busy` if one of them is running. */
  deleteSession(sessionId: string): Promise<void>;
}

export const Journal = defineContract<Journal>('Journal');

export function startOf(entries: readonly JournalEntry[]) {
  const event = entries[0]?.event;
  if (event?.type !== 'run.started')
    throw new HeddleError('store_failed', "This run's journal has lost its beginning.");
  return event;
}
