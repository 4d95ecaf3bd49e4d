import type { Context, LiveEvent } from 'heddle/pack';
import { formatCount, plural } from '../../../lib/format.ts';

const EVERY_MS = 250;
/** Before this, the rate says too little. */
const ESTIMATE_AFTER_MS = 5000;

/** Gives a function to call as each piece of work ends, with its size. Work that is over at once shows nothing. */
export function progressOf(
  ctx: Context,
  label: string,
  total: { count: number; noun: string; nouns?: string; bytes: number },
) {
  const startedAt = Date.now();
  let shownAt = startedAt;
  let count = 0;
  let bytes = 0;
  return (size: number, pieces = 1): void => {
    count += pieces;
    bytes += size;
    const now = Date.now();
    const isLast = count >= total.count;
    if (isLast ? shownAt === startedAt : now - shownAt < EVERY_MS) return;
    shownAt = now;
    const doneBytes = isLast ? total.bytes : Math.min(bytes, total.bytes);
    const minutes = Math.round(((now - startedAt) * (total.bytes / (doneBytes || 1) - 1)) / 60_000);
    const left = now - startedAt > ESTIMATE_AFTER_MS && minutes > 0 ? `, about ${formatCount(minutes)} min left` : '';
    const detail = `${formatCount(count)} of ${plural(total.count, total.noun, total.nouns)}${left}`;
    ctx.emit<LiveEvent>({ type: 'progress', label, doneBytes, totalBytes: total.bytes, detail });
  };
}
