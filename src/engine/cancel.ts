import { setTimeout as sleep } from 'node:timers/promises';
import { HeddleError, toFailure } from '../kernel/index.ts';
import type { Cause, Stop } from '../protocol/index.ts';
import type { Journal, Lease } from '../store/journal.ts';
import { CANCELLED_BY_COMMAND } from './halt.ts';

const PATIENCE_MS = 10_000;

/** Undefined if somebody holds the run. */
export const tryAcquire = (journal: Journal, runId: string): Promise<Lease | undefined> =>
  journal.acquire(runId).catch((error) => (toFailure(error).code === 'run_busy' ? undefined : Promise.reject(error)));

/** Stops a run that nobody else is driving, unless it has a stop that `stands`. Gives the stop that it had. */
export async function endRun(
  journal: Journal,
  lease: Lease,
  ending: { readonly stop: Stop; readonly cause: Cause },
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
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100, undefined, { signal })) {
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
