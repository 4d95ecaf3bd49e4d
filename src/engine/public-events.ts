import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, frontEndOf } from '../kernel/index.ts';
import { shownInput } from '../lib/typed-text.ts';
import {
  isGoing,
  type JournalEvent,
  type LiveEvent,
  type PublicEvent,
  type RunRecord,
  textOf,
} from '../protocol/index.ts';
import { findRun } from '../store/find.ts';
import { Journal } from '../store/journal.ts';
import { apply, replay } from './fold.ts';
import { modeNameOf } from './modes.ts';
import { resultOf, usageOf } from './result.ts';
import { inputOf, type RunState } from './state.ts';

const POLL_MS = 100;

/** What the public sees of an event, given the state just after it. */
export function project(event: JournalEvent, state: RunState): PublicEvent | undefined {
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
      costUsd: usageOf(state).costUsd,
    };
  }
  if (event.type === 'planned' && event.criteria.length > 0) return { type: 'criteria', criteria: event.criteria };
  if (event.type === 'compacted') return { type: 'compacted', before: event.before, after: event.after };
  if (event.type === 'assessed') return event;
  if (event.type === 'steered') return { type: event.type, text: event.text };
  if (event.type === 'reviewed' && event.objection)
    return { type: 'objected', by: event.by, objection: event.objection };
  if (event.type !== 'tool.started' && event.type !== 'tool.finished') return undefined;
  const call = state.calls[event.index];
  if (!call) return undefined;
  const which = { step, callId: `${step}.${event.index + 1}`, name: call.name };
  if (event.type === 'tool.started')
    return { type: 'tool.started', ...which, input: shownInput(call.name, inputOf(call)) };
  const { outcome, code, observation, evidence } = event;
  return { type: 'tool.finished', ...which, outcome, code, observation, evidence };
}

/** Gives the thinking and the diffs that were seen live just before each stored event of a run. */
function liveEventsOf(run: RunRecord, ctx: Context) {
  const load = async () => (await import('../workspace/snapshots/call-diffs.ts')).callDiffsOf(run, ctx);
  let diffs: ReturnType<typeof load> | undefined;
  return async (event: JournalEvent, { steps }: RunState): Promise<LiveEvent[]> => {
    const text = event.type === 'decided' && textOf(event.parts, 'reasoning');
    if (text) return [{ type: 'reasoning.delta', text }];
    if (event.type !== 'tool.finished' || !event.files) return [];
    diffs ??= load();
    return (await diffs)(steps, event.files);
  };
}

/** Emits a run's stored events whose `seq` is above `after`. With `follow`, it goes on until the run stops. */
export async function emitStored(found: RunRecord, { after = 0, follow = true }, ctx: Context) {
  const journal = await ctx.require(Journal);
  const runId = found.id;
  let state: RunState | undefined;
  let seq = 0;
  const liveBefore = frontEndOf(ctx).showsDiffs ? liveEventsOf(found, ctx) : undefined;
  // The status is read before the entries, so a run that is seen to have stopped has been read to its end.
  for (let run = found; ; run = await findRun(runId, ctx, { orChild: true })) {
    for (const entry of run.seq > seq ? await journal.read(runId, seq) : []) {
      const { event } = entry;
      state = state ? apply(state, event) : replay([entry]);
      seq = entry.seq;
      if (seq <= after) continue;
      const shown = event.type === 'run.stopped' ? resultOf({ runId, seq }, state, event) : project(event, state);
      for (const live of liveBefore ? await liveBefore(event, state) : []) ctx.emit({ ...live, runId, seq });
      if (shown) ctx.emit({ ...shown, runId, seq });
    }
    if (!follow || !isGoing(run.status)) return { runId, seq, status: run.status };
    await sleep(journal.pollMs ?? POLL_MS, undefined, { signal: ctx.signal });
  }
}
