import {
  type Context,
  cancelRun,
  emitStored,
  findRun,
  frontEndOf,
  type Handled,
  HeddleError,
  Journal,
  type QueuedResult,
  type RunResult,
  replay,
  resultOf,
  valueFrom,
} from 'heddle/pack';

async function untilStopped({ runId, seq: after }: QueuedResult, ctx: Context): Promise<RunResult> {
  const journal = await ctx.require(Journal);
  try {
    await emitStored(await findRun(runId, ctx), { after }, ctx);
  } catch (error) {
    if (!ctx.signal.aborted) throw error;
    await cancelRun(journal, runId);
  }
  const entries = await journal.read(runId);
  const stopped = entries.slice(0, entries.findLastIndex(({ event }) => event.type === 'run.stopped') + 1);
  const state = replay(stopped);
  if (!state.stopped) throw new HeddleError('conflict', `Run ${runId} has not stopped. See: heddle runs show ${runId}`);
  return resultOf({ runId, seq: stopped.length }, state, state.stopped);
}

/** Stays with a queued run as if it ran here: a person at hand is asked its questions, and an interrupt cancels it. */
export async function attend(hand: (ctx: Context) => Promise<Handled>, outer: Context): Promise<RunResult> {
  const ctx = outer.with({ onEvent: (event) => event.type === 'result' || outer.emit(event) });
  const handed = await hand(ctx);
  const result = handed.type === 'result' ? handed : await untilStopped(handed, ctx);
  const { runId: run, seq, question } = result;
  const answer = question && (await frontEndOf(ctx).ask?.(question, ctx.signal));
  if (!answer) {
    outer.emit(result);
    return result;
  }
  return valueFrom(await outer.invoke('resume', { run, seq, answer }));
}
