import {
  type CallPart,
  type CallResult,
  callsOf,
  type JournalEvent,
  type Limits,
  type Message,
  type RunResult,
  textOf,
} from '../../contracts/index.ts';
import { type Guards, isTable, type Permission } from '../../kernel/index.ts';
import { parseJson } from '../../text/json.ts';

export type EventOf<Type extends JournalEvent['type']> = Extract<JournalEvent, { type: Type }>;

export interface Call extends CallPart {
  readonly index: number;
  /** The same for two calls that ask the same thing. */
  readonly key: string;
  /** The reply ended at the output limit inside or just after this call. */
  readonly cutOff: boolean;
  /** Set once `tool.started` is stored. */
  readonly permissions?: readonly Permission[];
  readonly result?: CallResult;
}

/** What the latest decision leaves to be done. */
export type Turn =
  | { readonly kind: 'open' }
  | { readonly kind: 'answer' }
  | { readonly kind: 'empty' | 'cut_off' }
  | { readonly kind: 'hopeless'; readonly code: string; readonly message: string };

export interface RunState {
  readonly start: EventOf<'run.started'>;
  readonly guards: Guards;
  readonly limits: Limits;
  readonly messages: readonly Message[];
  readonly steps: number;
  readonly usage: RunResult['usage'];
  /** The calls of the latest decision. */
  readonly calls: readonly Call[];
  readonly turn: Turn;
  /** How many decisions in a row were of no use. */
  readonly unusable: number;
  /** For each call that keeps coming back, how many times in a row it has failed. */
  readonly failures: Readonly<Record<string, number>>;
  readonly told: { readonly wrap_up?: true; readonly last_call?: true; readonly repeating?: true };
  /** The error of the latest model request, if it failed. */
  readonly fault?: string;
  readonly attempt: string;
  readonly files: readonly string[];
  readonly stopped?: EventOf<'run.stopped'>;
}

export function begin(start: EventOf<'run.started'>): RunState {
  return {
    start,
    guards: start.guards,
    limits: start.limits,
    messages: [{ role: 'user', text: start.goal }],
    steps: 0,
    usage: { modelCalls: 0, inputTokens: 0, outputTokens: 0, costUsd: null },
    calls: [],
    turn: { kind: 'open' },
    unusable: 0,
    failures: {},
    told: {},
    attempt: '',
    files: [],
  };
}

function keyOf({ name, args }: CallPart): string {
  const value = parseJson(args);
  return `${name} ${isTable(value) ? JSON.stringify(Object.entries(value).sort()) : args}`;
}

function turnOf({ model, parts, finish, unusable }: EventOf<'decided'>): Turn {
  if (unusable) return { kind: 'hopeless', code: 'unusable_reply', message: unusable };
  if (finish === 'filtered') {
    const message = `${model} declined to go on, or its provider filtered the reply. Reword the goal, or choose another model.`;
    return { kind: 'hopeless', code: 'filtered', message };
  }
  if (callsOf(parts).length > 0) return { kind: 'open' };
  if (finish === 'length') return { kind: 'cut_off' };
  return { kind: textOf(parts).trim() ? 'answer' : 'empty' };
}

function decided(state: RunState, event: EventOf<'decided'>): RunState {
  const { parts, model, finish } = event;
  const turn = turnOf(event);
  const calls = callsOf(parts).map(
    (call, index, all): Call => ({
      ...call,
      index,
      key: keyOf(call),
      cutOff: finish === 'length' && index === all.length - 1,
    }),
  );
  return {
    ...state,
    turn,
    calls,
    steps: state.steps + 1,
    messages: [...state.messages, { role: 'assistant', model, parts }],
    unusable: turn.kind === 'empty' || turn.kind === 'cut_off' ? state.unusable + 1 : 0,
    failures: Object.fromEntries(calls.map(({ key }) => [key, state.failures[key] ?? 0])),
    told: { ...state.told, repeating: undefined },
    attempt: textOf(parts).trim() || state.attempt,
  };
}

function finished(state: RunState, event: EventOf<'tool.finished'>): RunState {
  const call = state.calls[event.index];
  if (!call) return state;
  const result = { text: event.observation, failed: event.outcome === 'failed' };
  const calls = state.calls.with(event.index, { ...call, result });
  const at = state.messages.findLastIndex((message) => message.role === 'assistant');
  const message = state.messages[at];
  // Once something has changed, a call that failed before deserves another try.
  const changed = !result.failed && call.permissions?.some((permission) => permission !== 'read');
  return {
    ...state,
    calls,
    messages:
      message?.role === 'assistant'
        ? state.messages.with(at, { ...message, results: calls.map((c) => c.result) })
        : state.messages,
    failures: changed ? {} : { ...state.failures, [call.key]: result.failed ? (state.failures[call.key] ?? 0) + 1 : 0 },
    files: event.files ? [...new Set([...state.files, ...event.files])] : state.files,
  };
}

/** A run's state is this pure function, folded over its journal. */
export function apply(state: RunState, event: JournalEvent): RunState {
  const { usage } = state;
  switch (event.type) {
    case 'model.started':
      return { ...state, usage: { ...usage, modelCalls: usage.modelCalls + 1 } };
    case 'model.finished': {
      const inputTokens = usage.inputTokens + (event.usage?.inputTokens ?? 0);
      const outputTokens = usage.outputTokens + (event.usage?.outputTokens ?? 0);
      return { ...state, fault: event.error?.message, usage: { ...usage, inputTokens, outputTokens } };
    }
    case 'decided':
      return decided(state, event);
    case 'noted':
      return {
        ...state,
        messages: [...state.messages, { role: 'user', text: event.text }],
        turn: { kind: 'open' },
        told: event.about === 'unusable' ? state.told : { ...state.told, [event.about]: true },
      };
    case 'tool.started':
      return {
        ...state,
        calls: state.calls.map((call) =>
          call.index === event.index ? { ...call, permissions: event.permissions } : call,
        ),
      };
    case 'tool.finished':
      return finished(state, event);
    case 'run.stopped':
      return { ...state, stopped: event };
    default:
      return state;
  }
}
