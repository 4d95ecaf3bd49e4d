import { formatCount, plural } from './format.ts';

const EVERY_MS = 250;
/** Before this, the rate says too little. */
const ESTIMATE_AFTER_MS = 5000;

interface Listener {
  readonly signal: AbortSignal;
  emit(event: { type: 'progress'; label: string; doneBytes: number; totalBytes: number; detail: string }): void;
}

/**
 * Gives a function to call as pieces of work end, with their size if `bytes` is given. It throws once the work is
 * aborted. Work that is over at once shows nothing.
 */
export function progressOf(
  ctx: Listener,
  label: string,
  total: { count: number; noun: string; nouns?: string; bytes?: number },
): (pieces?: number, size?: number) => void {
  const totalBytes = total.bytes ?? total.count;
  const startedAt = Date.now();
  let [shownAt, count, bytes] = [startedAt, 0, 0];
  return (pieces = 1, size = pieces) => {
    ctx.signal.throwIfAborted();
    if (count >= total.count) return;
    count = Math.min(total.count, count + pieces);
    bytes += size;
    const now = Date.now();
    if (count === total.count ? shownAt === startedAt : now - shownAt < EVERY_MS) return;
    shownAt = now;
    const doneBytes = count === total.count ? totalBytes : Math.min(bytes, totalBytes);
    const minutes = Math.round(((now - startedAt) * (totalBytes / (doneBytes || 1) - 1)) / 60_000);
    const left = now - startedAt > ESTIMATE_AFTER_MS && minutes > 0 ? `, about ${formatCount(minutes)} min left` : '';
    const detail = `${formatCount(count)} of ${plural(total.count, total.noun, total.nouns)}${left}`;
    ctx.emit({ type: 'progress', label, doneBytes, totalBytes, detail });
  };
}
