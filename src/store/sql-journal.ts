import { HeddleError } from '../kernel/index.ts';
import { head, oneLine } from '../lib/clip.ts';
import { ownWords } from '../lib/piped.ts';
import { isChildId, type JournalEntry, type RunRecord, type SessionRecord, type Stop } from '../protocol/index.ts';
import { type Holder, thisProcess } from './holder.ts';
import type { Filter } from './journal.ts';

// What the journals in SQLite and in Postgres do alike.

export interface RunRow {
  readonly id: string;
  readonly session_id: string;
  readonly workspace: string | null;
  readonly goal: string;
  readonly started_at: number;
  readonly seq: number;
  readonly stop: Stop | null;
  readonly imported_seq: number | null;
  readonly transcript: boolean | number;
  readonly queued?: boolean;
  readonly lease_token: string | null;
  /** The `assessed` event that stands, as JSON. */
  readonly assessment?: string | null;
  readonly has_changed?: boolean | number;
}

export interface SessionRow extends Omit<SessionRecord, 'updatedAt'> {
  readonly latest: number;
}

export type EntryRow = Omit<JournalEntry, 'event'> & { readonly event: string };

/** A session's title, from its first goal. */
export const titleOf = (goal: string): string => oneLine(ownWords(goal), 80);

/** As much of a goal as a list of runs holds. */
export const listedGoal = (goal: string): string => head(ownWords(goal), 500);

export const entryOf = (row: EntryRow): JournalEntry => ({ ...row, event: JSON.parse(row.event) });

export const sessionOf = ({ id, title, turns, latest }: SessionRow): SessionRecord => ({
  id,
  title,
  turns,
  updatedAt: new Date(latest).toISOString(),
});

function verdictOf({ assessment, has_changed }: RunRow): Pick<RunRecord, 'verdict'> {
  if (assessment) return { verdict: JSON.parse(assessment).verdict };
  return has_changed ? { verdict: 'unchecked' } : {};
}

export const recordOf = (row: RunRow, holder: Holder | undefined): RunRecord => ({
  id: row.id,
  sessionId: row.session_id,
  workspace: row.workspace,
  goal: row.goal,
  status: row.stop ?? (holder ? 'running' : row.queued ? 'queued' : 'interrupted'),
  startedAt: new Date(row.started_at).toISOString(),
  seq: row.seq,
  ...(row.imported_seq !== null && { importedSeq: row.imported_seq }),
  ...(row.transcript ? { transcript: true } : {}),
  ...(row.queued && { queued: true }),
  ...verdictOf(row),
});

export const IS_TURN = "runs.id NOT LIKE '%.%'";

/** A statement with a `?` for each value. */
type Statement = [sql: string, ...values: (string | number | null)[]];

/** A copy starts when its original did, and its first event says how many entries it inherited. */
const isCopy = (schema: string) => `EXISTS (SELECT 1 FROM ${schema}.events AS opening
  WHERE opening.run = runs.key AND opening.seq = 1 AND opening.event LIKE '%"inherited":{"runId":"%","seq":' ||
    (SELECT max(seq) FROM ${schema}.events WHERE run = runs.key) || '}%'
  AND EXISTS (SELECT 1 FROM ${schema}.runs AS earlier
    WHERE earlier.key < runs.key AND earlier.started_at = runs.started_at AND earlier.workspace = runs.workspace))`;

function conditions(filter: Filter, idColumn: 'id' | 'session_id', schema: string): Statement {
  const { workspace, idPrefix, sessionId, before, workOnly } = filter;
  const valued: [string, string | undefined][] = [
    ['workspace = ?', workspace ?? undefined],
    // A range has no wildcards to escape, and both databases have an index for it.
    [`${idColumn} >= ?`, idPrefix],
    [`${idColumn} < ?`, idPrefix === undefined ? undefined : `${idPrefix}\u{10ffff}`],
    ['session_id = ?', sessionId],
    [`key < (SELECT key FROM ${schema}.runs WHERE id = ?)`, before],
  ];
  const given = valued.filter(([, value]) => value !== undefined);
  const sql = [
    ...given.map(([text]) => text),
    workspace === null && 'workspace IS NULL',
    workOnly && 'NOT transcript',
    filter.withoutCopies && `NOT ${isCopy(schema)}`,
    !(idColumn === 'id' && isChildId(idPrefix ?? '')) && IS_TURN,
  ];
  // No stored name has a NUL, which Postgres would refuse.
  return [sql.filter(Boolean).join(' AND '), ...given.map(([, value = '']) => (value.includes('\0') ? null : value))];
}

const limitOf = ({ limit }: Filter) => limit ?? Number.MAX_SAFE_INTEGER;

/**
 * An event is matched as text, since Postgres's JSON refuses an escaped NUL. Its type comes first, and a quote inside
 * one of its strings is escaped, so what a model or a file said cannot match.
 */
const isOfType = (...types: string[]) => `(${types.map((type) => `event LIKE '{"type":"${type}"%'`).join(' OR ')})`;

/** An assessment stands until the next decision, so the search from the end stops at the first of either. */
const verdictColumns = (schema: string) => `
  (SELECT CASE WHEN ${isOfType('assessed')} THEN event END FROM ${schema}.events
   WHERE run = listed.key AND ${isOfType('assessed', 'decided')} ORDER BY events.seq DESC LIMIT 1) AS assessment,
  EXISTS (SELECT 1 FROM ${schema}.events WHERE run = listed.key
   AND ${isOfType('tool.finished', 'child.recorded', 'delegated')} AND event LIKE '%"files":["%') AS has_changed`;

/** `select` gives the rows of the runs in `schema`. */
export function listRuns(select: string, schema: string, filter: Filter): Statement {
  const [where, ...values] = conditions(filter, 'id', schema);
  const runs = `${select} WHERE ${where} ORDER BY key DESC LIMIT ?`;
  const sql = filter.withVerdicts
    ? `SELECT *, ${verdictColumns(schema)} FROM (${runs}) AS listed ORDER BY key DESC`
    : runs;
  return [sql, ...values, limitOf(filter)];
}

export function listSessions(schema: string, filter: Filter): Statement {
  const [where, ...values] = conditions(filter, 'session_id', schema);
  const sql = `SELECT sessions.id, title, count(*) AS turns, max(started_at) AS latest
    FROM ${schema}.runs JOIN ${schema}.sessions ON sessions.id = session_id
    WHERE ${IS_TURN} AND session_id IN (SELECT session_id FROM ${schema}.runs WHERE ${where})
    GROUP BY sessions.id ORDER BY max(key) DESC LIMIT ?`;
  return [sql, ...values, limitOf(filter)];
}

export function refuseIfHeld(runId: string, holder: Holder | undefined): void {
  if (!holder) return;
  const where = holder.machine === thisProcess().machine ? '' : ` on ${holder.machine.split(' ')[0]}`;
  const advice = `Wait for it, or stop it with: heddle runs cancel ${runId}`;
  throw new HeddleError('run_busy', `Run ${runId} is being driven by process ${holder.pid}${where}. ${advice}`);
}

export const noSuchRun = (runId: string): HeddleError => new HeddleError('invalid_input', `There is no run ${runId}.`);

/** How a run stands after these entries: stopped, going (null), or as it stood before them (undefined). */
export function stopAfter(entries: readonly JournalEntry[]): Stop | null | undefined {
  const { event } = entries.findLast(({ event }) => event.type === 'run.stopped' || event.type === 'run.resumed') ?? {};
  return event && (event.type === 'run.stopped' ? event.stop : null);
}

export const leaseLost = (runId: string): HeddleError =>
  new HeddleError('lease_lost', `Another process has taken over run ${runId}.`);

/** `holder` is the session that has the id of the one being imported, or of one of its runs. */
export function alreadyImported(sessionId: string, holder: string): HeddleError {
  const problem =
    holder === sessionId
      ? `There is already a session ${sessionId}, with other contents`
      : `This was already imported, as session ${holder}`;
  const advice = `To replace that one, first run: heddle sessions delete ${holder}`;
  return new HeddleError('invalid_input', `${problem}. Nothing was imported. ${advice}`);
}
