import { basename } from 'node:path';
import type { Vacate } from '../../kernel/index.ts';
import { Locks } from '../../store/locks.ts';
import { removeVault, vaultPath } from './vault.ts';

export const vacate: Vacate = async (workspace, ctx) => {
  const path = vaultPath(ctx.home, workspace);
  removeVault(path);
  (await ctx.require(Locks)).retire?.(basename(path));
};
