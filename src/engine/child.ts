import {
  type CallEvent,
  type Context,
  CurrentRun,
  FrontEnd,
  frontEndOf,
  HeddleError,
  renderPrompt,
  toFailure,
} from '../kernel/index.ts';
import { describeCall } from '../lib/run.ts';
import { type JournalEntry, notice, type RunEvent, type Stop } from '../protocol/index.ts';
import type { Journal } from '../store/journal.ts';
import { Secrets } from '../workspace/secrets/secrets.ts';
import { inTurn } from './budget.ts';
import { begin } from './fold.ts';
import { systemPromptOf } from './instructions.ts';
import { RunLog } from './log.ts';
import { loop } from './loop.ts';
import { findMode, switchMode } from './modes.ts';
import { askUser } from './questions.ts';
import { bestAttempt } from './result.ts';
import { ActiveRun } from './run.ts';
import { NOTHING_EARLIER } from './window/earlier.ts';

export interface ChildResult {
  readonly stop: Stop;
  readonly cause: string | null;
  readonly answer: string;
  readonly files: readonly string[];
}

/**
 * Drives a child through the same loop, in the parent's scope: its model requests pass the parent's meter, its changes
 * are the parent's to undo, and its events are stored in the parent's journal, ahead of each call as ever.
 */
export async function runChild(
  { task, mode: name, maxSteps }: { task: string; mode: string; maxSteps: number },
  parent: ActiveRun,
  outer: Context,
): Promise<ChildResult> {
  const mode = await findMode(name, outer);
  const { start, terms, steps: step } = parent.state;
  const limits = { maxSteps, maxCalls: terms.limits.maxCalls };
  const { instructions: parents } = await outer.require(CurrentRun);
  const instructions = { ...parents, helper: `${await renderPrompt(outer, 'agent.child')}\n\n${mode.guidance}` };
  const { sessionId, place } = start;
  const opening = {
    sessionId,
    place,
    system: systemPromptOf(instructions),
    limits,
    goal: task,
    mode: name,
    model: terms.model,
    guards: outer.guards,
    verify: terms.verify,
  };
  const state = begin({ type: 'run.started', ...opening });

  const journal: Pick<Journal, 'append' | 'create'> = {
    create: () => Promise.reject(new Error('A child has no journal of its own.')),
    append: (_lease, _entries, options) => parent.log.flush(options),
  };
  const trace = { observe: ({ event }: JournalEntry) => outer.emit<CallEvent>({ type: 'call.child', event }) };
  const publish = (event: RunEvent) => {
    if (event.type === 'tool.started') outer.emit(notice(`  → ${describeCall(event.name, event.input)}`));
  };
  const { runId, lease } = parent.log;
  const secrets = await outer.require(Secrets);
  const log = new RunLog({
    journal,
    runId,
    lease,
    state,
    last: { seq: 0, clock: 0 },
    secrets,
    trace,
    publish,
  });
  const current: CurrentRun = {
    runId,
    sessionId,
    step,
    instructions,
    replies: () => log.state.steps,
    recall: (key) => log.state.memory[key],
  };
  const ctx = outer.with({
    guards: { readOnly: mode.readOnly, withheld: ['delegate', switchMode.name, askUser.name] },
    bind: [
      [CurrentRun, current],
      [FrontEnd, { ...frontEndOf(outer), inbox: undefined, stopping: undefined }],
    ],
  });

  const hadRoom = await inTurn(log, parent.log, ctx, () =>
    loop(new ActiveRun({ log, ctx, earlier: NOTHING_EARLIER, instructions, parent })).catch((error) => {
      ctx.signal.throwIfAborted();
      const { code, reason: message } = toFailure(error);
      log.record({ type: 'run.stopped', stop: 'failed', cause: { code, message } });
    }),
  );
  if (!hadRoom)
    throw new HeddleError('budget_exhausted', 'Too little of the budget is left for a helper. Do it yourself.');
  await log.flush();
  const { stop = 'failed', cause } = log.state.stopped ?? {};
  const why = stop === 'budget_exhausted' ? 'it ran out of budget.' : (cause?.message ?? null);
  return { stop, cause: why, answer: bestAttempt(log.state), files: log.state.files };
}
