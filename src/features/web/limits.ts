import { HeddleError } from 'heddle/pack';

/** The whole of a stream, or undefined as soon as it is over the limit. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, mostBytes: number): Promise<Buffer | undefined> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of stream) {
    bytes += piece.length;
    if (bytes > mostBytes) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

/** Runs work that stops when its signal is aborted, and fails with `lateness` if it was the time that did that. */
export async function within<T>(
  { seconds, lateness }: { seconds: number; lateness: string },
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const clock = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    return await work(AbortSignal.any([outer, clock]));
  } catch (error) {
    throw clock.aborted ? new HeddleError('too_slow', lateness) : error;
  }
}
