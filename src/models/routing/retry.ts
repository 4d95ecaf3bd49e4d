import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../kernel/index.ts';
import { notice } from '../../protocol/index.ts';
import { Overloaded } from '../protocols/errors.ts';
import { ModelError, type ModelFault } from '../provider.ts';
import { LimitReached } from './wait-for-limit.ts';

const TRANSIENT: readonly ModelFault[] = ['unreachable', 'unavailable', 'rate_limited'];
/** The longest `Retry-After` that is waited out. */
const MAX_WAIT_MS = 60_000;
const RETRIES = 5;
/** These take about five minutes. An overload lasts longer than other faults, and a request that meets it is free. */
const OVERLOAD_RETRIES = 18;
const FIRST_WAIT_MS = 500;
const MAX_BACKOFF_MS = 30_000;

export const isTransient = (error: unknown): error is ModelError =>
  error instanceof ModelError && TRANSIENT.includes(error.code);

interface RetryPolicy {
  /** How many retries there may be. By default that follows from the fault. */
  readonly retries: number | undefined;
  readonly maxWaitMs?: number;
  /** The model has answered before, so a failure to connect is an outage and not a wrong address. */
  readonly reached: boolean;
}

/** Waits until a request may be sent again, or throws if it should not be. `attempt` counts the retries so far. */
async function waitToRetry(id: string, error: ModelError, attempt: number, policy: RetryPolicy, ctx: Context) {
  const isOverloaded = error instanceof Overloaded;
  const { retries = isOverloaded ? OVERLOAD_RETRIES : RETRIES, maxWaitMs = MAX_WAIT_MS, reached } = policy;
  const { code, retryAfterMs } = error;
  if (retryAfterMs !== undefined && retryAfterMs > maxWaitMs) throw new LimitReached(id, error, retryAfterMs);
  if (attempt >= (code === 'unreachable' && !reached ? Math.min(1, retries) : retries)) throw error;

  // Jitter keeps runs that failed together from coming back together.
  const backoff = Math.min(MAX_BACKOFF_MS, FIRST_WAIT_MS * 2 ** attempt) * (0.5 + Math.random() / 2);
  const asked = retryAfterMs === undefined ? backoff : retryAfterMs * (1 + Math.random() / 10);
  // A short Retry-After that has proved wrong so often would use up the retries in seconds.
  const wait = isOverloaded && attempt >= RETRIES ? Math.max(asked, backoff) : asked;
  if (wait >= 1000) {
    const state = isOverloaded ? 'overloaded' : code.replace('_', ' ');
    ctx.emit(notice(`${id} is ${state}. Trying again in ${Math.round(wait / 1000)} s.`));
  }
  await sleep(wait, undefined, { signal: ctx.signal });
}

/** Sends a request again after each transient fault, for as long as the policy allows. */
export async function withRetries<T>(
  id: string,
  send: (attempt: number) => Promise<T>,
  policyAfter: (error: ModelError) => Promise<RetryPolicy>,
  ctx: Context,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await send(attempt);
    } catch (error) {
      if (!isTransient(error)) throw error;
      await waitToRetry(id, error, attempt, await policyAfter(error), ctx);
    }
  }
}
