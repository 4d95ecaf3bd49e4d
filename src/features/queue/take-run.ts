import { setTimeout as sleep } from 'node:timers/promises';
import {
  CANCELLED_BY_COMMAND,
  type Context,
  type Delivery,
  endRun,
  Halt,
  HeddleError,
  type HeldRun,
  isGoing,
  Journal,
  type Lease,
  notice,
  Queue,
  type Resumption,
  replay,
  storeSettings,
  toFailure,
  tryAcquire,
  warning,
  watchLease,
} from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { Checkout } from './checkout.ts';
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

async function driveClaim(claim: HeldRun, flags: WorkerInput, stopping: AbortSignal, ctx: Context): Promise<string> {
  const { lease, state } = claim;
  const halt = new AbortController();
  using watching = watchLease(lease, await ctx.require(Journal), (reason) => halt.abort(reason));
  await using checkout = new Checkout(await ctx.require(Queue), ctx);
  await checkout.open(lease.runId, state.start.queued ?? {}, AbortSignal.any([stopping, halt.signal]));
  const write: Resumption['write'] = (entries) => {
    // From its first write, the run keeps its own lease alive.
    watching[Symbol.dispose]();
    return checkout.append(lease, entries);
  };
  await driveQueued(claim, { workspace: checkout.workspace, write }, flags, ctx);
  const { ending } = checkout;
  if (!ending) throw new HeddleError('lease_lost', 'The worker lost the run, or the database, before it could end it.');
  return ending.type === 'run.queued' ? 'handed back' : ending.stop.replace('_', ' ');
}

/** Drives a delivered run to its next stop, if it is still to be driven. If this throws, the run is delivered again. */
export async function take(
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
    ctx.emit(notice(`${runId} ${await driveClaim({ lease, entries, state }, flags, stopping, ctx)}`));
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
export async function giveUp(runId: string, reason: string | undefined, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  const run = await recordOf(journal, runId);
  if (!run || !isGoing(run.status)) return;
  const last = reason ?? 'The worker died, or fell silent.';
  const cause = { code: 'undeliverable', message: `No worker could drive this run, in several tries. ${last}` };
  if (!(await endRun(journal, await journal.acquire(runId), { stop: 'failed', cause })))
    ctx.emit(warning(`${runId} failed: ${cause.message}`));
}
