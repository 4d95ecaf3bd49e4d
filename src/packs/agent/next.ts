import type { Cause, Stop } from '../../contracts/index.ts';
import { isLastCall, limitReached, shouldWrapUp } from './budget.ts';
import type { Call, EventOf, RunState } from './state.ts';

export type Effect =
  | { readonly type: 'decide'; readonly answerOnly: boolean }
  | { readonly type: 'call'; readonly calls: readonly Call[] }
  | {
      readonly type: 'note';
      readonly about: EventOf<'noted'>['about'];
      readonly prompt: string;
      readonly values?: Record<string, string>;
    }
  | { readonly type: 'stop'; readonly stop: Stop; readonly cause?: Cause };

export const MOST_FAILURES = 3;
const MOST_UNUSABLE = 3;

export const keepsFailing = (state: RunState, call: Call): boolean => (state.failures[call.key] ?? 0) >= MOST_FAILURES;

function ending(state: RunState): Effect | undefined {
  const { turn } = state;
  if (turn.kind === 'answer' && !state.told.last_call) return { type: 'stop', stop: 'answered' };
  const cause = limitReached(state);
  if (cause) return { type: 'stop', stop: 'budget_exhausted', cause };
  if (turn.kind === 'hopeless')
    return { type: 'stop', stop: 'no_decision', cause: { code: turn.code, message: turn.message } };
  if (state.unusable < MOST_UNUSABLE) return undefined;
  const what = turn.kind === 'empty' ? 'empty' : 'cut off at its output limit';
  const message = `The model's last ${MOST_UNUSABLE} replies were of no use, and the last was ${what}. Try another model with --model.`;
  return { type: 'stop', stop: 'no_decision', cause: { code: `${turn.kind}_reply`, message } };
}

function dueNote(state: RunState): Effect | undefined {
  const { turn, told } = state;
  if (turn.kind === 'empty' || turn.kind === 'cut_off')
    return { type: 'note', about: 'unusable', prompt: `agent.${turn.kind}` };
  const repeated = state.calls.find((call) => keepsFailing(state, call));
  if (repeated && !told.repeating) {
    const values = { tool: repeated.name, times: String(state.failures[repeated.key]) };
    return { type: 'note', about: 'repeating', prompt: 'agent.repeating', values };
  }
  if (told.last_call) return undefined;
  if (isLastCall(state)) return { type: 'note', about: 'last_call', prompt: 'agent.last_call' };
  return shouldWrapUp(state) && !told.wrap_up ? { type: 'note', about: 'wrap_up', prompt: 'agent.wrap_up' } : undefined;
}

/** What a run does next. It depends on nothing but the state. */
export function nextEffect(state: RunState): Effect {
  const calls = state.calls.filter((call) => !call.result);
  if (calls.length > 0) return { type: 'call', calls };
  return ending(state) ?? dueNote(state) ?? { type: 'decide', answerOnly: state.told.last_call === true };
}
