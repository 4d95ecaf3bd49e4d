import {
  type Context,
  defineCommand,
  findSession,
  HeddleError,
  isGoing,
  Journal,
  nothing,
  type Outcome,
  produced,
  removeSession,
  type SessionRecord,
  seekConsent,
  runName as sessionName,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { columns, formatTime, plural } from '../../lib/format.ts';

const MAX_IN_PROMPT = 20;

const AGE = /^(\d{1,5}(?:\.\d+)?) ?(h|hours?|d|days?|w|weeks?)$/i;
const HOURS: Readonly<Record<string, number>> = { h: 1, d: 24, w: 168 };

const age = z.string().trim().regex(AGE, 'expected hours, days or weeks, such as 12h, 30d or 8w');

export function ageInMs(text: string): number {
  const [, count, unit = ''] = AGE.exec(text) ?? [];
  return Number(count) * (HOURS[unit.charAt(0).toLowerCase()] ?? Number.NaN) * 3_600_000;
}

const listed = (sessions: readonly SessionRecord[]): string =>
  columns(
    sessions.map(({ id, updatedAt, turns, title }) => [
      id,
      formatTime(updatedAt),
      plural(turns, 'turn'),
      oneLine(title, 60),
    ]),
  );

const pruneInput = () =>
  z.strictObject({
    olderThan: age.optional().meta({ description: 'Only those unused for this long, such as 30d', valueName: 'age' }),
    keep: z.int().min(0).optional().describe('Keep this many of the newest, however old'),
    all: z.boolean().default(false).describe('Include the sessions of every workspace'),
    waiting: z.boolean().default(false).describe('Include those that wait for an answer'),
    dryRun: z.boolean().default(false).describe('List what would go, and delete nothing'),
  });

type PruneInput = z.output<ReturnType<typeof pruneInput>>;

async function isDue({ id, updatedAt }: SessionRecord, input: PruneInput, journal: Journal): Promise<boolean> {
  const limit = input.olderThan === undefined ? undefined : Date.now() - ageInMs(input.olderThan);
  if (limit !== undefined && Date.parse(updatedAt) > limit) return false;
  const runs = await journal.list({ sessionId: id });
  // An earlier turn's question has been passed over.
  if (runs.some(({ status }) => isGoing(status)) || (runs[0]?.status === 'waiting' && !input.waiting)) return false;
  if (limit === undefined) return true;
  // A run that began long ago may have been resumed lately.
  for (const run of runs) if ((await journal.read(run.id)).some(({ at }) => at > limit)) return false;
  return true;
}

async function prune(
  input: PruneInput,
  ctx: Context,
): Promise<Outcome<{ sessions: SessionRecord[]; dryRun: boolean }>> {
  const { olderThan, keep, all, dryRun } = input;
  if (olderThan === undefined && keep === undefined)
    throw new HeddleError('invalid_input', 'Say which sessions to delete, with --older-than 30d, --keep 20, or both.');
  const journal = await ctx.require(Journal);
  const sessions = await journal.sessions({ workspace: all ? undefined : ctx.place.workspace });
  const due: SessionRecord[] = [];
  // By time, because the journal lists an imported session as new, however old its turns.
  for (const session of sessions.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(keep))
    if (await isDue(session, input, journal)) due.push(session);
  if (due.length === 0)
    return nothing('No session is due. One that is running stays, as does one that waits, without --waiting.');
  if (dryRun) return produced({ sessions: due, dryRun });

  // Asked here, so that what goes is what the person was shown.
  const more = due.length > MAX_IN_PROMPT ? `\n… and ${due.length - MAX_IN_PROMPT} more, which --dry-run lists` : '';
  const summary = `This deletes ${plural(due.length, 'session')} for good:\n${listed(due.slice(0, MAX_IN_PROMPT))}${more}\n`;
  const refusal = await seekConsent(ctx, { command: 'sessions prune', input, permissions: ['destroy'], summary });
  if (refusal) return refusal;

  const deleted: SessionRecord[] = [];
  for (const session of due) {
    ctx.signal.throwIfAborted();
    const [now] = await journal.sessions({ sessionId: session.id });
    if (now?.turns === session.turns && (await isDue(now, input, journal))) {
      await removeSession(session.id, ctx);
      deleted.push(session);
    } else if (now) ctx.emit(warning(`Session ${session.id} has just been used, so it stays.`));
  }
  return produced({ sessions: deleted, dryRun });
}

export const sessionsDelete = defineCommand({
  name: 'sessions delete',
  description: 'Delete a session and everything remembered from it.',
  permissions: ['destroy'],
  async permissionsFor({ session }, ctx) {
    const why = `This deletes the session for good, and its runs can no longer be undone:\n${listed([await findSession(session, ctx)])}\n`;
    return { permissions: [], ask: [], why };
  },
  input: () => z.strictObject({ session: sessionName }),
  async run({ session }, ctx) {
    const { id, turns } = await findSession(session, ctx);
    await removeSession(id, ctx);
    return produced({ deleted: id, turns });
  },
  render: ({ deleted, turns }) => `Deleted session ${deleted} (${plural(turns, 'turn')}).`,
  cli: { positional: ['session'] },
});

export const sessionsPrune = defineCommand({
  name: 'sessions prune',
  description: "Delete this workspace's old sessions. One that is running stays.",
  permissions: ['read'],
  // It asks by itself, once it knows what would go.
  permissionsFor: async ({ dryRun }) => ({ permissions: dryRun ? [] : ['destroy'], ask: [] }),
  input: pruneInput,
  run: prune,
  render: ({ sessions, dryRun }) =>
    `${dryRun ? 'Would delete' : 'Deleted'} ${plural(sessions.length, 'session')}.\n${listed(sessions)}`.trimEnd(),
});
