import { addAbortListener } from 'node:events';

/** Settles as the promise does, or rejects as soon as the signal is aborted. */
export async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([promise, aborted.promise]);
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
