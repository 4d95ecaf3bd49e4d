import { setTimeout as sleep } from 'node:timers/promises';
import { HeddleError, toFailure } from '../kernel/index.ts';
import type { Cause, Stop } from '../protocol/index.ts';
import type { Journal, Lease } from '../store/journal.ts';
import type { Ending } from './state.ts';

// Holding a run, and stopping one that is held by another or by nobody.

export const BEAT_MS = 200;
const CANCEL_WAIT_MS = 10_000;

/** A reason to abort a run that is not a failure. */
export class Halt extends Error {
  readonly stop: Stop;
  override readonly cause: Cause;

  constructor(stop: Stop, cause: Cause) {
    super(cause.message);
    this.stop = stop;
    this.cause = cause;
  }
}

/** Tells a person's cancel from the stop of the process that drove the run. */
export const CANCELLED_BY_COMMAND: Cause = {
  code: 'cancelled',
  message: 'The run was stopped by "heddle runs cancel".',
};

/** Keeps a lease alive, and calls `halt` if its run is cancelled or it is lost. */
export function watchLease(lease: Lease, journal: Journal, halt?: (reason: Error) => void): Disposable {
  let isWaiting = false;
  const timer = setInterval(async () => {
    if (isWaiting) return;
    isWaiting = true;
    // If the store is failing, the next write will say why.
    const status = await journal.heartbeat(lease).catch(() => undefined);
    isWaiting = false;
    if (status === 'cancel') halt?.(new Halt('cancelled', CANCELLED_BY_COMMAND));
    if (status === 'lost') halt?.(new HeddleError('lease_lost', 'Another process has taken over this run.'));
  }, journal.pollMs ?? BEAT_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

/** Undefined if somebody holds the run. */
export const tryAcquire = (journal: Journal, runId: string): Promise<Lease | undefined> =>
  journal.acquire(runId).catch((error) => (toFailure(error).code === 'run_busy' ? undefined : Promise.reject(error)));

/** Stops a run that nobody else is driving, unless it has a stop that `stands`. Gives the stop that it had. */
export async function endRun(
  journal: Journal,
  lease: Lease,
  ending: Ending,
  stands: (stop: Stop) => boolean = () => true,
): Promise<Stop | undefined> {
  try {
    const { seq = 0, clock = 0, event } = (await journal.read(lease.runId)).at(-1) ?? {};
    if (event?.type === 'run.stopped' && stands(event.stop)) return event.stop;
    await journal.append(lease, [{ seq: seq + 1, at: Date.now(), clock, event: { type: 'run.stopped', ...ending } }]);
    return undefined;
  } finally {
    await journal.release(lease);
  }
}

/** Asks the run's holder to stop, if it has one, and waits until it has. Gives the stop that the run is left with. */
export async function cancelRun(journal: Journal, runId: string, signal?: AbortSignal): Promise<Stop> {
  const ending = { stop: 'cancelled', cause: CANCELLED_BY_COMMAND } as const;
  for (const deadline = Date.now() + CANCEL_WAIT_MS; Date.now() < deadline; await sleep(100, undefined, { signal })) {
    const lease = await tryAcquire(journal, runId);
    if (lease) return (await endRun(journal, lease, ending, (stop) => stop !== 'waiting')) ?? 'cancelled';
    await journal.requestCancel(runId);
  }
  const [run] = await journal.list({ idPrefix: runId });
  const outlook = run?.queued ? 'It stops when that wakes, or when another worker takes it.' : 'It may be suspended.';
  throw new HeddleError(
    'run_busy',
    `Run ${runId} has been asked to stop, but its process has not answered. ${outlook}`,
  );
}
