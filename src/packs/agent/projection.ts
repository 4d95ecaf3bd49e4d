import { type JournalEvent, type RunResult, type StoredEvent, textOf } from '../../contracts/index.ts';
import { parseJson } from '../../text/json.ts';
import type { Call, EventOf, RunState } from './state.ts';

/** A call's arguments as a value, or as the model's own text if that is not JSON. */
export const inputOf = ({ args }: Pick<Call, 'args'>): unknown => (args.trim() ? (parseJson(args) ?? args) : {});

/** What the public sees of an event, given the state just after it. */
export function project(event: JournalEvent, state: RunState): StoredEvent | undefined {
  const step = state.steps;
  if (event.type === 'run.started') {
    return { type: 'run.started', sessionId: event.sessionId, goal: event.goal, model: event.model };
  }
  if (event.type === 'decided') {
    return {
      type: 'step',
      step,
      text: textOf(event.parts),
      calls: state.calls.length,
      model: event.model,
      tier: event.tier,
    };
  }
  if (event.type !== 'tool.started' && event.type !== 'tool.finished') return undefined;
  const call = state.calls[event.index];
  if (!call) return undefined;
  const which = { step, callId: `${step}.${event.index + 1}`, name: call.name };
  if (event.type === 'tool.started') return { type: 'tool.started', ...which, input: inputOf(call) };
  return { type: 'tool.finished', ...which, outcome: event.outcome, code: event.code, observation: event.observation };
}

export function resultOf(
  runId: string,
  seq: number,
  state: RunState,
  { stop, cause }: EventOf<'run.stopped'>,
): RunResult {
  return {
    type: 'result',
    runId,
    seq,
    sessionId: state.start.sessionId,
    stop,
    answer: state.attempt,
    verdict: 'unchecked',
    cause: cause ?? null,
    question: null,
    files: state.files,
    traceId: null,
    usage: state.usage,
  };
}
