import { type Context, definePack, HealthCheck, provide } from '../kernel/index.ts';
import { storeCopy } from './command.ts';
import { Journal } from './journal.ts';
import { Locks } from './locks.ts';
import { Index } from './search-index.ts';
import { IndexLocks, isShared, STORES, StoreCheck, storeSettings } from './settings.ts';

const inUse = async (ctx: Context) => ((await isShared(ctx)) ? STORES.shared : STORES.local);

const checkStore: HealthCheck = async (ctx) => (await ctx.require(StoreCheck, await inUse(ctx)))(ctx);

/** Chooses between the stores. */
export const storePack = definePack({
  name: 'store',
  settings: [storeSettings],
  commands: [storeCopy],
  provides: [
    provide(Journal, async (ctx) => ctx.require(Journal, await inUse(ctx))),
    provide(Index, async (ctx) => ctx.require(Index, await inUse(ctx))),
    provide(IndexLocks, async (ctx) => ctx.require(Locks, await inUse(ctx))),
    provide(HealthCheck, () => checkStore, { name: 'store' }),
  ],
});
