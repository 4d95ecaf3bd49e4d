import { hooksOf } from './hooks.ts';
import { successfulCalls } from './result.ts';
import type { ActiveRun } from './run.ts';
import type { Ending } from './state.ts';

/** Every run that the loop stops comes through here, and stops unless a hook sends its answer back. */
export async function finish(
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
  if (stop === 'answered') for (const [, hooks] of all) await hooks.afterAnswer?.(run);
  run.record({ type: 'run.stopped', stop, cause });
}
