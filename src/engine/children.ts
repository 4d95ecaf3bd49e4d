import { type Context, FrontEnd, frontEndOf, renderPrompt, tighten } from '../kernel/index.ts';
import { describeCall } from '../lib/run.ts';
import { Models } from '../models/models.ts';
import { childId, notice, type RunEvent, type RunResult } from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import { drive, newId, type Segment } from './drive.ts';
import { workIn } from './fold-step.ts';
import { systemPromptOf } from './instructions.ts';
import { findMode, switchMode } from './modes.ts';
import type { ActiveRun } from './run.ts';
import { findSubAgent, SubAgents } from './sub-agents.ts';
import { askUser } from './tools/ask-user.ts';

/** The call that starts a child. `index` counts the calls of the parent's latest decision. */
interface Origin {
  readonly parent: ActiveRun;
  readonly index: number;
}

/**
 * Drives a run as a child. `scope` and `open` say what kind of run it is. This adds what every child has: its parent's
 * budget, and an entry in its parent's journal for each of its own, so that the parent's state needs no other journal.
 */
async function driveChild(
  { scope, open }: Pick<Segment, 'scope' | 'open'>,
  { parent, index }: Origin,
  outer: Context,
): Promise<RunResult> {
  const { keepsChildren } = await outer.require(Journal);
  const child = newId().slice(0, 8);
  const segment: Segment = {
    runId: childId(parent.id, child),
    sessionId: parent.state.start.sessionId,
    parent,
    // What its calls emit is what the parent's call emits: changed files, output, and requests for consent.
    scope: { ...scope, onEvent: outer.emit },
    open,
    observe({ seq, event }) {
      // The parent records each request itself, since it pays for it.
      if (event.type === 'model.started' || event.type === 'model.finished') return;
      parent.record(
        keepsChildren
          ? { type: 'child.recorded', index, child, seq, ...workIn(event) }
          : { type: 'delegated', index, event },
      );
    },
    async write(_entries, options, store) {
      // The parent goes first, so that a child cannot act once its parent's lease is lost.
      await parent.log.flush(options);
      if (keepsChildren) await store();
    },
  };
  const ctx = outer.with({
    bind: [[FrontEnd, { ...frontEndOf(outer), inbox: undefined, stopping: undefined, takeSlot: undefined }]],
    onEvent(raw) {
      const event = raw as RunEvent;
      if (event.type === 'tool.started') outer.emit(notice(`  → ${describeCall(event.name, event.input)}`));
    },
  });
  const result = await drive(segment, ctx);
  // The parent's call must stay unfinished, for a resume to deal with.
  outer.signal.throwIfAborted();
  return result;
}

/** The child of `delegate`. It works in its parent's place, with the same sandbox and browser, and sees only its task. */
export async function runHelper(
  { task, mode, maxSteps, agent: name }: { task: string; mode: string; maxSteps: number; agent?: string },
  origin: Origin,
  outer: Context,
): Promise<RunResult> {
  const { parent, index } = origin;
  const { readOnly, guidance } = await findMode(mode, outer);
  const { start, terms, steps: step } = parent.state;
  const agent = name ? await findSubAgent(name, outer) : undefined;
  // A helper cannot delegate, so the lists of sub-agents are of no use to it.
  const inherited = Object.entries(parent.instructions).filter(
    ([section]) => !outer.names(SubAgents).includes(section),
  );
  const helper = [await renderPrompt(outer, 'agent.child'), guidance, agent?.instructions].filter(Boolean).join('\n\n');
  const instructions = { ...Object.fromEntries(inherited), helper };
  const open: Segment['open'] = async (ctx) => {
    const models = await outer.require(Models);
    ctx.bind(Models, models.in?.(ctx) ?? models);
    const event = {
      type: 'run.started',
      parent: { runId: parent.id, step, index },
      sessionId: start.sessionId,
      goal: task,
      place: ctx.place,
      mode,
      role: agent?.role,
      system: systemPromptOf(instructions),
      model: terms.model,
      guards: ctx.guards,
      limits: { maxSteps, maxCalls: terms.limits.maxCalls },
      verify: terms.verify,
    } as const;
    return { event, instructions };
  };
  const guards = tighten({ readOnly, withheld: ['delegate', switchMode.name, askUser.name] }, agent?.guards);
  return driveChild({ scope: { shares: true, guards }, open }, origin, outer);
}
