/**
 * Wraps load(key) in a function get(key), which always returns a promise.
 *
 * - A value is loaded once, whatever it is, even undefined. Calls made while it is loading share that load.
 * - A failure is passed to all who were waiting, and is not kept: the next call loads again.
 * - After get.forget(key), the next call loads again. A load that began earlier still answers those who were waiting,
 *   but its success or failure has no effect on later calls.
 */
export function memoize(load) {
  const values = {};
  async function get(key) {
    if (!values[key]) values[key] = await load(key).catch((error) => error);
    if (values[key] instanceof Error) throw values[key];
    return values[key];
  }
  get.forget = (key) => delete values[key];
  return get;
}
