import { statSync } from 'node:fs';
import { definePack, type HealthCheck, provide } from '../../kernel/index.ts';
import { formatBytes } from '../../lib/format.ts';
import { LocalStore } from '../copy/types.ts';
import { Databases } from '../database.ts';
import { Journal } from '../journal.ts';
import { Locks } from '../locks.ts';
import { Index } from '../search-index.ts';
import { STORES, StoreCheck } from '../settings.ts';
import { Troubles } from '../troubles.ts';
import { SqliteJournal } from './journal.ts';
import { createLocks } from './locks.ts';
import { MIGRATIONS } from './schema.ts';
import { SqliteIndex } from './search/index.ts';
import { BLOCK_MS, SqliteStore, Store, storePath } from './store.ts';
import { storedTroubles } from './troubles.ts';

const checkStore: HealthCheck = async (ctx) => {
  await ctx.require(SqliteStore);
  return `${storePath(ctx.home)} (${formatBytes(statSync(storePath(ctx.home)).size)})`;
};

const name = STORES.local;

export const sqlitePack = definePack({
  name,
  provides: [
    provide(SqliteStore, ({ home }) => Store.open(storePath(home), MIGRATIONS, BLOCK_MS)),
    provide(Databases, () => Store.open),
    provide(Journal, async (ctx) => new SqliteJournal(await ctx.require(SqliteStore)), { name }),
    provide(Troubles, async (ctx) => storedTroubles(await ctx.require(SqliteStore))),
    provide(Index, ({ home }) => new SqliteIndex(home), { name }),
    provide(Locks, ({ home }) => createLocks(home)),
    provide(Locks, (ctx) => ctx.require(Locks), { name }),
    provide(LocalStore, async ({ home }) => (await import('./search/stored.ts')).localStore(home), { lifetime: 'run' }),
    provide(StoreCheck, () => checkStore, { name }),
  ],
});
