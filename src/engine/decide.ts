import { toFailure } from '../kernel/index.ts';
import { Models } from '../models/roles.ts';
import { charge } from './budget.ts';
import { finish } from './finish.ts';
import { systemPromptOf } from './instructions.ts';
import type { ActiveRun } from './run.ts';
import { SharedBudget } from './shared-budget.ts';
import type { Brief } from './window/brief.ts';
import { type Measured, makeRoom, measure } from './window/room.ts';
import { isExtensible, updateBrief } from './window/update-brief.ts';

async function request(brief: Brief, measured: Measured, answerOnly: boolean, run: ActiveRun): Promise<void> {
  const { log, ctx } = run;
  const { start, turn } = log.state;
  const { messages, tools, size, window } = measured;
  const decision = await (await ctx.require(Models)).decide((await run.tools.mode()).role, {
    system: systemPromptOf(brief.opening.instructions),
    prefix: { key: start.sessionId, declared: brief.opening.tools, extensible: isExtensible(brief) },
    goal: start.goal,
    messages,
    tools,
    answerOnly,
    mustCall: turn.kind === 'objected' && turn.mustCall ? 'now' : undefined,
    onDelta: ({ type, text }) => log.show({ type: `${type}.delta`, text }),
  });
  const mayCall = !answerOnly && decision.finish !== 'filtered';
  const parts = decision.parts.filter((part) => mayCall || part.type !== 'call');
  log.record({ type: 'decided', ...decision, parts, estimate: size, window });
}

/** Gets one decision, or else makes room for it. That may spend some of the budget, so the loop then chooses afresh. */
export async function decide(answerOnly: boolean, run: ActiveRun): Promise<void> {
  const { ctx } = run;
  const brief = await updateBrief(run);
  const measured = await measure(run);
  if (await makeRoom(measured, run)) return;
  // Charged first, so that runs that share a budget cannot all take its last step.
  charge(ctx.bound(SharedBudget), 'steps');
  try {
    await request(brief, measured, answerOnly, run);
  } catch (error) {
    charge(ctx.bound(SharedBudget), 'steps', -1);
    const { code } = toFailure(error);
    if (code === 'context_overflow' && (await makeRoom(await measure(run, true), run))) return;
    if (code !== 'budget_exhausted') throw error;
    const { mayRequest, money } = run.budget;
    // The budget ran low between retries. The next effect follows from that.
    if (!mayRequest) return;
    if (!money) throw error;
    // The prompt costs more than is left, and so would one that asked for an answer.
    await finish({ stop: code, cause: money.cause }, run);
  }
}
