import { defineService } from '../kernel/index.ts';
import { type Locks, machineLocks } from './locks.ts';
import { sharedLocks } from './postgres/index.ts';
import { isShared } from './settings.ts';

/** Locks between all processes that share the `Index`, on whichever machine. */
export const indexLocks = defineService<Locks>('host', async (ctx) =>
  ctx.require<Locks>((await isShared(ctx)) ? sharedLocks : machineLocks),
);
