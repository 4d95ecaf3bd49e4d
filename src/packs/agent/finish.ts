import { callsOf, FinishHook, type Finishing } from '../../contracts/index.ts';
import type { Context } from '../../kernel/index.ts';
import type { RunLog } from './log.ts';
import type { Effect } from './next.ts';
import { inputOf } from './projection.ts';
import type { RunState } from './state.ts';

export const successfulCalls = ({ messages }: RunState): Finishing['calls'] =>
  messages.flatMap((message) =>
    message.role === 'user'
      ? []
      : callsOf(message.parts).flatMap((call, index) => {
          const result = message.results?.[index];
          return result?.failed === false ? { name: call.name, input: inputOf(call), observation: result.text } : [];
        }),
  );

/** Shows the best attempt to each hook, and stops the run unless one sends it back. */
export async function finish(
  { stop, cause, mayRetry }: Extract<Effect, { type: 'finish' }>,
  log: RunLog,
  ctx: Context,
): Promise<void> {
  const { state } = log;
  let answer = state.attempt.text;
  for (const by of answer ? ctx.names(FinishHook) : []) {
    const finishing = {
      answer,
      objections: state.objections[by] ?? 0,
      get calls() {
        return successfulCalls(state);
      },
    };
    const review = await (await ctx.require(FinishHook, by))(finishing, ctx);
    if (!review) continue;
    const objection = mayRetry ? review.objection : undefined;
    log.record({ type: 'reviewed', by, ...review, objection });
    if (objection) return;
    answer = review.answer ?? answer;
  }
  log.record({ type: 'run.stopped', stop, cause });
}
