import { basename } from 'node:path';
import type { Cleanup } from '../../kernel/index.ts';
import { Locks } from '../../store/locks.ts';
import { removeVault, vaultPath } from './vault.ts';

export const vacate: Required<Cleanup>['workspace'] = async (workspace, ctx) => {
  const path = vaultPath(ctx.home, workspace);
  removeVault(path);
  (await ctx.require(Locks)).retire?.(basename(path));
};
