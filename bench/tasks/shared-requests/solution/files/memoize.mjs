export function memoize(load) {
  const promises = new Map();
  function get(key) {
    if (!promises.has(key)) {
      const promise = new Promise((resolve) => resolve(load(key)));
      promises.set(key, promise);
      promise.catch(() => promises.get(key) === promise && promises.delete(key));
    }
    return promises.get(key);
  }
  get.forget = (key) => promises.delete(key);
  return get;
}
