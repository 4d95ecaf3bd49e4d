import { once } from 'node:events';
import {
  type Context,
  type Event,
  frontEndOf,
  isTable,
  Models,
  NOWHERE,
  notice,
  Queue,
  type RunEvent,
  StandingConsent,
  settingsOf,
  valueAt,
  warning,
} from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import { plural } from '../../lib/format.ts';
import { sweepCheckouts } from './checkout.ts';
import { giveUp, take } from './take-run.ts';
import type { WorkerInput } from './worker-flags.ts';

const REPEAT_MS = 30_000;

/** Of the runs' own events only warnings get through, and one that keeps coming is not said each time. */
function logTo(ctx: Context): (event: Event) => void {
  const said = new Map<string, number>();
  return (raw) => {
    const event = raw as RunEvent;
    if (event.type === 'progress' || (event.type === 'notice' && event.level === 'info' && !event.runId))
      ctx.emit(event);
    if (event.type !== 'notice' || event.level !== 'warning') return;
    for (const [message, at] of said) if (Date.now() - at > REPEAT_MS) said.delete(message);
    if (said.has(event.message)) return;
    said.set(event.message, Date.now());
    ctx.emit(event.runId ? warning(`${event.runId}: ${event.message}`) : event);
  };
}

/** A worker that can drive nothing would use up the attempts of every run in the queue. */
async function checkReady(ctx: Context): Promise<void> {
  const { values } = await ctx.configuration();
  await ctx.require(StandingConsent);
  if (valueAt(values, ['models', 'agent'])) await (await ctx.require(Models)).prepare('agent');
}

export async function work(flags: WorkerInput, outer: Context): Promise<{ stopped: true }> {
  const model = { values: { models: { default: flags.model } }, origin: () => '--model' };
  await using ctx = outer.scope({ place: NOWHERE, settings: [settingsOf(flags), model], onEvent: logTo(outer) });
  const queue = await ctx.require(Queue);
  await checkReady(ctx);
  await sweepCheckouts(ctx);
  const stopping = AbortSignal.any([ctx.signal, frontEndOf(ctx).stopping ?? []].flat());
  await using _working = await queue.work({
    concurrency: flags.concurrency,
    take: (delivery) => take(delivery, flags, stopping, ctx),
    giveUp: (runId, reason) => giveUp(runId, reason, ctx),
    onError(error) {
      const message = isTable(error) && typeof error.message === 'string' ? error.message : messageOf(error);
      ctx.emit(warning(message.replace(/ \(Queue: .*\)$/, '')));
    },
  });
  ctx.emit(notice(`Taking up to ${plural(flags.concurrency, 'run')} at once.`));
  if (!stopping.aborted) await once(stopping, 'abort');
  return { stopped: true };
}
