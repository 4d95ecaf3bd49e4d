import { type Context, type Embedder, embedChunks, type LiveEvent, toFailure } from 'heddle/pack';
import { formatCount, plural } from '../../../../lib/format.ts';
import type { Pages } from '../archive.ts';

const BATCH = 16;
const QUIET_MS = 1000;

/** Vectors can always be made again, so those of another embedder, or of another size than `sample`, simply go. */
export async function dropUnfitVectors(said: Pages, { id }: Embedder, sample: Float32Array): Promise<void> {
  const { embedder } = await said.totals();
  if (!embedder) return;
  const isOtherSize = (error: unknown) => toFailure(error).code === 'embedder_mismatch';
  if (embedder !== id || (await said.nearest(sample, { limit: 1 }).then(() => false, isOtherSize)))
    await said.clearVectors();
}

/** Gives vectors to the pages under `prefix`, newest first, until `deadline`. The next call goes on from there. */
export async function embedUntil(deadline: number, said: Pages, prefix: string, embedder: Embedder, ctx: Context) {
  const { chunks, embedded } = await said.totals([prefix]);
  if (embedded === chunks) return;

  const waiting = (await said.unembedded(Infinity)).filter(({ source }) => source.startsWith(prefix)).toReversed();
  const startedAt = Date.now();
  for (let done = 0, isOver = waiting.length === 0; !isOver; ) {
    const batch = waiting.slice(done, done + BATCH);
    await embedChunks(batch, said, embedder, ctx);
    done += batch.length;
    isOver = done === waiting.length || Date.now() > deadline;
    if (Date.now() - startedAt < QUIET_MS) continue;
    const detail = `${formatCount(done)} of ${plural(waiting.length, 'passage')}`;
    const totalBytes = waiting.length;
    ctx.emit<LiveEvent>({
      type: 'progress',
      label: 'Embedding',
      doneBytes: isOver ? totalBytes : done,
      totalBytes,
      detail,
    });
  }
}
