import { type Context, defineContract, definePack, NOWHERE, provide } from '../../kernel/index.ts';
import { TakeRun } from '../copy/types.ts';
import { Journal } from '../journal.ts';
import { Locks } from '../locks.ts';
import { Queue } from '../queue.ts';
import { Index } from '../search-index.ts';
import { STORES, StoreCheck, storeSettings } from '../settings.ts';
import type { Database } from './database.ts';

const Postgres = defineContract<Database>('Postgres');

const name = STORES.shared;

async function connect(host: Context): Promise<Database> {
  // With the URL in the environment, looking at runs needs no more of the workspace's file than it does on SQLite.
  await using ctx = host.scope(host.ambient && host.env.HEDDLE_DATABASE_URL?.trim() ? { place: NOWHERE } : {});
  const settings = await ctx.settings(storeSettings);
  return (await import('./database.ts')).Database.open(settings, (await ctx.configuration()).secrets);
}

export const postgresPack = definePack({
  name,
  provides: [
    provide(Postgres, connect),
    provide(Journal, async (ctx) => new (await import('./journal.ts')).PostgresJournal(await ctx.require(Postgres)), {
      name,
    }),
    provide(Index, async (ctx) => new (await import('./search/index.ts')).PostgresIndex(await ctx.require(Postgres)), {
      name,
    }),
    provide(Locks, async (ctx) => new (await import('./locks.ts')).PostgresLocks(await ctx.require(Postgres)), {
      name,
    }),
    provide(Queue, async (ctx) => new (await import('./queue.ts')).BossQueue(await ctx.require(Postgres))),
    provide(TakeRun, async (ctx) => (await import('./take-run.ts')).runTaker(await ctx.require(Postgres))),
    provide(StoreCheck, (ctx) => async () => (await ctx.require(Postgres)).describe(), { name }),
  ],
});
