import { HeddleError } from '../kernel/index.ts';
import type { Cause, Stop } from '../protocol/index.ts';
import type { Journal, Lease } from '../store/journal.ts';
import { causeOf } from './budget.ts';
import type { RunLog } from './log.ts';

const BEAT_MS = 200;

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

export const CANCELLED_BY_COMMAND: Cause = {
  code: 'cancelled',
  message: 'The run was stopped by "heddle runs cancel".',
};

export const STOPPING: Cause = { code: 'cancelled', message: 'The process that drove the run was stopping.' };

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

/** Halts a stored run when its time is up, it is cancelled, or its lease is lost. */
export function watch(log: RunLog, journal: Journal, halt: (reason: Error) => void): Disposable {
  const beating = log.lease && watchLease(log.lease, journal, halt);
  const timer = setInterval(() => {
    const { timeout } = log.state.terms.limits;
    if (timeout !== undefined && log.clock.ms >= timeout * 1000)
      halt(new Halt('budget_exhausted', causeOf({ code: 'timeout', limit: timeout }, log.state.fault)));
  }, BEAT_MS);
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      beating?.[Symbol.dispose]();
    },
  };
}
