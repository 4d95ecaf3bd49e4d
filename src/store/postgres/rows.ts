import type { JournalEntry } from '../../protocol/index.ts';
import { thisProcess } from '../holder.ts';
import { type Lease, startOf } from '../journal.ts';
import type { SnapshotBundle } from '../queue.ts';
import { leaseLost, listedGoal, stopAfter, titleOf } from '../sql-journal.ts';
import type { Database, Query } from './database.ts';

// The writes that the journal and the queue share.

export const newLease = (runId: string): Lease => ({ runId, token: crypto.randomUUID() });

/** One statement, so that a process that is paused in the middle of it holds no lock. */
const APPEND = `
  WITH run AS (
    UPDATE heddle.runs SET seq = $4, stop = CASE WHEN $5 THEN $6 ELSE stop END,
      cancel_requested = cancel_requested AND stop IS NULL AND $6::text IS NULL,
      lease_token = CASE WHEN NOT $14 THEN lease_token END, lease_holder = CASE WHEN NOT $14 THEN lease_holder END
    WHERE id = $1 AND lease_token = $2 AND seq = $3 RETURNING key
  ), events AS (
    INSERT INTO heddle.events SELECT key, entry.* FROM run, unnest($7::int[], $8::bigint[], $9::bigint[], $10::text[]) entry
  ), changes AS (
    INSERT INTO heddle.changes SELECT key, $4, $11 FROM run WHERE $11::text IS NOT NULL
  ), contents AS (
    INSERT INTO heddle.contents SELECT key, content.* FROM run, unnest($12::text[], $13::bytea[]) content
    ON CONFLICT DO NOTHING
  )
  SELECT key FROM run`;

interface Alongside {
  readonly bundle?: SnapshotBundle;
  /** Gives the lease up, so that whoever reads of these entries finds the run free. */
  readonly release?: boolean;
}

/** Throws `lease_lost` unless the lease is the run's current one, and the entries follow on. */
export async function insertEntries(
  query: Query,
  lease: Lease,
  entries: readonly JournalEntry[],
  { bundle, release = false }: Alongside = {},
): Promise<void> {
  const before = (entries[0]?.seq ?? 1) - 1;
  if (entries.some(({ seq }, i) => seq !== before + i + 1)) throw leaseLost(lease.runId);
  const stop = stopAfter(entries);
  const stored = await query(
    APPEND,
    ...[lease.runId, lease.token, before, before + entries.length, stop !== undefined, stop ?? null],
    entries.map(({ seq }) => seq),
    entries.map(({ at }) => Math.round(at)),
    entries.map(({ clock }) => Math.round(clock)),
    entries.map(({ event }) => JSON.stringify(event)),
    bundle ? JSON.stringify(bundle.changes) : null,
    [...(bundle?.contents.keys() ?? [])],
    [...(bundle?.contents.values() ?? [])],
    release,
  );
  if (stored.length === 0) throw leaseLost(lease.runId);
}

/** Whether a write whose reply was lost took effect. Its last entry tells, even if the run has moved on since. */
export async function isStored(query: Query, runId: string, entries: readonly JournalEntry[]): Promise<boolean> {
  const last = entries.at(-1) as JournalEntry;
  const found = await query(
    `SELECT 1 FROM heddle.events WHERE run = (SELECT key FROM heddle.runs WHERE id = $1)
     AND seq = $2 AND at = $3 AND event = $4`,
    ...[runId, last.seq, Math.round(last.at), JSON.stringify(last.event)],
  );
  return found.length > 0;
}

/** An append that rides out a restart of the server. */
export const appendEntries = (database: Database, lease: Lease, entries: readonly JournalEntry[], more?: Alongside) =>
  database.patiently(async (isRepeat) => {
    if (isRepeat && (await isStored(database.query, lease.runId, entries))) return;
    await insertEntries(database.query, lease, entries, more);
  });

interface NewRun extends Alongside {
  readonly lease: Lease;
  readonly seconds: number;
  readonly entries: readonly JournalEntry[];
  /** In place of what the run's own start says. */
  readonly workspace?: string | null;
  readonly importedSeq?: number;
}

/** To be called inside a transaction. It adds the run's session too, if that is new. */
export async function insertRun(query: Query, { lease, seconds, entries, ...more }: NewRun): Promise<void> {
  const { sessionId, goal, place, imported, queued } = startOf(entries);
  const { workspace = place.workspace, importedSeq = null } = more;
  await query(
    `WITH session AS (INSERT INTO heddle.sessions VALUES ($2, $3) ON CONFLICT DO NOTHING)
     INSERT INTO heddle.runs (id, session_id, workspace, goal, started_at, imported_seq, transcript, queued,
       lease_token, lease_holder, lease_until)
     VALUES ($1, $2, $4, $5, $6, $7, $8, $9, $10, $11, now() + make_interval(secs => $12))`,
    ...[lease.runId, sessionId, JSON.stringify(titleOf(goal)), workspace, JSON.stringify(listedGoal(goal))],
    ...[Math.round(entries[0]?.at ?? 0), importedSeq, imported === true, queued !== undefined && importedSeq === null],
    ...[lease.token, thisProcess(), seconds],
  );
  await insertEntries(query, lease, entries, more);
}

/** Adds a run that comes from a file or from another store, and that nobody holds. */
export const insertWhole = (query: Query, { id, ...run }: { id: string } & Omit<NewRun, 'lease' | 'seconds'>) =>
  insertRun(query, { ...run, lease: newLease(id), seconds: 0, release: true });
