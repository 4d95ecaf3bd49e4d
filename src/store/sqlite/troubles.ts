import type { Trouble, Troubles } from '../troubles.ts';
import type { Store } from './store.ts';

export function storedTroubles(store: Store): Troubles {
  return {
    get: async (key) => store.query<Trouble>('SELECT failures, until, code FROM troubles WHERE key = ?', key)[0],
    async set(key, trouble) {
      if (!trouble) store.query('DELETE FROM troubles WHERE key = ?', key);
      else
        store.query(
          'INSERT OR REPLACE INTO troubles VALUES (?, ?, ?, ?)',
          key,
          trouble.failures,
          Math.round(trouble.until),
          trouble.code,
        );
    },
  };
}
