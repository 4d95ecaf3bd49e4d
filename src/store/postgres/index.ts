import { defineService, NOWHERE } from '../../kernel/index.ts';
import type { Index } from '../search-index.ts';
import { storeSettings } from '../settings.ts';

// The store in Postgres. The driver is slow to load, so each part is imported when it is first used.

export const sharedDatabase = defineService('host', async (host) => {
  // With the URL in the environment, looking at runs needs no more of the workspace's file than it does on SQLite.
  await using ctx = host.scope(host.ambient && host.env.HEDDLE_DATABASE_URL?.trim() ? { place: NOWHERE } : {});
  const settings = await ctx.settings(storeSettings);
  return (await import('./schema.ts')).openDatabase(settings, (await ctx.configuration()).secrets);
});

export const sharedJournal = defineService(
  'host',
  async (ctx) => new (await import('./journal.ts')).PostgresJournal(await ctx.require(sharedDatabase)),
);

export const sharedIndex = defineService<Index>(
  'host',
  async (ctx) => new (await import('./search/index.ts')).PostgresIndex(await ctx.require(sharedDatabase)),
);

export const sharedLocks = defineService(
  'host',
  async (ctx) => new (await import('./locks.ts')).PostgresLocks(await ctx.require(sharedDatabase)),
);
