import { setTimeout as sleep } from 'node:timers/promises';
import { ModelError, type ModelFault, notice } from '../../contracts/index.ts';
import type { Context } from '../../kernel/index.ts';
import { formatTime } from '../../text/format.ts';

const PASSING: readonly ModelFault[] = ['unreachable', 'unavailable', 'rate_limited'];
/** The longest `Retry-After` that is waited out. */
export const LONGEST_WAIT_MS = 60_000;
const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

export const isPassing = (error: unknown): error is ModelError =>
  error instanceof ModelError && PASSING.includes(error.code);

interface Tries {
  /** How many retries there have been. */
  readonly attempt: number;
  readonly retries: number;
  readonly longestWaitMs: number;
  /** The model has answered before, so a failure to connect is an outage and not a wrong address. */
  readonly reached: boolean;
}

/** Waits until a request that met a passing fault may be sent again, or throws if it should not be. */
export async function waitToRetry(id: string, error: ModelError, tries: Tries, ctx: Context): Promise<void> {
  const { attempt, retries, longestWaitMs, reached } = tries;
  const { code, message, retryAfterMs } = error;
  if (retryAfterMs !== undefined && retryAfterMs > longestWaitMs) {
    const until = formatTime(Date.now() + retryAfterMs);
    throw new ModelError(code, `${message} It asks for no requests until ${until}.`, retryAfterMs);
  }
  if (attempt >= (code === 'unreachable' && !reached ? Math.min(1, retries) : retries)) throw error;

  // Jitter keeps runs that failed together from coming back together.
  const backoff = Math.min(LONGEST_BACKOFF_MS, FIRST_WAIT_MS * 2 ** attempt) * (0.5 + Math.random() / 2);
  const wait = retryAfterMs === undefined ? backoff : retryAfterMs * (1 + Math.random() / 10);
  if (wait >= 1000)
    ctx.emit(notice(`${id} is ${code.replace('_', ' ')}. Trying again in ${Math.round(wait / 1000)} s.`));
  await sleep(wait, undefined, { signal: ctx.signal });
}
