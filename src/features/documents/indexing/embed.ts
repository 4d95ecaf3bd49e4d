import { type Collection, type Context, embedChunks, HeddleError, notice, openEmbedder } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { progressOf } from '../../../lib/progress.ts';
import { sum } from '../../../lib/statistics.ts';
import { collectionOf } from '../collections.ts';

/** Each batch is stored as it ends, so this is all that a kill can lose. */
const BATCH = 64;
const WORTH_A_NOTICE = 200;

export async function embedderMismatch(recorded: string, configured: string, ctx: Context): Promise<HeddleError> {
  const collection = await collectionOf(ctx);
  return new HeddleError(
    'embedder_mismatch',
    collection
      ? `The collection ${collection} was embedded with ${recorded}, and your embedder is ${configured}. Set models.embedder to ${recorded}.`
      : `The index was embedded with ${recorded}, and the embedder is now ${configured}. Set models.embedder back, or run: heddle index --reembed`,
  );
}

/** Gives a vector to every passage that lacks one. */
export async function embedMissing(
  store: Collection,
  { reembed, fetch = true }: { reembed: boolean; fetch?: boolean },
  ctx: Context,
): Promise<void> {
  let totals = await store.totals();
  if (totals.chunks === 0 || (totals.embedded === totals.chunks && !reembed)) return;
  const embedder = await openEmbedder(ctx, { fetch });
  if (reembed) {
    // The old vectors go only once the new embedder has been seen to work.
    await embedder.embed(['test'], 'passage', ctx);
    await store.clearVectors();
    totals = await store.totals();
  }
  if (totals.embedder && totals.embedder !== embedder.id)
    throw await embedderMismatch(totals.embedder, embedder.id, ctx);

  const count = totals.chunks - totals.embedded;
  if (count >= WORTH_A_NOTICE) {
    const meanwhile = 'Keyword search works already. If this is stopped, "heddle index" goes on from there.';
    ctx.emit(notice(`Embedding ${plural(count, 'passage')} with ${embedder.id}. ${meanwhile}`));
  }
  const bytes = Math.ceil((totals.characters * count) / totals.chunks);
  const advance = progressOf(ctx, 'Embedding', { count, noun: 'passage', bytes });
  for (let batch = await store.unembedded(BATCH); batch.length > 0; batch = await store.unembedded(BATCH)) {
    await embedChunks(batch, store, embedder, ctx);
    const size = sum(batch, ({ text }) => text.length);
    advance(batch.length, size);
  }
}
