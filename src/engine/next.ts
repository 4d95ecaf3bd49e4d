import type { Cause, Question, Stop } from '../protocol/index.ts';
import type { Budget } from './budget.ts';
import { type Call, type EventOf, type Flaw, openQuestion, type RunState } from './state.ts';
import { askUser } from './tools/ask-user.ts';

export type Effect =
  | { readonly type: 'decide'; readonly answerOnly: boolean }
  | { readonly type: 'call'; readonly calls: readonly Call[] }
  | { readonly type: 'ask'; readonly index: number; readonly question: Question }
  | ({ readonly type: 'note'; readonly prompt: string; readonly values?: Record<string, string> } & Pick<
      EventOf<'noted'>,
      'about' | 'cause'
    >)
  /** With `mayRetry`, a hook may still send the answer back. */
  | { readonly type: 'finish'; readonly stop: Stop; readonly cause?: Cause; readonly mayRetry?: boolean };

export const MAX_FAILURES = 3;
const MAX_UNUSABLE = 3;

const FLAWS: Readonly<Record<Flaw, string>> = {
  empty: 'empty',
  cut_off: 'cut off at its output limit',
  miswritten: 'a tool call written as text',
};

export const keepsFailing = (state: RunState, call: Call): boolean => (state.failures[call.key] ?? 0) >= MAX_FAILURES;

function ending({ phase, unusableReplies }: RunState, { spent, nearlySpent }: Budget): Effect | undefined {
  if (phase.kind === 'answer') return { type: 'finish', stop: 'answered', mayRetry: !spent && !nearlySpent };
  if (spent) return { type: 'finish', stop: 'budget_exhausted', cause: spent };
  if (phase.kind === 'over') return { type: 'finish', stop: phase.stop, cause: phase.cause };
  if (phase.kind !== 'unusable' || unusableReplies < MAX_UNUSABLE) return undefined;
  const message = `The model's last ${MAX_UNUSABLE} replies were of no use, and the last was ${FLAWS[phase.flaw]}. Try another model with --model.`;
  return { type: 'finish', stop: 'no_decision', cause: { code: `${phase.flaw}_reply`, message } };
}

function dueNote(state: RunState, budget: Budget): Effect | undefined {
  const { phase, told } = state;
  if (state.lost) {
    const values = { losses: Object.values(state.lost).join('\n') };
    return { type: 'note', about: 'reset', prompt: 'agent.reset', values };
  }
  if (phase.kind === 'unusable') return { type: 'note', about: 'unusable', prompt: `agent.${phase.flaw}` };
  if (phase.kind === 'reopened') return { type: 'note', about: 'reopened', prompt: 'agent.reopened' };
  const repeated = state.calls.find((call) => keepsFailing(state, call));
  if (repeated && !told.repeating) {
    const values = { tool: repeated.name, times: String(state.failures[repeated.key]) };
    return { type: 'note', about: 'repeating', prompt: 'agent.repeating', values };
  }
  if (state.lastCall) return undefined;
  const cause = budget.nearlySpent;
  if (cause) return { type: 'note', about: 'last_call', prompt: 'agent.last_call', cause };
  return budget.shouldWrapUp && !told.wrap_up ? { type: 'note', about: 'wrap_up', prompt: 'agent.wrap_up' } : undefined;
}

/** What a run does next. It depends on nothing but its arguments. */
export function nextEffect(state: RunState, budget: Budget): Effect {
  const asking = openQuestion(state);
  if (asking?.question) return { type: 'ask', index: asking.index, question: asking.question };
  // Questions go last. A call that was decided before the answer must not run after it, as if it followed from it.
  const calls = state.calls
    .filter((call) => !call.result)
    .sort((a, b) => Number(a.name === askUser.name) - Number(b.name === askUser.name));
  if (calls.length > 0) return { type: 'call', calls };
  return (
    ending(state, budget) ?? dueNote(state, budget) ?? { type: 'decide', answerOnly: state.lastCall !== undefined }
  );
}
