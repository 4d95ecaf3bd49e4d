import { type Context, type Handled, Journal, type RunRequest, standingResult } from 'heddle/pack';
import { attend } from './attend.ts';
import { resubmit, submit } from './submit.ts';

/** Hands a start or a resume to the workers, and stays with it unless the caller wants only its id. */
export async function dispatch(request: RunRequest, outer: Context): Promise<Handled> {
  async function hand(ctx: Context): Promise<Handled> {
    if (request.kind === 'start') return submit(request, ctx);
    try {
      return standingResult(request, { canAsk: false }, ctx) ?? (await resubmit(request, ctx));
    } finally {
      await (await ctx.require(Journal)).release(request.lease);
    }
  }
  // Over HTTP, a client follows a run by its stream.
  const attends = request.kind === 'start' ? request.input.follow : !request.input.queue && outer.caller !== 'http';
  return attends ? attend(hand, outer) : hand(outer);
}
