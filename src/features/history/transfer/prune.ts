import {
  type Context,
  HeddleError,
  isGoing,
  Journal,
  nothing,
  type Outcome,
  produced,
  removeSession,
  type SessionRecord,
  seekConsent,
  warning,
} from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { ageInMs, listed } from './forms.ts';

const MAX_IN_PROMPT = 20;

interface PruneInput {
  readonly olderThan?: string;
  readonly keep?: number;
  readonly all: boolean;
  readonly waiting: boolean;
  readonly dryRun: boolean;
}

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

export async function prune(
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
