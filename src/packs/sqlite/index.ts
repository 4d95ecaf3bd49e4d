import { existsSync, statSync } from 'node:fs';
import { HealthCheck, Journal, Locks } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { formatBytes } from '../../text/format.ts';
import { SqliteJournal } from './journal.ts';
import { createLocks } from './locks.ts';
import { openStore, storePath } from './store.ts';

const checkStore: HealthCheck = async (ctx) => {
  const path = storePath(ctx.home);
  await ctx.require(Journal);
  return existsSync(path) ? `${path} (${formatBytes(statSync(path).size)})` : 'Provided by another pack.';
};

export const sqlitePack = definePack({
  name: 'sqlite',
  provides: [
    provide(Journal, async ({ home }) => new SqliteJournal(await openStore(home))),
    provide(Locks, ({ home }) => createLocks(home)),
    provide(HealthCheck, () => checkStore, { name: 'store' }),
  ],
});
