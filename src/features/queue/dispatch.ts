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
  type RunRequest,
  type RunResult,
  replay,
  resultOf,
  standingResult,
  valueFrom,
} from 'heddle/pack';
import { resubmit, submit } from './submit.ts';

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
export async function follow(enqueue: (ctx: Context) => Promise<Handled>, outer: Context): Promise<RunResult> {
  const ctx = outer.with({ onEvent: (event) => event.type === 'result' || outer.emit(event) });
  const queued = await enqueue(ctx);
  const result = queued.type === 'result' ? queued : await untilStopped(queued, ctx);
  const { runId: run, seq, question } = result;
  const answer = question && (await frontEndOf(ctx).ask?.(question, ctx.signal));
  if (!answer) {
    outer.emit(result);
    return result;
  }
  return valueFrom(await outer.invoke('resume', { run, seq, answer }));
}

/** Hands a start or a resume to the workers, and stays with it unless the caller wants only its id. */
export async function dispatch(request: RunRequest, outer: Context): Promise<Handled> {
  async function enqueue(ctx: Context): Promise<Handled> {
    if (request.kind === 'start') return submit(request, ctx);
    try {
      return standingResult(request, { canAsk: false }, ctx) ?? (await resubmit(request, ctx));
    } finally {
      await (await ctx.require(Journal)).release(request.lease);
    }
  }
  // Over HTTP, a client follows a run by its stream.
  const follows = request.kind === 'start' ? request.input.follow : !request.input.queue && outer.caller !== 'http';
  return follows ? follow(enqueue, outer) : enqueue(outer);
}
