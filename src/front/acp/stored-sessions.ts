import type { ListSessionsRequest, ListSessionsResponse } from '@agentclientprotocol/sdk';
import { type Event, HeddleError, type Scope, valueFrom } from '../../kernel/index.ts';
import { isGoing, type RunEvent, type RunRecord, type SessionRecord } from '../../protocol/index.ts';
import type { Conversation } from '../conversation/conversation.ts';
import type { ShownSession } from '../conversation/replay.ts';
import { replayTurn } from '../conversation/replay.ts';
import { invokeForClient } from '../invoke-for-client.ts';
import type { EditorView } from './view.ts';

const PAGE = 50;

/** An id like that of any other session, so that a prefix of it works on the command line. */
export const newSessionId = (): string => Buffer.from(crypto.getRandomValues(new Uint8Array(6))).toString('hex');

/** Joins a stored session. Nothing is stored until a first prompt, so an id of ours may have none. */
export async function enterStored(id: string, conversation: Conversation): Promise<void> {
  const outcome = await conversation.invoke('sessions show', { session: id });
  if (outcome.kind === 'failed' && outcome.code !== 'invalid_input')
    throw new HeddleError(outcome.code, outcome.reason);
  const shown = outcome.kind === 'produced' ? (outcome.value as ShownSession) : undefined;
  if (shown?.id !== id) {
    if (/^[\da-f]{12}$/.test(id)) return;
    throw new HeddleError(
      'not_found',
      `There is no session "${id}". "heddle sessions list --all" shows every session.`,
    );
  }
  conversation.enter(id);
  const [last] = await conversation.turns();
  if (last && last.workspace !== conversation.workspace)
    throw new HeddleError(
      'invalid_input',
      `Session ${id} belongs to ${last.workspace ?? 'no folder'}, not to ${conversation.workspace}. Open it there, or start a new session here.`,
    );
}

/** The mode that a turn started in. */
export async function modeOf(run: string, conversation: Conversation): Promise<string | undefined> {
  let mode: string | undefined;
  const onEvent = (raw: Event) => {
    const event = raw as RunEvent;
    if (event.type === 'step') mode ??= event.mode;
  };
  await conversation.value('runs events', { run }, { onEvent });
  return mode;
}

/** Shows the turns as they were seen. */
export async function replay(conversation: Conversation, view: EditorView): Promise<void> {
  const { session } = conversation;
  const turns = (session && (await conversation.value<ShownSession>('sessions show', { session }))?.turns) || [];
  for (const turn of turns) {
    const { status } = turn;
    await replayTurn(turn, conversation);
    if (isGoing(status)) view.say('This turn is running elsewhere.');
    if (status === 'interrupted') view.say('This turn was interrupted. Say what to do next, or /continue.');
  }
}

/** One page of the sessions of the host's workspace, or of all. */
export async function listSessions({ cwd, cursor }: ListSessionsRequest, host: Scope): Promise<ListSessionsResponse> {
  if (!/^\d{1,9}$/.test(cursor ?? '0')) throw new HeddleError('invalid_input', 'That cursor did not come from Heddle.');
  const end = Number(cursor ?? 0) + PAGE;
  const found = valueFrom<{ sessions: SessionRecord[] }>(
    await invokeForClient(host, 'sessions list', { all: !cwd, limit: end + 1 }),
  );
  const sessions = [];
  for (const { id, title, updatedAt } of found.sessions.slice(end - PAGE, end)) {
    const [last] = valueFrom<{ runs: RunRecord[] }>(await host.invoke('runs list', { session: id, limit: 1 })).runs;
    // One that has moved on to another folder could not be loaded in this one.
    const folder = cwd ? (!last || last.workspace === host.place.workspace) && cwd : last?.workspace;
    if (folder) sessions.push({ sessionId: id, cwd: folder, title, updatedAt });
  }
  return { sessions, nextCursor: found.sessions.length > end ? String(end) : undefined };
}
