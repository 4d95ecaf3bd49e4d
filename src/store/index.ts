import { statSync } from 'node:fs';
import { definePack, HealthCheck, provide } from '../kernel/index.ts';
import { formatBytes } from '../lib/format.ts';
import { storeCopy } from './copy/command.ts';
import { Journal } from './journal.ts';
import { sharedDatabase, sharedIndex, sharedJournal } from './postgres/index.ts';
import { Queue } from './queue.ts';
import { Index } from './search-index.ts';
import { isShared, storeSettings } from './settings.ts';
import { storePath } from './sqlite/database.ts';
import { localDatabase, localIndex, localJournal } from './sqlite/index.ts';

const checkStore: HealthCheck = async (ctx) => {
  if (await isShared(ctx)) return (await ctx.require(sharedDatabase)).describe();
  await ctx.require(localDatabase);
  return `${storePath(ctx.home)} (${formatBytes(statSync(storePath(ctx.home)).size)})`;
};

/** Keeps journals and indexes in SQLite, or in Postgres if the settings name a database. */
export const storePack = definePack({
  name: 'store',
  settings: [storeSettings],
  commands: [storeCopy],
  provides: [
    provide(Journal, async (ctx) => ctx.require<Journal>((await isShared(ctx)) ? sharedJournal : localJournal)),
    provide(Index, async (ctx) => ctx.require((await isShared(ctx)) ? sharedIndex : localIndex)),
    provide(
      Queue,
      async (ctx) => new (await import('./postgres/queue.ts')).BossQueue(await ctx.require(sharedDatabase)),
    ),
    provide(HealthCheck, () => checkStore, { name: 'store' }),
  ],
});
