import { type Collection, type Context, openEmbedder, type Scored, type Search, type SourceFilter } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formatCount, plural } from '../../../lib/format.ts';
import { termsOf } from '../../../lib/terms.ts';
import { collectionOf } from '../collections.ts';
import type { DocumentIndex } from '../document-index.ts';
import { embedderMismatch } from '../indexing/embed.ts';
import type { Pipeline } from './pipelines.ts';

interface Query {
  readonly query: string;
  readonly limit: number;
  readonly within?: SourceFilter;
  readonly exact?: boolean;
  /** Leaves out matches before any stage sees them, since a stage may send their text to a reranker. */
  keep?(ranking: readonly Scored[]): Promise<Scored[]>;
}

/** How far down a ranking is followed for matches that pass `keep`. */
const MAX_DEPTH = 6400;

export interface Retrieval {
  /** At least as long as the limit, if there are that many matches. */
  readonly ranking: readonly Scored[];
  /** A stage that left things as they were has no ranking. */
  readonly stages: readonly { readonly name: string; readonly ms: number; readonly ranking?: readonly Scored[] }[];
  /** Whether vectors were asked for, and some or all were missing. */
  readonly fellShort: boolean;
  /** What a person should know of how the search went. */
  readonly notes: readonly string[];
}

export async function retrieve(
  collection: Collection,
  { steps }: Pipeline,
  { query, limit, within, exact, keep }: Query,
  ctx: Context,
): Promise<Retrieval> {
  const totals = await collection.totals(within);
  const notes = new Set<string>();
  let fellShort = false;
  const rankings = new Map<string, readonly Scored[]>();
  let latest: readonly Scored[] | undefined;

  async function embed(text: string): Promise<Float32Array | undefined> {
    const isNamed = (await collectionOf(ctx)) !== undefined;
    // Otherwise `index` has fetched it, but a reader of a collection may never run that.
    const fetch = isNamed && totals.embedder?.startsWith('local/') === true;
    try {
      const embedder = totals.embedder && (await openEmbedder(ctx, { fetch }));
      if (!embedder || totals.embedded === 0)
        throw new Error('The index has no vectors; "heddle index" adds them if there is an embedder.');
      if (totals.embedder !== embedder.id) throw await embedderMismatch(totals.embedder ?? '', embedder.id, ctx);
      return (await embedder.embed([text], 'query', ctx))[0];
    } catch (error) {
      ctx.signal.throwIfAborted();
      const cause = messageOf(error);
      // Whoever only reads a collection has no other way to learn which embedder it takes.
      const isUnsaid = isNamed && totals.embedder && !cause.includes(totals.embedder);
      const needed = isUnsaid ? `The collection was embedded with ${totals.embedder}. ` : '';
      notes.add(`This search was by keyword only. ${needed}${cause}`);
      return undefined;
    }
  }

  async function best(depth: number, rank: (limit: number) => Promise<Scored[]>): Promise<Scored[]> {
    for (let wanted = depth; ; wanted *= 4) {
      const found = await rank(wanted);
      const kept = keep ? await keep(found) : found;
      if (kept.length >= depth || found.length < wanted || wanted >= MAX_DEPTH) return kept.slice(0, depth);
    }
  }

  const search: Search = {
    query,
    limit,
    rankings,
    get latest() {
      return latest ?? [];
    },
    embedded: totals.embedded / (totals.chunks || 1),
    byKeyword(text, depth) {
      const terms = termsOf(text);
      if (terms.length === 0 && totals.embedded === 0)
        notes.add('The query has no keyword. Common words such as "the" are not indexed.');
      return best(depth, (limit) => collection.matching(terms, { limit, within }));
    },
    async byMeaning(text, depth) {
      const vector = totals.chunks > 0 ? await embed(text) : undefined;
      fellShort ||= !vector || totals.embedded < totals.chunks;
      if (vector && totals.embedded < totals.chunks) {
        const share = `${formatCount(totals.embedded)} of ${plural(totals.chunks, 'passage')}`;
        notes.add(`Only ${share} are embedded so far, and the rest are found by keyword only.`);
      }
      return vector && best(depth, (limit) => collection.nearest(vector, { limit, within, exact }));
    },
    passages: (ranking) => collection.chunks(ranking.map(({ id }) => id)),
  };

  const stages = [];
  for (const { name, stage, options } of steps) {
    const started = performance.now();
    const ranking = await stage.run(search, options, ctx);
    stages.push({ name, ms: performance.now() - started, ranking });
    if (ranking) rankings.set(name, ranking);
    latest = ranking ?? latest;
  }
  return { ranking: latest ?? (await search.byKeyword(query, limit)), stages, fellShort, notes: [...notes] };
}

/** A `keep` that leaves out outdated passages, for an index that could not be brought up to date. */
export function outdatedFilter(index: DocumentIndex) {
  const isOutdated = new Map<string, boolean>();
  return {
    async keep(ranking: readonly Scored[]): Promise<Scored[]> {
      const passages = await index.store.chunks(ranking.map(({ id }) => id));
      const unjudged = [...new Set(passages.map(({ source }) => source))].filter((name) => !isOutdated.has(name));
      for (const { name, facts } of unjudged.length > 0 ? await index.store.sources(unjudged) : [])
        isOutdated.set(name, await index.isOutdated(name, facts));
      const current = new Set(passages.filter(({ source }) => !isOutdated.get(source)).map(({ id }) => id));
      return ranking.filter(({ id }) => current.has(id));
    },
    notes(): string[] {
      const names = [...isOutdated].flatMap(([name, isOld]) => (isOld ? index.shownName(name) : [])).sort();
      if (names.length === 0) return [];
      const files = `${plural(names.length, 'file')} that changed or went missing since indexing`;
      return [`Left out ${files}: ${oneLine(names.join(', '), 200)}. Run "heddle index".`];
    },
  };
}

/** The first passage, and as many more as fit whole. One that was clipped could not be quoted. */
export function fitting<T>(passages: readonly T[], room: number, sizeOf: (passage: T) => number): T[] {
  let used = 0;
  return passages.filter((passage, at) => {
    used += sizeOf(passage);
    return at === 0 || used <= room;
  });
}
