import { isTable, LOST_ON_RESUME } from '../kernel/index.ts';
import { parseJson } from '../lib/json.ts';
import { tokensIn } from '../lib/tokens.ts';
import { type CallPart, callsOf, type JournalEvent, shownAmong, textOf, userMessage } from '../protocol/index.ts';
import type { Call, EventOf, Phase, RunState } from './state.ts';

// What a decision, and the results of its calls, do to the state.

const MAX_DENSITY = 3.5;

function keyOf({ name, args }: CallPart): string {
  const value = parseJson(args);
  return `${name} ${isTable(value) ? JSON.stringify(Object.entries(value).sort()) : args}`;
}

function phaseOf({ model, parts, finish, unusable, miswritten }: EventOf<'decided'>, { lastCall }: RunState): Phase {
  if (lastCall) return { kind: 'over', stop: 'budget_exhausted', cause: lastCall };
  if (unusable) return { kind: 'over', stop: 'no_decision', cause: { code: 'unusable_reply', message: unusable } };
  if (finish === 'filtered') {
    const message = `${model} declined to go on, or its provider filtered the reply. Reword the goal, or choose another model.`;
    return { kind: 'over', stop: 'no_decision', cause: { code: 'filtered', message } };
  }
  if (callsOf(parts).length > 0) return { kind: 'open' };
  if (finish === 'length') return { kind: 'unusable', flaw: 'cut_off' };
  if (miswritten) return { kind: 'unusable', flaw: 'miswritten' };
  return textOf(parts).trim() ? { kind: 'answer' } : { kind: 'unusable', flaw: 'empty' };
}

/** An estimate is never lowered, since a server may count only what it did not cut or have in its cache. */
const densityOf = ({ counted, density }: RunState, { estimate }: EventOf<'decided'>): number | undefined =>
  counted && estimate ? Math.min(MAX_DENSITY, Math.max(1, counted / estimate)) : density;

export function decided(state: RunState, event: EventOf<'decided'>): RunState {
  const { parts, model, finish, miswritten } = event;
  const phase = phaseOf(event, state);
  const calls = callsOf(parts).map(
    (call, index, all): Call => ({
      ...call,
      index,
      key: keyOf(call),
      cutOff: finish === 'length' && index === all.length - 1,
    }),
  );
  const attempt = { text: miswritten ? '' : textOf(parts).trim(), isAnswer: calls.length === 0 };
  return {
    ...state,
    phase,
    calls,
    assessment: undefined,
    isJustCompacted: undefined,
    density: densityOf(state, event),
    steps: state.steps + 1,
    messages: [...state.messages, { role: 'assistant', model, parts }],
    unusableReplies: phase.kind === 'unusable' ? state.unusableReplies + 1 : 0,
    failures: Object.fromEntries(calls.map(({ key }) => [key, state.failures[key] ?? 0])),
    told: { ...state.told, repeating: undefined },
    attempt: attempt.text && (attempt.isAnswer || !state.attempt.isAnswer) ? attempt : state.attempt,
  };
}

export const changeCall = ({ calls }: RunState, index: number, change: Partial<Call>): Call[] =>
  calls.map((call) => (call.index === index ? { ...call, ...change } : call));

function liveIn({ memory = {} }: EventOf<'tool.finished'>): RunState['live'] {
  const started = Object.entries(memory).filter(([key]) => key.startsWith(LOST_ON_RESUME));
  return started.length > 0 ? Object.fromEntries(started) : undefined;
}

type Work = Pick<EventOf<'child.recorded'>, 'isStep' | 'files' | 'live'>;

/** What an event of a child adds to its parent. */
export const workIn = (event: JournalEvent): Work =>
  event.type === 'tool.finished'
    ? { files: event.files, live: liveIn(event) }
    : { isStep: event.type === 'decided' || undefined };

export const withWork = (state: RunState, { isStep, files, live }: Work): RunState => ({
  ...state,
  childSteps: state.childSteps + (isStep ? 1 : 0),
  files: files ? [...new Set([...state.files, ...files])] : state.files,
  live: live ? { ...state.live, ...live } : state.live,
});

export function finished(state: RunState, event: EventOf<'tool.finished'>): RunState {
  const call = state.calls[event.index];
  const at = state.messages.findLastIndex((message) => message.role === 'assistant');
  const message = state.messages[at];
  if (!call || message?.role !== 'assistant') return state;
  const failed = event.outcome === 'failed';
  const byUser = call.question ? event.outcome === 'produced' : event.code === 'consent_refused';
  const result = { text: event.observation, failed, ...(byUser && { byUser }), ...shownAmong(event.pictures) };
  const calls = changeCall(state, event.index, { result });
  const notes = (event.notes ?? []).map((text) => ({ ...userMessage(text), note: 'call' }) as const);
  const { next } = state.spending;
  // Once something has changed, a call that failed before deserves another try.
  const changed = !failed && call.permissions?.some((permission) => permission !== 'read');
  return {
    ...withWork(state, workIn(event)),
    calls,
    messages: state.messages.with(at, { ...message, results: calls.map(({ result }) => result) }).concat(notes),
    spending: {
      ...state.spending,
      next: { ...next, costUsd: next.costUsd + (tokensIn([event.observation]) * next.inputPrice) / 1e6 },
    },
    memory: event.memory ? { ...state.memory, ...event.memory } : state.memory,
    failures: changed ? {} : { ...state.failures, [call.key]: failed ? (state.failures[call.key] ?? 0) + 1 : 0 },
  };
}
