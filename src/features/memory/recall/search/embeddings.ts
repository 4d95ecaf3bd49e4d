import { type Context, type Embedder, embedChunks, openEmbedder, toFailure } from 'heddle/pack';
import { formatCount, plural } from '../../../../lib/format.ts';
import { progressOf } from '../../../../lib/progress.ts';
import type { Pages } from '../storage.ts';
import type { Section } from './candidates.ts';

const BATCH = 16;

/** Vectors can always be made again, so those of another embedder, or of another size than `sample`, simply go. */
async function dropUnfitVectors(said: Pages, { id }: Embedder, sample: Float32Array): Promise<void> {
  const { embedder } = await said.totals();
  if (!embedder) return;
  const isOtherSize = (error: unknown) => toFailure(error).code === 'embedder_mismatch';
  if (embedder !== id || (await said.nearest(sample, { limit: 1 }).then(() => false, isOtherSize)))
    await said.clearVectors();
}

/** Gives vectors to the pages under `prefix`, newest first, until `deadline`. The next call goes on from there. */
async function embedUntil(deadline: number, said: Pages, prefix: string, embedder: Embedder, ctx: Context) {
  const { chunks, embedded } = await said.totals([prefix]);
  if (embedded === chunks) return;

  const waiting = (await said.unembedded(Infinity)).filter(({ source }) => source.startsWith(prefix)).toReversed();
  const advance = progressOf(ctx, 'Embedding', { count: waiting.length, noun: 'passage' });
  for (let done = 0; done < waiting.length; done += BATCH) {
    await embedChunks(waiting.slice(done, done + BATCH), said, embedder, ctx);
    advance(BATCH);
    if (Date.now() > deadline) return;
  }
}

/** How long one call goes on embedding. */
const TIME_LIMIT_MS = { model: 2000, person: 15_000 };

interface Meaning {
  readonly vector?: Float32Array;
  readonly embedder: string | null;
  /** The share of what was said that has vectors. */
  readonly embedded: number;
  readonly notes: readonly string[];
}

/** Embeds the query, and as much that lacks a vector as there is time for. Whatever goes wrong, keywords still work. */
export async function meaningOf(
  query: string,
  sections: readonly Section[],
  thorough: boolean,
  ctx: Context,
): Promise<Meaning> {
  const byPerson = ctx.caller === 'cli';
  try {
    const embedder = await openEmbedder(ctx, { fetch: thorough });
    // This comes first, so that old vectors go only once a new embedder has been seen to work.
    const [vector = new Float32Array()] = await embedder.embed([query], 'query', ctx);
    const deadline = thorough ? Infinity : Date.now() + TIME_LIMIT_MS[byPerson ? 'person' : 'model'];
    let chunks = 0;
    let embedded = 0;
    for (const { pages, prefix } of sections.filter(({ isSaid }) => isSaid)) {
      await dropUnfitVectors(pages, embedder, vector);
      await embedUntil(deadline, pages, prefix, embedder, ctx);
      const totals = await pages.totals([prefix]);
      chunks += totals.chunks;
      embedded += totals.embedded;
    }
    const share = `${formatCount(embedded)} of ${plural(chunks, 'passage')}`;
    const partial = `Only ${share} are embedded so far, and the rest are found by keyword only.${byPerson ? ' Pass --embed to finish.' : ''}`;
    return {
      vector,
      embedder: embedder.id,
      embedded: embedded / (chunks || 1),
      notes: embedded < chunks ? [partial] : [],
    };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const { code, reason } = toFailure(error);
    const why =
      code === 'not_downloaded' && !thorough ? 'The embedder is not downloaded yet. Pass --embed to fetch it.' : reason;
    return { embedder: null, embedded: 0, notes: [`This search was by keyword only.${byPerson ? ` ${why}` : ''}`] };
  }
}
