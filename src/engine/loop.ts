import { type Context, frontEndOf, HeddleError, renderPrompt } from '../kernel/index.ts';
import { type Meter, Models } from '../models/roles.ts';
import { allowanceOf, budgetOf, charge } from './budget.ts';
import { decide } from './decide.ts';
import { finish } from './finish.ts';
import { Halt, STOPPING } from './halt.ts';
import { hooksOf } from './hooks.ts';
import type { RunLog } from './log.ts';
import { type Effect, nextEffect } from './next.ts';
import { answerEvent } from './questions.ts';
import type { ActiveRun } from './run.ts';
import { SharedBudget } from './shared-budget.ts';
import { openTurn } from './window/open-turn.ts';

/** Counts every model request against the run's budget, and stores the journal before the request leaves. */
export function meterFor(log: RunLog, ctx: Context): Meter {
  return {
    get allowance() {
      return allowanceOf(log, ctx);
    },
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

async function ask({ index, question }: Extract<Effect, { type: 'ask' }>, { log, ctx }: ActiveRun): Promise<void> {
  const asker = frontEndOf(ctx).ask;
  if (asker) {
    await log.flush();
    void (await ctx.require(Models)).warm('agent');
  }
  log.clock.wait(1);
  const answer = await asker?.(question, ctx.signal).finally(() => log.clock.wait(-1));
  log.record(answer ? answerEvent(index, question, answer) : { type: 'run.stopped', stop: 'waiting' });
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

/** Takes in what the person has said, if a decision can still follow from it. What is left stays in the inbox. */
function steer(effect: Effect, run: ActiveRun): boolean {
  const mayDecide = effect.type === 'finish' ? effect.mayRetry : effect.type === 'decide' && !effect.answerOnly;
  const said = (mayDecide && frontEndOf(run.ctx).inbox?.messages()) || [];
  for (const text of said) run.record({ type: 'steered', text });
  return said.length > 0;
}

/** Lets the hooks act before the model is told or asked anything. True if one did. */
async function intervene(effect: Effect, run: ActiveRun): Promise<boolean> {
  if (effect.type !== 'decide' && effect.type !== 'note') return false;
  const { seq } = run.log;
  for (const [, hooks] of await hooksOf(run.ctx)) {
    const ending = await hooks.beforeRequest?.(run);
    if (ending) await finish(ending, run);
    if (run.log.seq !== seq) return true;
  }
  return false;
}

/** Drives a run until it stops. A new behaviour is a hook, or a new event or effect, and not a new branch here. */
export async function loop(run: ActiveRun): Promise<void> {
  const { ctx } = run;
  charge(ctx.bound(SharedBudget), 'running');
  using _counted = { [Symbol.dispose]: () => charge(ctx.bound(SharedBudget), 'running', -1) };
  if (run.state.messages.length === 1 && !run.parent) await openTurn(run);
  while (!run.state.stopped) {
    ctx.signal.throwIfAborted();
    if (frontEndOf(ctx).stopping?.aborted) throw new Halt('cancelled', STOPPING);
    const effect = nextEffect(run.state, run.budget);
    if (!(await intervene(effect, run)) && !steer(effect, run)) await perform(effect, run);
  }
}
