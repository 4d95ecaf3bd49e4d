import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Cleanup, messageOf } from '../../kernel/index.ts';
import { notice, warning } from '../../protocol/index.ts';
import { machineLocks } from '../../store/locks.ts';
import { removeVault, Vault, vaultPath } from './vault.ts';

/** Every vault is asked, because a run may have written in several folders. */
const forgetSession: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  const folder = join(ctx.home, 'snapshots');
  const authors = runs.flatMap(({ id }) => [id, `verify ${id}`]);
  const onWait = () => ctx.emit(notice('Waiting for another run to finish a step.'));
  for (const name of existsSync(folder) ? readdirSync(folder).filter((name) => /\.db(\.damaged)?$/.test(name)) : []) {
    const vault = await Vault.at(join(folder, name)).catch((error) => {
      ctx.emit(warning(`Some of the session's files may remain in the snapshots. ${messageOf(error)}`));
      return undefined;
    });
    await using db = vault?.db;
    // A run that changed nothing has still had its workspace scanned.
    const isOwn = runs.some(({ workspace }) => workspace && vaultPath(ctx.home, workspace) === join(folder, name));
    if (!vault || !(isOwn || vault.knows(authors))) continue;
    using _lock = await (await ctx.require(machineLocks)).acquire(name, { signal: ctx.signal, onWait });
    vault.forget(authors);
    await db?.emptyLog();
  }
};

const removeWorkspace: Required<Cleanup>['workspace'] = async (workspace, ctx) => {
  const path = vaultPath(ctx.home, workspace);
  removeVault(path);
  (await ctx.require(machineLocks)).retire(basename(path));
};

export const cleanUpSnapshots: Cleanup = { session: forgetSession, workspace: removeWorkspace };
