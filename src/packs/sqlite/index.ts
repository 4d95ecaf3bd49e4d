import { statSync } from 'node:fs';
import { Databases, HealthCheck, Journal, Locks, Troubles } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { formatBytes } from '../../text/format.ts';
import { SqliteJournal } from './journal.ts';
import { createLocks } from './locks.ts';
import { MIGRATIONS } from './schema.ts';
import { SqliteStore, Store, storePath } from './store.ts';
import { storedTroubles } from './troubles.ts';

const BLOCK_MS = 200;

const checkStore: HealthCheck = async (ctx) => {
  await ctx.require(SqliteStore);
  return `${storePath(ctx.home)} (${formatBytes(statSync(storePath(ctx.home)).size)})`;
};

export const sqlitePack = definePack({
  name: 'sqlite',
  provides: [
    provide(SqliteStore, ({ home }) => Store.open(storePath(home), MIGRATIONS, BLOCK_MS)),
    provide(Databases, () => Store.open),
    provide(Journal, async (ctx) => new SqliteJournal(await ctx.require(SqliteStore))),
    provide(Troubles, async (ctx) => storedTroubles(await ctx.require(SqliteStore))),
    provide(Locks, ({ home }) => createLocks(home)),
    provide(HealthCheck, () => checkStore, { name: 'store' }),
  ],
});
