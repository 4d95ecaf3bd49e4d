import { Journal, type Message } from '../../contracts/index.ts';
import type { Context } from '../../kernel/index.ts';
import { replay } from './fold.ts';
import type { RunState } from './state.ts';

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
    messages.push(turn.messages.filter(({ note }) => !note));
  }
  return [...messages.flat(), ...givenHistory(state)];
}
