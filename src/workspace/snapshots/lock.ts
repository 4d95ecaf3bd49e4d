import { basename } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { ancestorsOf } from '../../lib/paths.ts';
import { notice } from '../../protocol/index.ts';
import { machineLocks } from '../../store/locks.ts';
import { vaultPath } from './vault.ts';

/**
 * Locks some folders for a step, so that runs take turns and each owns its changes. The folders above are locked too, but
 * shared: a run in a subfolder waits for one that works in the whole, and not for one beside it. All locks are taken in
 * the order of their paths, so that two runs never wait for each other.
 */
export async function lockFolders(ctx: Context, roots: readonly string[], signal: AbortSignal): Promise<Disposable> {
  const locks = await ctx.require(machineLocks);
  const held: Disposable[] = [];
  const release = () => held.forEach((lock) => void lock[Symbol.dispose]());
  try {
    for (const folder of [...new Set([...roots, ...roots.flatMap(ancestorsOf)])].sort()) {
      const shared = !roots.includes(folder);
      const onWait = () => ctx.emit(notice(`Waiting for another run to finish a step in ${folder}.`));
      held.push(await locks.acquire(basename(vaultPath(ctx.home, folder)), { signal, onWait, shared }));
    }
  } catch (error) {
    release();
    throw error;
  }
  return { [Symbol.dispose]: release };
}
