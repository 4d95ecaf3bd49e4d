import { Asker, type Message, type Meter, Models, renderPrompt, SharedBudget } from '../../contracts/index.ts';
import { type Context, HeddleError, toFailure } from '../../kernel/index.ts';
import { budgetOf, charge } from './budget.ts';
import { finish } from './finish.ts';
import type { RunLog } from './log.ts';
import { type Effect, nextEffect } from './next.ts';
import { answerEvent } from './questions.ts';
import type { Run } from './run.ts';
import { Toolbox } from './tools.ts';

/** Counts every model request against the run's budget, and stores the journal before the request leaves. */
export function meterFor(log: RunLog, ctx: Context): Meter {
  return {
    async before(call) {
      ctx.signal.throwIfAborted();
      if (!budgetOf(log, ctx).mayRequest) throw new HeddleError('budget_exhausted', 'The run has no budget to spare.');
      charge(ctx.bound(SharedBudget), 'calls');
      log.record({ type: 'model.started', ...call });
      await log.flush();
    },
    after(call) {
      charge(ctx.bound(SharedBudget), 'costUsd', call.costUsd ?? 0);
      log.record({ type: 'model.finished', ...call });
    },
  };
}

async function decide(answerOnly: boolean, { log, ctx, tools, earlier }: Run): Promise<void> {
  const { start, messages, turn } = log.state;
  // Charged first, so that runs that share a budget cannot all take its last step.
  charge(ctx.bound(SharedBudget), 'steps');
  try {
    const decision = await (await ctx.require(Models)).decide((await tools.mode()).role, {
      system: start.system,
      goal: start.goal,
      messages: [...earlier, ...messages],
      tools: await tools.offered(),
      answerOnly,
      // Words cannot make a check pass, and a small model would only say the same again.
      mustCall: turn.kind === 'objected' && turn.by === 'checks' ? 'now' : undefined,
      onDelta: ({ type, text }) => log.show({ type: `${type}.delta`, text }),
    });
    const mayCall = !answerOnly && decision.finish !== 'filtered';
    log.record({
      type: 'decided',
      ...decision,
      parts: decision.parts.filter((part) => mayCall || part.type !== 'call'),
    });
  } catch (error) {
    charge(ctx.bound(SharedBudget), 'steps', -1);
    // The budget ran low between retries. The next effect follows from that.
    if (toFailure(error).code !== 'budget_exhausted' || budgetOf(log, ctx).mayRequest) throw error;
  }
}

async function ask({ index, question }: Extract<Effect, { type: 'ask' }>, { log, ctx }: Run): Promise<void> {
  const asker = ctx.bound(Asker);
  if (asker) {
    await log.flush();
    void (await ctx.require(Models)).warm('agent');
  }
  log.clock.wait(1);
  const answer = await asker?.(question, ctx.signal).finally(() => log.clock.wait(-1));
  log.record(answer ? answerEvent(index, question, answer) : { type: 'run.stopped', stop: 'waiting' });
}

async function perform(effect: Effect, run: Run): Promise<void> {
  switch (effect.type) {
    case 'decide':
      return decide(effect.answerOnly, run);
    case 'plan':
      return (await import('./verify/plan.ts')).plan(run);
    case 'workflow':
      return (await import('./workflow.ts')).runWorkflow(effect.name, run);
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

/** Drives a run until it stops. A new behaviour is a new event or effect, not a new branch here. */
export async function loop(log: RunLog, earlier: readonly Message[], ctx: Context): Promise<void> {
  const run = { log, ctx, earlier, tools: new Toolbox(ctx, log) };
  charge(ctx.bound(SharedBudget), 'running');
  using _counted = { [Symbol.dispose]: () => charge(ctx.bound(SharedBudget), 'running', -1) };
  while (!log.state.stopped) {
    ctx.signal.throwIfAborted();
    await perform(nextEffect(log.state, budgetOf(log, ctx)), run);
  }
}
