import { type Context, SearchModels, toFailure } from 'heddle/pack';
import { formatCount, plural } from '../../../../lib/format.ts';
import { dropUnfitVectors, embedUntil } from '../indexing/embed.ts';
import type { Shelf } from './gather.ts';

/** How long one call goes on embedding. */
const PATIENCE_MS = { model: 2000, person: 15_000 };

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
  shelves: readonly Shelf[],
  thorough: boolean,
  ctx: Context,
): Promise<Meaning> {
  const byPerson = ctx.caller === 'cli';
  try {
    const embedder = await (await ctx.require(SearchModels)).embedder(ctx, { fetch: thorough });
    // This comes first, so that old vectors go only once a new embedder has been seen to work.
    const [vector = new Float32Array()] = await embedder.embed([query], 'query', ctx);
    const deadline = thorough ? Infinity : Date.now() + PATIENCE_MS[byPerson ? 'person' : 'model'];
    let chunks = 0;
    let embedded = 0;
    for (const { pages, prefix } of shelves.filter(({ isSaid }) => isSaid)) {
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
