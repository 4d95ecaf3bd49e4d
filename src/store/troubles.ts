import { defineService } from '../kernel/index.ts';
import { localDatabase } from './sqlite/index.ts';

/** The recent failures of a model or a provider. */
export interface Trouble {
  /** How many requests in a row have failed. */
  readonly failures: number;
  /** Until this time, in milliseconds since the epoch, it is tried only as a last resort. */
  readonly until: number;
  readonly code: string;
}

/** Shared by every process on this machine, so that a new run does not have to find an outage out again. */
export const modelTroubles = defineService('host', async (ctx) => {
  const store = await ctx.require(localDatabase);
  return {
    get: async (key: string) =>
      store.query<Trouble>('SELECT failures, until, code FROM troubles WHERE key = ?', key).at(0),
    async set(key: string, trouble: Trouble | undefined) {
      if (!trouble) return void store.query('DELETE FROM troubles WHERE key = ?', key);
      const { failures, until, code } = trouble;
      store.query('INSERT OR REPLACE INTO troubles VALUES (?, ?, ?, ?)', key, failures, Math.round(until), code);
    },
  };
});
