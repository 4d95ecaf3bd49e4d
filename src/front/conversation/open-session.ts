import { oneLine } from '../../lib/clip.ts';
import { formatTime, plural } from '../../lib/format.ts';
import { isGoing, type RunRecord, type SessionRecord } from '../../protocol/index.ts';
import type { Conversation } from './conversation.ts';
import { replayEnd, type ShownSession } from './replay.ts';

const MAX_LISTED = 500;

const UNFINISHED: Readonly<Partial<Record<RunRecord['status'], string>>> = {
  waiting: 'waiting for your answer',
  interrupted: 'interrupted',
  cancelled: 'interrupted',
  running: 'running elsewhere',
  queued: 'waiting for a worker',
  failed: 'failed',
  budget_exhausted: 'out of budget',
  no_decision: 'stuck',
};

async function pick(conversation: Conversation): Promise<string | undefined> {
  type Listed = { sessions: (SessionRecord & Pick<RunRecord, 'status'>)[] };
  const { sessions = [] } = (await conversation.value<Listed>('sessions list', { limit: MAX_LISTED })) ?? {};
  if (sessions.length === 0) return void conversation.view.say('This workspace has no sessions yet.', 'dim');
  const choices = sessions.map(({ id, title, turns, updatedAt, status }) => ({
    value: id,
    label: oneLine(title, 80),
    hint: [UNFINISHED[status], formatTime(updatedAt), plural(turns, 'turn'), id].filter(Boolean).join(' · '),
  }));
  return conversation.view.choose({ title: 'Which session?', choices, typing: 'filter' }, conversation.signal);
}

/** People copy a run's id as often as a session's. */
async function find(name: string, conversation: Conversation): Promise<ShownSession | undefined> {
  try {
    return await conversation.value<ShownSession>('sessions show', { session: name });
  } catch (error) {
    const run = await conversation.value<RunRecord>('runs show', { run: name }).catch(() => Promise.reject(error));
    return conversation.value<ShownSession>('sessions show', { session: run?.sessionId });
  }
}

/** Joins a session, and shows its end. Nothing is spent until the person says so. */
export async function openSession(name: string | undefined, conversation: Conversation): Promise<void> {
  const { view } = conversation;
  const chosen = name || (await pick(conversation));
  const session = chosen && (await find(chosen, conversation));
  if (!session) return;
  const { id, title, turns } = session;
  conversation.enter(id);
  for (const turn of turns) conversation.usage.add(turn);

  view.say(`Session ${id}: ${oneLine(title, 80)}`, 'dim');
  await replayEnd(turns, conversation);

  const { runId = '', status = 'answered' } = turns.at(-1) ?? {};
  if (status === 'waiting') return conversation.resume(runId);
  if (status === 'answered') return;
  // A menu here would take the Enter of a new message for its answer.
  const advice = isGoing(status) ? '' : ' Say what to do next, or /continue.';
  view.say(`The last turn is unfinished: ${UNFINISHED[status]}.${advice}`, 'warning');
}
