import { openReranker, type SearchStage } from 'heddle/pack';
import * as z from 'zod';
import { bestFirst, scaled } from '../../../lib/ranking.ts';
import { fullText } from '../../../lib/search-text.ts';
import { isIdentifier, termsOf } from '../../../lib/terms.ts';
import { quoteFinder } from '../find-quote.ts';

const defineStage = <Options extends z.ZodObject>(stage: SearchStage<Options>) => stage;
const depth = (usual: number) => z.int().min(1).max(10_000).default(usual);

const DEFAULT_DEPTH = 100;

export const keyword = defineStage({
  options: z.strictObject({ depth: depth(DEFAULT_DEPTH) }),
  run: (search, { depth }) => search.byKeyword(search.query, Math.max(depth, search.limit)),
});

export const vector = defineStage({
  options: z.strictObject({ depth: depth(DEFAULT_DEPTH) }),
  run: (search, { depth }) => search.byMeaning(search.query, Math.max(depth, search.limit)),
});

/** The constant of reciprocal rank fusion, from Cormack, Clarke and Büttcher (2009). */
const RANK_OFFSET = 60;

export const fuse = defineStage({
  options: z.strictObject({
    by: z.enum(['score', 'rank']).default('score'),
    weights: z.record(z.string(), z.number().min(0)).default({ keyword: 0.5, vector: 0.5 }),
  }),
  async run({ rankings, embedded }, { by, weights }) {
    const fused = new Map<number, number>();
    for (const [name, given] of Object.entries(weights)) {
      const ranking = rankings.get(name) ?? [];
      // While embedding is under way, the nearest vectors may be only the nearest of a few.
      const weight = name === 'vector' ? given * embedded ** 2 : given;
      const scores =
        by === 'score'
          ? scaled(ranking, name === 'keyword' && ranking.length < DEFAULT_DEPTH)
          : ranking.map(({ id }, rank) => ({ id, score: (RANK_OFFSET + 1) / (RANK_OFFSET + 1 + rank) }));
      for (const { id, score } of scores) fused.set(id, (fused.get(id) ?? 0) + weight * score);
    }
    return bestFirst(fused);
  },
});

function withIdentifiers<Passage extends { text: string }>(query: string, passages: readonly Passage[]): Passage[] {
  const wanted = termsOf(query).filter(isIdentifier);
  const hasAll = (terms: readonly string[]) => wanted.every((term) => terms.includes(term));
  return wanted.length === 0 ? [] : passages.filter(({ text }) => hasAll(termsOf(text)));
}

/**
 * Puts first the passages that have the query word for word, or else the few that have every identifier in it.
 * An embedder can hardly tell one number or name from another.
 */
export const phrase = defineStage({
  options: z.strictObject({ depth: depth(30), few: z.int().min(0).default(3) }),
  async run(search, { depth, few }) {
    const find = quoteFinder(search.query);
    const candidates = await search.passages((search.rankings.get('keyword') ?? search.latest).slice(0, depth));
    const verbatim = candidates.filter(({ text }) => find(text).length > 0);
    const named = verbatim.length > 0 ? [] : withIdentifiers(search.query, candidates);
    const exact = new Set([...verbatim, ...(named.length <= few ? named : [])].map(({ id }) => id));
    if (exact.size === 0) return undefined;
    const lift = (search.latest[0]?.score ?? 0) - Math.min(0, search.latest.at(-1)?.score ?? 0);
    return bestFirst(search.latest.map(({ id, score }) => [id, exact.has(id) ? score + lift : score]));
  },
});

export const rerank = defineStage({
  options: z.strictObject({ depth: depth(20), weight: z.number().min(0).max(1).default(0.5) }),
  async run(search, { depth, weight }, ctx) {
    const passages = await search.passages(search.latest.slice(0, depth));
    if (passages.length === 0) return undefined;
    const reranker = await openReranker(ctx);
    const judged = await reranker.score(search.query, passages.map(fullText), ctx);
    const scores = new Map(scaled(search.latest).map(({ id, score }) => [id, (1 - weight) * score]));
    for (const { id, score } of scaled(bestFirst(passages.map(({ id }, i) => [id, judged[i] ?? 0]))))
      scores.set(id, (scores.get(id) ?? 0) + weight * score);
    return Array.from(scores, ([id, score]) => ({ id, score })).sort((a, b) => b.score - a.score);
  },
});
