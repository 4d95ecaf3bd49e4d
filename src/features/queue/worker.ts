// Takes runs from the queue until it is stopped.

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CANCELLED_BY_COMMAND,
  type Context,
  type Delivery,
  type Event,
  endRun,
  frontEndOf,
  Halt,
  HeddleError,
  isGoing,
  Journal,
  type Lease,
  Models,
  NOWHERE,
  notice,
  Queue,
  type RunEvent,
  replay,
  StandingConsent,
  settingsOf,
  storeSettings,
  toFailure,
  tryAcquire,
  valueAt,
  warning,
} from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { plural } from '../../lib/format.ts';
import { sweepCheckouts } from './checkout.ts';
import { driveQueued } from './drive-queued.ts';
import type { WorkerInput } from './worker-flags.ts';

/** With these, another try or another worker would fare no better. The worker's own settings were checked when it started. */
const PERMANENT_FAILURES = ['invalid_input', 'invalid_config', 'untrusted_config'];

const recordOf = async (journal: Journal, runId: string) =>
  (await journal.list({ idPrefix: runId })).find(({ id }) => id === runId);

/**
 * Waits out the lease of a holder that may be dead. To have the run delivered anew in its place would start the count
 * of attempts again, and a run that kills its workers would never be given up.
 */
async function acquire(runId: string, stopping: AbortSignal, ctx: Context): Promise<Lease | 'over' | 'busy'> {
  const journal = await ctx.require(Journal);
  const deadline = Date.now() + ((await ctx.settings(storeSettings)).lease_seconds + 2) * 1000;
  for (; !stopping.aborted && Date.now() < deadline; await sleep(journal.pollMs)) {
    const run = await recordOf(journal, runId);
    if (!run?.queued || !isGoing(run.status)) return 'over';
    const lease = await tryAcquire(journal, runId);
    if (lease) return lease;
  }
  return 'busy';
}

/** Drives a delivered run to its next stop, if it is still to be driven. If this throws, the run is delivered again. */
async function take(
  { runId, later }: Delivery,
  flags: WorkerInput,
  stopping: AbortSignal,
  ctx: Context,
): Promise<void> {
  const journal = await ctx.require(Journal);
  const lease = await acquire(runId, stopping, ctx);
  if (lease === 'over') return;
  // Its holder is alive, but may not stay so, and this may be its only job.
  if (lease === 'busy') return later({ atOnce: stopping.aborted });
  try {
    const entries = await journal.read(runId);
    const state = replay(entries);
    if (state.stopped) return;
    if ((await journal.heartbeat(lease)) === 'cancel') throw new Halt('cancelled', CANCELLED_BY_COMMAND);
    ctx.emit(notice(`${runId} taken: ${oneLine(state.start.goal, 80)}`));
    ctx.emit(notice(`${runId} ${await driveQueued({ lease, entries, state }, flags, stopping, ctx)}`));
  } catch (error) {
    if (error instanceof Halt) return void (await endRun(journal, lease, { stop: error.stop, cause: error.cause }));
    if (stopping.aborted) return await later({ atOnce: true });
    const { code, reason: message } = toFailure(error);
    ctx.emit(warning(`${runId}: ${message}`));
    if (!PERMANENT_FAILURES.includes(code)) throw new HeddleError(code, message);
    await endRun(journal, lease, { stop: 'failed', cause: { code, message } });
  } finally {
    await journal.release(lease);
  }
}

/** Ends a run that has used up its attempts. If somebody is driving it all the same, this throws, and is tried again. */
async function giveUp(runId: string, reason: string | undefined, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  const run = await recordOf(journal, runId);
  if (!run || !isGoing(run.status)) return;
  const last = reason ?? 'The worker died, or fell silent.';
  const cause = { code: 'undeliverable', message: `No worker could drive this run, in several tries. ${last}` };
  if (!(await endRun(journal, await journal.acquire(runId), { stop: 'failed', cause })))
    ctx.emit(warning(`${runId} failed: ${cause.message}`));
}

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
    warn: (message) => ctx.emit(warning(message)),
  });
  ctx.emit(notice(`Taking up to ${plural(flags.concurrency, 'run')} at once.`));
  if (!stopping.aborted) await once(stopping, 'abort');
  return { stopped: true };
}
