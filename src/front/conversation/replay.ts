import type { Event } from '../../kernel/index.ts';
import { plural } from '../../lib/format.ts';
import type { PastMessage, RunEvent, RunRecord, RunResult, SessionRecord } from '../../protocol/index.ts';
import type { Conversation } from './conversation.ts';

/** What is used of the result of `sessions show`. */
export interface ShownSession extends Pick<SessionRecord, 'id' | 'title'> {
  readonly turns: readonly {
    runId: string;
    status: RunRecord['status'];
    goal: string;
    answer: string;
    usage: RunResult['usage'];
    messages?: readonly PastMessage[];
  }[];
}

type Turn = ShownSession['turns'][number];

/** A person who comes back wants the end of a session, and wants it at once. */
const MAX = { turns: 10, steps: 100, messages: 20 };

/** A turn's stored events. They include its diffs if the conversation shows those. */
async function eventsOf(
  { runId, messages }: Pick<Turn, 'runId' | 'messages'>,
  conversation: Conversation,
): Promise<RunEvent[]> {
  const events: RunEvent[] = [];
  const onEvent = (event: Event) => void ('runId' in event && events.push(event as RunEvent));
  if (!messages) await conversation.value('runs events', { run: runId }, { onEvent });
  return events;
}

const stepsIn = (events: readonly RunEvent[]) => events.flatMap(({ type }, at) => (type === 'step' ? at : []));

const contextAfter = (events: readonly RunEvent[]) =>
  events.flatMap((event) => (event.type === 'step' && event.context) || []).at(-1);

/** Finds how full the window is in a session that was entered without being shown. */
export async function restoreContext(conversation: Conversation): Promise<void> {
  const [last] = await conversation.turns();
  if (last) conversation.usage.context = contextAfter(await eventsOf({ runId: last.id }, conversation));
}

function show({ messages = [] }: Turn, events: readonly RunEvent[], { view }: Conversation, max?: typeof MAX): void {
  const sayHidden = (count: number, noun: string) =>
    count > 0 && view.say(`${plural(count, `earlier ${noun}`)} not shown.`, 'dim');
  const said = max ? messages.slice(-max.messages) : messages;
  const steps = stepsIn(events);
  const hidden = steps.length - (max?.steps ?? Infinity);
  view.isReplaying = true;
  try {
    sayHidden(messages.length - said.length, 'message');
    for (const { role, text } of said) view.print(text, role === 'user' ? 'user' : 'markdown');
    for (const event of events.slice(0, 1)) view.show(event);
    sayHidden(hidden, 'step');
    for (const event of events.slice(hidden > 0 ? steps[hidden] : 1)) view.show(event);
    view.settle();
  } finally {
    view.isReplaying = false;
  }
}

/** Shows all of a stored turn as it was seen, with its calls, diffs and verdict. */
export const replayTurn = async (turn: Turn, conversation: Conversation): Promise<void> =>
  show(turn, await eventsOf(turn, conversation), conversation);

/** Shows the last of these turns as they were seen. */
export async function replayEnd(turns: readonly Turn[], conversation: Conversation): Promise<void> {
  const shown: [Turn, RunEvent[]][] = [];
  let steps = 0;
  for (const turn of turns.slice(-MAX.turns).toReversed()) {
    const events = await eventsOf(turn, conversation);
    shown.unshift([turn, events]);
    steps += stepsIn(events).length;
    if (steps >= MAX.steps) break;
  }
  const hidden = turns.length - shown.length;
  if (hidden > 0) conversation.view.say(`${plural(hidden, 'earlier turn')} not shown.`, 'dim');
  for (const [turn, events] of shown) show(turn, events, conversation, MAX);
  conversation.usage.context = contextAfter(shown.flatMap(([, events]) => events));
}
