import { Journal, type Message } from '../../contracts/index.ts';
import type { Context } from '../../kernel/index.ts';
import { apply, replay } from './fold.ts';
import { openQuestion, type RunState } from './state.ts';

const UNANSWERED = 'The user sent a new message in place of an answer.';

const givenHistory = ({ start }: RunState): Message[] =>
  (start.history ?? []).flatMap(({ role, text }): Message[] => {
    if (!text.trim()) return [];
    return [role === 'user' ? { role, text } : { role, parts: [{ type: 'text', text }] }];
  });

/**
 * The conversation before a turn: its session's earlier turns, then what the caller supplied. Heddle's own notes
 * are left out, because they were about another turn's budget and slips.
 */
export async function conversationBefore(runId: string, state: RunState, ctx: Context): Promise<Message[]> {
  const journal = await ctx.require(Journal);
  const turns = (await journal.list({ sessionId: state.start.sessionId })).toReversed();
  const own = turns.findIndex(({ id }) => id === runId);
  const messages: Message[][] = [];
  for (const { id } of own === -1 ? turns : turns.slice(0, own)) {
    const turn = replay(await journal.read(id));
    const asking = openQuestion(turn);
    const ended = asking
      ? apply(turn, { type: 'tool.finished', index: asking.index, outcome: 'nothing', observation: UNANSWERED })
      : turn;
    // A caller that keeps the history passes it each time, so it is taken from the past only if this turn has none.
    if (messages.length === 0 && !state.start.history) messages.push(givenHistory(turn));
    messages.push(ended.messages.filter(({ note }) => !note));
  }
  return [...messages.flat(), ...givenHistory(state)];
}
