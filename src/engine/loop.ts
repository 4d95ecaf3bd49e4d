import { type Event, frontEndOf, messageOf, renderPrompt, toFailure } from '../kernel/index.ts';
import { Models } from '../models/models.ts';
import { type Cause, warning } from '../protocol/index.ts';
import { hooksOf } from './hooks.ts';
import { systemPromptOf } from './instructions.ts';
import { Halt } from './lease.ts';
import { withMentioned } from './mentioned.ts';
import { type Effect, nextEffect } from './next.ts';
import { successfulCalls } from './result.ts';
import type { ActiveRun } from './run.ts';
import type { Ending } from './state.ts';
import { answerEvent } from './tools/ask-user.ts';
import { translateCalls } from './tools/translate-calls.ts';
import { fitToWindow, measure, openTurn } from './window/fit.ts';
import type { PromptPrefix } from './window/prefix.ts';
import type { MeasuredRequest } from './window/size.ts';
import { isExtensible, updatePrefix } from './window/update-prefix.ts';

// Performs the effects that `nextEffect` chooses. Read it from `loop`, at the end.

const STOPPING: Cause = { code: 'cancelled', message: 'The process that drove the run was stopping.' };

/** The answer stands by now, so a hook that fails costs only a warning. */
async function afterAnswer(run: ActiveRun): Promise<void> {
  for (const [name, hooks] of await hooksOf(run.ctx)) {
    try {
      await hooks.afterAnswer?.(run);
    } catch (error) {
      run.ctx.signal.throwIfAborted();
      run.ctx.emit(warning(`The hook "${name}" failed after the answer. ${messageOf(error)}`));
    }
  }
}

/** Every run that the loop stops comes through here, and stops unless a hook sends its answer back. */
async function finish(
  { stop, cause, mayRetry = false }: Ending & { mayRetry?: boolean },
  run: ActiveRun,
): Promise<void> {
  const all = await hooksOf(run.ctx);
  const { state } = run;
  let answer = state.attempt.text;
  for (const [name, hooks] of all.toReversed()) {
    const finishing = {
      stop,
      answer,
      mayRetry,
      objections: state.objections[name] ?? 0,
      get calls() {
        return successfulCalls(state);
      },
    };
    const review = await hooks.beforeFinish?.(finishing, run);
    if (!review) continue;
    const objection = mayRetry ? review.objection : undefined;
    run.record({ type: 'reviewed', ...review, by: review.by ?? name, objection });
    if (objection) return;
    answer = review.answer ?? answer;
  }
  if (stop === 'answered') await afterAnswer(run);
  run.record({ type: 'run.stopped', stop, cause });
}

async function request(
  prefix: PromptPrefix,
  measured: MeasuredRequest,
  answerOnly: boolean,
  run: ActiveRun,
): Promise<void> {
  const { log, ctx } = run;
  const { start, phase } = log.state;
  const { messages, tools, size, window } = measured;
  const role = await run.role();
  log.draftRole = role;
  const decision = await (await ctx.require(Models)).decide(role, {
    system: systemPromptOf(prefix.initial.instructions),
    prefix: { key: start.sessionId, declared: prefix.initial.tools, extensible: isExtensible(prefix) },
    goal: start.prompt ?? start.goal,
    messages,
    tools,
    answerOnly,
    mustCall: phase.kind === 'objected' && phase.mustCall ? 'now' : undefined,
    onDelta: ({ type, text }) => log.show({ type: `${type}.delta`, text }),
  });
  const mayCall = !answerOnly && decision.finish !== 'filtered';
  const parts = await translateCalls(
    decision.parts.filter((part) => mayCall || part.type !== 'call'),
    ctx,
  );
  log.record({ type: 'decided', ...decision, parts, estimate: size, window });
}

/** Gets one decision, or else makes room for it. That may spend some of the budget, so the loop then chooses afresh. */
async function decide(answerOnly: boolean, run: ActiveRun): Promise<void> {
  if (await run.sight.describeNew()) return;
  const prefix = await updatePrefix(run);
  const measured = await measure(run);
  if (await fitToWindow(measured, run)) return;
  // Charged first, so that runs that share a budget cannot all take its last step.
  run.account.charge('steps');
  try {
    await request(prefix, measured, answerOnly, run);
  } catch (error) {
    run.account.charge('steps', -1);
    const { code } = toFailure(error);
    if (code === 'context_overflow' && (await fitToWindow(await measure(run, true), run))) return;
    if (await run.sight.recover(toFailure(error), measured)) return;
    if (code !== 'budget_exhausted') throw error;
    const { mayRequest, money } = run.budget;
    // The budget ran low between retries. The next effect follows from that.
    if (!mayRequest) return;
    if (!money) throw error;
    // The prompt costs more than is left, and so would one that asked for an answer.
    await finish({ stop: code, cause: money.cause }, run);
  }
}

async function ask({ index, question }: Extract<Effect, { type: 'ask' }>, { log, ctx }: ActiveRun): Promise<void> {
  const asker = frontEndOf(ctx).ask;
  if (asker) {
    await log.flush();
    void (await ctx.require(Models)).warm('agent');
  }
  log.clock.wait(1);
  const answer = await asker?.(question, ctx.signal).finally(() => log.clock.wait(-1));
  log.record(
    answer
      ? await withMentioned(answerEvent(index, question, answer), log.runId, ctx)
      : { type: 'run.stopped', stop: 'waiting' },
  );
}

async function perform(effect: Effect, run: ActiveRun): Promise<void> {
  switch (effect.type) {
    case 'decide':
      return decide(effect.answerOnly, run);
    case 'call':
      return run.tools.runNext(effect.calls);
    case 'ask':
      return ask(effect, run);
    case 'note': {
      const text = await renderPrompt(run.ctx, effect.prompt, effect.values);
      return run.log.record({ type: 'noted', about: effect.about, cause: effect.cause, text });
    }
    case 'finish':
      return finish(effect, run);
  }
}

/** The person sees their message before they are told what was attached to it. */
async function recordSteering(text: string, { log, ctx }: ActiveRun): Promise<void> {
  const notices: Event[] = [];
  const quiet = ctx.with({ onEvent: (event) => void notices.push(event) });
  log.record(await withMentioned({ type: 'steered', text }, log.runId, quiet));
  if (notices.length > 0) await log.flush();
  for (const event of notices) ctx.emit(event);
}

/** Takes in what the person has said, if a decision can still follow from it. What is left stays in the inbox. */
async function steer(effect: Effect, run: ActiveRun): Promise<boolean> {
  const mayDecide = effect.type === 'finish' ? effect.mayRetry : effect.type === 'decide' && !effect.answerOnly;
  const said = (mayDecide && frontEndOf(run.ctx).inbox?.messages()) || [];
  for (const text of said) await recordSteering(text, run);
  return said.length > 0;
}

/** Lets the hooks act before the model is told or asked anything. True if one did. */
async function intervene(effect: Effect, run: ActiveRun): Promise<boolean> {
  if (effect.type !== 'decide' && effect.type !== 'note') return false;
  const { seq } = run.log;
  for (const [, hooks] of await hooksOf(run.ctx)) {
    await hooks.beforeRequest?.(run);
    if (run.log.seq !== seq) return true;
  }
  return false;
}

/** Drives a run until it stops. A new behaviour is a hook, or a new event or effect, and not a new branch here. */
export async function loop(run: ActiveRun): Promise<void> {
  const { ctx } = run;
  if (run.state.messages.length === 1 && !run.parent) await openTurn(run);
  while (!run.state.stopped) {
    ctx.signal.throwIfAborted();
    if (frontEndOf(ctx).stopping?.aborted) throw new Halt('cancelled', STOPPING);
    const effect = nextEffect(run.state, run.budget);
    if (!(await intervene(effect, run)) && !(await steer(effect, run))) await perform(effect, run);
  }
}
