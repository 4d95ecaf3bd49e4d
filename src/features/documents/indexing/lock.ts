import { hash } from 'node:crypto';
import { type Context, HeddleError, indexLocks, notice } from 'heddle/pack';
import { shelfName } from '../collections.ts';

/** Reading and embedding have a lock each, so that new files need not wait for a long embedding. */
export async function lock(
  work: 'reading' | 'embedding',
  ctx: Context,
  { shelf, waitMs }: { shelf?: string; waitMs?: number } = {},
): Promise<Disposable> {
  const busy = `Another Heddle is ${work} these documents.`;
  const impatience = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const onWait = () => {
    if (waitMs === undefined) ctx.emit(notice(`${busy} Waiting for it.`));
    else timer ??= setTimeout(() => impatience.abort(), waitMs);
  };
  const name = `${work} ${hash('sha256', shelf ?? (await shelfName(ctx)) ?? '').slice(0, 24)}`;
  const signal = AbortSignal.any([ctx.signal, impatience.signal]);
  try {
    return await (await ctx.require(indexLocks)).acquire(name, { signal, onWait });
  } catch (error) {
    throw impatience.signal.aborted ? new HeddleError('conflict', busy) : error;
  } finally {
    clearTimeout(timer);
  }
}
