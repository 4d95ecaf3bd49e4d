import { HeddleError } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { ownWords } from '../../lib/piped.ts';
import { wordsOf } from '../../lib/slash.ts';
import { renderValue } from '../cli/explain.ts';
import { parseWords } from '../cli/parse.ts';
import type { Conversation } from './conversation.ts';
import { restoreContext } from './replay.ts';

// /rewind and /fork. They ask what the commands need, and move the conversation to the session that those give.

interface Point {
  readonly number: number;
  readonly runId: string;
  readonly message: string;
  readonly files: readonly string[];
}

interface Rewound {
  readonly to: Point;
  readonly original: string;
  readonly sessionId: string | null;
  readonly undone?: object;
}

const SCOPES = [
  { value: 'both', label: 'The conversation and the files' },
  { value: 'conversation', label: 'Only the conversation', hint: 'the files stay as they are' },
  { value: 'files', label: 'Only the files', hint: 'the conversation goes on from here' },
];

/** The latest rewind of files, and the turn that the conversation ended with after it. */
const rewinds = new WeakMap<Conversation, { run: string; lastTurn?: string }>();

const lastTurnOf = async (conversation: Conversation) => (await conversation.turns())[0]?.id;

/** The first turn of a rewind, if that is what a bare /redo reverses. Its turns may be in the session that was left. */
export async function rewindToRedo(conversation: Conversation): Promise<string | undefined> {
  const { run, lastTurn } = rewinds.get(conversation) ?? {};
  if (!run || lastTurn !== (await lastTurnOf(conversation))) return undefined;
  const plan = await conversation.invoke('runs redo', { run, onward: true, dryRun: true }, { onEvent() {} });
  return plan.kind === 'produced' ? run : undefined;
}

/** What the model has yet to be told is as true in the new session. */
async function moveTo(session: string | undefined, conversation: Conversation): Promise<void> {
  const notes = [...conversation.notes];
  conversation.enter(session);
  conversation.notes.push(...notes);
  await restoreContext(conversation);
}

export async function forkSession(title: string, conversation: Conversation): Promise<void> {
  const { session, view } = conversation;
  if (!session) return view.say('This session has no turns yet.', 'dim');
  const made = await conversation.value<{ sessionId: string }>('sessions fork', { session, title: title || undefined });
  await moveTo(made?.sessionId, conversation);
  view.say(`This is now session ${made?.sessionId}, a fork. To return to the original: /resume ${session}`, 'dim');
}

/** Undefined if the person declines. */
async function askWhere(given: Record<string, unknown>, conversation: Conversation): Promise<object | undefined> {
  const { view, signal, session } = conversation;
  const { points = [] } = (await conversation.value<{ points: Point[] }>('sessions rewind', { session })) ?? {};
  const choices = points.toReversed().map(({ number, message, files }) => ({
    value: String(number),
    label: oneLine(ownWords(message), 70),
    hint: files.length > 0 ? `changed ${oneLine(files.join(', '), 50)}` : 'changed no files',
  }));
  const to = await view.choose({ title: 'Go back to before which message?', choices, typing: 'filter' }, signal);
  if (!to) return undefined;
  const only = given.only ?? (await view.choose({ title: 'What should go back?', choices: SCOPES }, signal));
  return only ? { to, only: only === 'both' ? undefined : only } : undefined;
}

async function rewindOrAsk(input: object, conversation: Conversation): Promise<Rewound | undefined> {
  const { view, signal } = conversation;
  const outcome = await conversation.invoke('sessions rewind', input);
  if (outcome.kind !== 'failed') return outcome.kind === 'produced' ? (outcome.value as Rewound) : undefined;
  if (outcome.code !== 'conflict' || !view.isAttended) throw new HeddleError(outcome.code, outcome.reason);
  view.say(outcome.reason.replace(/\n.*$/, ''), 'warning');
  const choices = [
    { value: 'no', label: 'No, leave everything as it is' },
    { value: 'yes', label: 'Yes, and keep those edits' },
  ];
  if ((await view.choose({ title: 'Take back the rest?', choices }, signal)) !== 'yes') return undefined;
  return conversation.value<Rewound>('sessions rewind', { ...input, partial: true });
}

export async function rewindSession(rest: string, conversation: Conversation): Promise<void> {
  const { session, view } = conversation;
  const words = wordsOf(rest);
  const flags = words[0] && !words[0].startsWith('-') ? ['--to', ...words] : words;
  const request = parseWords(['sessions', 'rewind', ...flags], conversation.commands, '/');
  if (request.kind === 'print') return view.print(request.text);
  if (!session) return view.say('This session has no turns yet.', 'dim');
  const where = request.input.to ? {} : await askWhere(request.input, conversation);
  const done = where && (await rewindOrAsk({ ...request.input, ...where, session }, conversation));
  if (!done) return;

  view.print(renderValue(request.command, done));
  const hasMoved = done.sessionId !== session;
  if (hasMoved) await moveTo(done.sessionId ?? undefined, conversation);
  if (done.undone) rewinds.set(conversation, { run: done.to.runId, lastTurn: await lastTurnOf(conversation) });
  const ways = [done.undone && '/redo brings the files back.', hasMoved && `/resume ${session} returns to it all.`];
  if (ways.some(Boolean)) view.say(ways.filter(Boolean).join(' '), 'dim');
  if (hasMoved) view.draft?.(ownWords(done.to.message));
}
