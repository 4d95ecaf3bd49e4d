import type { Context } from '../../kernel/index.ts';
import { formatCount, plural } from '../../lib/format.ts';
import type { LiveEvent } from '../../protocol/index.ts';

const EVERY_MS = 250;

/** Gives a function to call with each amount that is done. Work that is over at once shows nothing. */
export function progressOf(ctx: Context, total: number, noun: string) {
  const startedAt = Date.now();
  let [shownAt, done] = [startedAt, 0];
  return (amount: number): void => {
    ctx.signal.throwIfAborted();
    if (done >= total) return;
    done = Math.min(total, done + amount);
    if (done === total ? shownAt === startedAt : Date.now() - shownAt < EVERY_MS) return;
    shownAt = Date.now();
    const detail = `${formatCount(done)} of ${plural(total, noun)}`;
    ctx.emit<LiveEvent>({ type: 'progress', label: 'Copying', doneBytes: done, totalBytes: total, detail });
  };
}
