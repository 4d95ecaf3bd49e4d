// Checks snapshot stores for damage, and clears them of what is deleted.

import { existsSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Cleanup, type Context, type HealthCheck, HeddleError, messageOf } from '../../../kernel/index.ts';
import { entriesOf } from '../../../lib/file-system.ts';
import { notice, warning } from '../../../protocol/index.ts';
import { machineLocks } from '../../../store/locks.ts';
import { isStoreFile, removeStore, SnapshotStore, storeFiles, storePath } from './snapshot-store.ts';

export const isDamage = (error: unknown): boolean => error instanceof HeddleError && error.code === 'store_damaged';

/** Nothing is deleted, since SQLite's own tools may still get something out of it. */
export function setDamagedAside(ctx: Context, root: string): void {
  const path = storePath(ctx.home, root);
  const aside = storeFiles(`${path}.damaged`);
  for (const [i, file] of storeFiles(path).entries()) {
    rmSync(aside[i] as string, { recursive: true, force: true });
    if (existsSync(file)) renameSync(file, aside[i] as string);
  }
  const problem = `The snapshots of ${root} were damaged, so earlier runs there can no longer be undone`;
  ctx.emit(warning(`${problem}. Heddle has started new ones, and kept the old file as ${aside[0]}.`));
}

export function explainDamage(error: unknown, ctx: Context, root: string): unknown {
  if (!isDamage(error)) return error;
  const problem = `The snapshots of ${root} are damaged (${storePath(ctx.home, root)}), so earlier runs there cannot be undone`;
  return new HeddleError(
    'store_damaged',
    `${problem}. Put that file back from a backup, or delete it to start new ones.`,
  );
}

export const checkSnapshots: HealthCheck = async (ctx) => {
  const root = ctx.place.workspace;
  if (root === null || !existsSync(storePath(ctx.home, root))) return 'none have been taken here';
  try {
    await using store = await SnapshotStore.open(ctx.home, root);
    const [row] = store.db.query<{ quick_check: string }>('PRAGMA quick_check(1)');
    if (row?.quick_check !== 'ok') throw new HeddleError('store_damaged', row?.quick_check ?? '');
    return storePath(ctx.home, root);
  } catch (error) {
    throw explainDamage(error, ctx, root);
  }
};

/** Every store is asked, because a run may have written in several folders. */
const forgetSession: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  const folder = join(ctx.home, 'snapshots');
  const authors = runs.flatMap(({ id }) => [id, `verify ${id}`]);
  const onWait = () => ctx.emit(notice('Waiting for another run to finish a step.'));
  for (const { name } of entriesOf(folder).filter(({ name }) => isStoreFile(name))) {
    const store = await SnapshotStore.at(join(folder, name)).catch((error) => {
      ctx.emit(warning(`Some of the session's files may remain in the snapshots. ${messageOf(error)}`));
      return undefined;
    });
    await using db = store?.db;
    // A run that changed nothing has still had its workspace scanned.
    const isOwn = runs.some(({ workspace }) => workspace && storePath(ctx.home, workspace) === join(folder, name));
    if (!store || !(isOwn || store.knows(authors))) continue;
    using _lock = await (await ctx.require(machineLocks)).acquire(name, { signal: ctx.signal, onWait });
    store.forget(authors);
    await db?.emptyLog();
  }
};

const removeWorkspace: Required<Cleanup>['workspace'] = async (workspace, ctx) => {
  const path = storePath(ctx.home, workspace);
  removeStore(path);
  (await ctx.require(machineLocks)).retire(basename(path));
};

export const cleanUpSnapshots: Cleanup = { session: forgetSession, workspace: removeWorkspace };
