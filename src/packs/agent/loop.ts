import { type Meter, Models, renderPrompt } from '../../contracts/index.ts';
import { type Context, HeddleError, toFailure } from '../../kernel/index.ts';
import { mayRequest } from './budget.ts';
import type { RunLog } from './log.ts';
import { type Effect, nextEffect } from './next.ts';
import { Toolbox } from './tools.ts';

/** Counts every model request against the run's budget, and stores the journal before the request leaves. */
export function meterFor(log: RunLog): Meter {
  return {
    async before(call) {
      if (!mayRequest(log.state)) throw new HeddleError('budget_exhausted', 'The run has no model calls to spare.');
      log.record({ type: 'model.started', ...call });
      await log.flush();
    },
    after: (call) => log.record({ type: 'model.finished', ...call }),
  };
}

async function decide(answerOnly: boolean, log: RunLog, tools: Toolbox, ctx: Context): Promise<void> {
  const { start, messages } = log.state;
  try {
    const decision = await (await ctx.require(Models)).decide('agent', {
      system: start.system,
      goal: start.goal,
      messages,
      tools: tools.specs,
      answerOnly,
      onDelta: ({ type, text }) => log.show({ type: `${type}.delta`, text }),
    });
    const mayCall = !answerOnly && decision.finish !== 'filtered';
    log.record({
      type: 'decided',
      ...decision,
      parts: decision.parts.filter((part) => mayCall || part.type !== 'call'),
    });
  } catch (error) {
    // The budget ran low between retries. The state says so, and the next effect follows from it.
    if (toFailure(error).code !== 'budget_exhausted' || mayRequest(log.state)) throw error;
  }
}

async function perform(effect: Effect, log: RunLog, tools: Toolbox, ctx: Context): Promise<void> {
  switch (effect.type) {
    case 'decide':
      return decide(effect.answerOnly, log, tools, ctx);
    case 'call':
      return tools.runNext(effect.calls);
    case 'note':
      return log.record({
        type: 'noted',
        about: effect.about,
        text: await renderPrompt(ctx, effect.prompt, effect.values),
      });
    case 'stop':
      return log.record({ type: 'run.stopped', stop: effect.stop, cause: effect.cause });
  }
}

/** Drives a run until it stops. A new behaviour is a new event or effect, not a new branch here. */
export async function loop(log: RunLog, ctx: Context): Promise<void> {
  const tools = new Toolbox(ctx, log);
  while (!log.state.stopped) {
    ctx.signal.throwIfAborted();
    await perform(nextEffect(log.state), log, tools, ctx);
  }
}
