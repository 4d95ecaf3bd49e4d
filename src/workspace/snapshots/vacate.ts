import { basename } from 'node:path';
import type { Cleanup } from '../../kernel/index.ts';
import { machineLocks } from '../../store/locks.ts';
import { removeVault, vaultPath } from './vault.ts';

export const vacate: Required<Cleanup>['workspace'] = async (workspace, ctx) => {
  const path = vaultPath(ctx.home, workspace);
  removeVault(path);
  (await ctx.require(machineLocks)).retire(basename(path));
};
