import { HeddleError } from 'heddle/pack';
import { unlessAborted } from '../../lib/async.ts';

/** The whole of a stream, or undefined as soon as it is over the limit. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | undefined> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of stream) {
    bytes += piece.length;
    if (bytes > maxBytes) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

/** Runs work under a time limit, and fails with `tooSlow` if that is reached. */
export async function within<T>(
  { seconds, tooSlow }: { seconds: number; tooSlow: string },
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const clock = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const signal = AbortSignal.any([outer, clock]);
  try {
    // Some work cannot be aborted, such as resolving a name.
    return await unlessAborted(work(signal), signal);
  } catch (error) {
    throw clock.aborted ? new HeddleError('too_slow', tooSlow) : error;
  }
}
