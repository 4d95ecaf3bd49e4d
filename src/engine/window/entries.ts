import { isTable } from '../../kernel/index.ts';
import { once } from '../../lib/once.ts';
import { ownWords } from '../../lib/piped.ts';
import { describeCall } from '../../lib/run.ts';
import {
  assistantMessage,
  callsOf,
  type Message,
  type PastMessage,
  type Position,
  textOf,
  toolMessage,
  userMessage,
} from '../../protocol/index.ts';
import { inputOf, type NoteKind, type RunState, type TurnMessage } from '../state.ts';

/** A message, and its place in the session. */
export interface Entry extends Position {
  /** What summaries cite it by, and `recall` finds it by. */
  readonly label: string;
  readonly message: TurnMessage;
  readonly note?: NoteKind;
}

export const positionOf = ({ runId, index }: Entry): Position => ({ runId, index });

/** A step is two messages in a request. They stay the same objects, since what is made of them is cached. */
export const toMessages = once((message: TurnMessage): readonly Message[] => {
  const { results, ...reply } = message;
  return results ? [reply, toolMessage(callsOf(reply.parts), results)] : [message];
});

function pastMessage({ role, text: said, speaker }: PastMessage): TurnMessage {
  const text = speaker && !said.startsWith(`${speaker}:`) ? `${speaker}: ${said}` : said;
  return role === 'user' ? userMessage(text) : assistantMessage(text);
}

export const historyOf = (runId: string, { start: { history = [] } }: RunState): Entry[] =>
  history.flatMap((past, at) =>
    past.text.trim() ? { runId, index: at - history.length, label: past.id ?? runId, message: pastMessage(past) } : [],
  );

export function entriesOf(runId: string, { messages }: RunState): Entry[] {
  let step = 0;
  return messages.map((message, index) => {
    const label = message.role === 'user' ? runId : `${runId}#${++step}`;
    return { runId, index, label, message, note: message.note };
  });
}

/** What the user said in an entry. An answer or a refusal comes with what it was to, without which it may mean nothing. */
export function userWordsIn({ message, note }: Entry): string[] {
  if (message.role === 'user') return note ? [] : [ownWords(textOf(message.parts))];
  return callsOf(message.parts).flatMap((call, index) => {
    const result = message.results?.[index];
    if (!result?.byUser) return [];
    const input = inputOf(call);
    if (result.failed) return `At ${describeCall(call.name, input)}. ${result.text}`;
    return `Asked "${isTable(input) ? input.question : ''}", the user answered: ${result.text}`;
  });
}

/**
 * What stays of a turn whose first steps have left the view: the user's words, what calls have told the model,
 * such as a folder's rules, and the latest objection.
 */
export function pinnedOf(left: readonly Entry[]): Entry[] {
  const objection = left.findLast(({ note }) => note === 'objection');
  return left.flatMap((entry): Entry[] => {
    if (entry.note) return entry.note === 'call' || entry === objection ? [entry] : [];
    if (entry.message.role === 'user') return [entry];
    return userWordsIn(entry).map((text) => ({ ...entry, message: userMessage(text) }));
  });
}
