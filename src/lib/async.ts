import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** Settles as the promise does, or rejects as soon as the signal is aborted. */
export async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([promise, aborted.promise]);
}

/** Waits for a promise, and gives false if the time runs out or the signal is aborted first. It rejects if the promise does. */
export async function isInTime(promise: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<boolean> {
  const late = Promise.withResolvers<boolean>();
  const timer = setTimeout(() => late.resolve(false), ms);
  using _listener = signal && addAbortListener(signal, () => late.resolve(false));
  return await Promise.race([promise.then(() => true), late.promise]).finally(() => clearTimeout(timer));
}

/** Has each call wait until those before it have settled. */
export function oneAtATime<Args extends unknown[], T>(task: (...args: Args) => T | Promise<T>) {
  let last: Promise<unknown> = Promise.resolve();
  return (...args: Args): Promise<T> => {
    const result = last.then(() => task(...args));
    last = result.catch(() => {});
    return result;
  };
}

/** Asks every so often until the answer is true. False if the time ran out first. */
export async function pollUntil(
  holds: () => boolean | Promise<boolean>,
  { seconds, signal }: { readonly seconds: number; readonly signal: AbortSignal },
  everyMs: number,
): Promise<boolean> {
  const deadline = performance.now() + seconds * 1000;
  while (!(await holds())) {
    if (performance.now() >= deadline) return false;
    await sleep(everyMs, undefined, { signal });
  }
  return true;
}
