import { existsSync, renameSync, rmSync } from 'node:fs';
import { type Context, type HealthCheck, HeddleError } from '../../kernel/index.ts';
import { warning } from '../../protocol/index.ts';
import { Vault, vaultFiles, vaultPath } from './vault.ts';

export const isDamage = (error: unknown): boolean => error instanceof HeddleError && error.code === 'store_damaged';

/** Nothing is deleted, since SQLite's own tools may still get something out of it. */
export function setDamagedAside(ctx: Context, root: string): void {
  const path = vaultPath(ctx.home, root);
  const aside = vaultFiles(`${path}.damaged`);
  for (const [i, file] of vaultFiles(path).entries()) {
    rmSync(aside[i] as string, { recursive: true, force: true });
    if (existsSync(file)) renameSync(file, aside[i] as string);
  }
  const problem = `The snapshots of ${root} were damaged, so earlier runs there can no longer be undone`;
  ctx.emit(warning(`${problem}. Heddle has started new ones, and kept the old file as ${aside[0]}.`));
}

export function explainDamage(error: unknown, ctx: Context, root: string): unknown {
  if (!isDamage(error)) return error;
  const problem = `The snapshots of ${root} are damaged (${vaultPath(ctx.home, root)}), so earlier runs there cannot be undone`;
  return new HeddleError(
    'store_damaged',
    `${problem}. Put that file back from a backup, or delete it to start new ones.`,
  );
}

export const checkSnapshots: HealthCheck = async (ctx) => {
  const root = ctx.place.workspace;
  if (root === null || !existsSync(vaultPath(ctx.home, root))) return 'none have been taken here';
  try {
    await using db = (await Vault.open(ctx.home, root, 0)).db;
    const [row] = db.query<{ quick_check: string }>('PRAGMA quick_check(1)');
    if (row?.quick_check !== 'ok') throw new HeddleError('store_damaged', row?.quick_check ?? '');
    return vaultPath(ctx.home, root);
  } catch (error) {
    throw explainDamage(error, ctx, root);
  }
};
