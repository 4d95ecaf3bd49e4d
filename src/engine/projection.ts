import { parseJson } from '../lib/json.ts';
import { type JournalEvent, type StoredEvent, textOf } from '../protocol/index.ts';
import { modeNameOf } from './modes.ts';
import type { Call, RunState } from './state.ts';
import { usageOf } from './usage.ts';

/** A call's arguments as a value, or as the model's own text if that is not JSON. */
export const inputOf = ({ args }: Pick<Call, 'args'>): unknown => (args.trim() ? (parseJson(args) ?? args) : {});

/** What the public sees of an event, given the state just after it. */
export function project(event: JournalEvent, state: RunState): StoredEvent | undefined {
  const step = state.steps;
  if (event.type === 'run.started' || event.type === 'run.resumed') {
    const { worker, withheld } = (event.type === 'run.resumed' && event.taken) || {};
    const { sessionId, goal } = state.start;
    return { type: event.type, sessionId, goal, model: event.model, ...(worker && { worker, withheld }) };
  }
  if (event.type === 'run.queued') return { type: event.type, sessionId: state.start.sessionId };
  if (event.type === 'decided') {
    const { estimate, window } = event;
    return {
      type: 'step',
      step,
      text: textOf(event.parts),
      calls: state.calls.length,
      model: event.model,
      tier: event.tier,
      mode: modeNameOf(state),
      context: estimate && window ? { tokens: Math.max(state.counted ?? 0, estimate), window } : null,
      costUsd: usageOf(state.spending).costUsd,
    };
  }
  if (event.type === 'planned' && event.criteria.length > 0) return { type: 'criteria', criteria: event.criteria };
  if (event.type === 'compacted') return { type: 'compacted', before: event.before, after: event.after };
  if (event.type === 'assessed' || event.type === 'steered') return event;
  if (event.type === 'reviewed' && event.objection)
    return { type: 'objected', by: event.by, objection: event.objection };
  if (event.type !== 'tool.started' && event.type !== 'tool.finished') return undefined;
  const call = state.calls[event.index];
  if (!call) return undefined;
  const which = { step, callId: `${step}.${event.index + 1}`, name: call.name };
  if (event.type === 'tool.started') return { type: 'tool.started', ...which, input: inputOf(call) };
  const { outcome, code, observation, evidence } = event;
  return { type: 'tool.finished', ...which, outcome, code, observation, evidence };
}
