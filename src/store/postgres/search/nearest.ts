import { bestFirst, dot } from '../../../lib/ranking.ts';
import type { Ranking, Scored } from '../../search-index.ts';
import type { Query } from '../database.ts';
import { sourcesWithin, withChunks } from './filter.ts';
import { graphTypeOf, parseVector, textOf } from './pgvector.ts';
import { type State, vectorsOf } from './state.ts';
import { limitOf } from './statements.ts';
import { GRAPH_FROM } from './vectors.ts';

/** pgvector adds in single precision, so a few more are fetched than are wanted, and all are scored again here. */
const SPARE = 10;
/** How many candidates a walk of the graph keeps. The most is pgvector's limit. */
const BREADTH = { least: 400, most: 1000 };

/** `eligible` is the number of chunks that pass the filter. */
export async function rankByVector(
  read: Query,
  state: State & { readonly eligible: number },
  pgvector: string,
  vector: Float32Array,
  { limit, within, exact }: Ranking & { readonly exact?: boolean },
): Promise<Scored[]> {
  const table = vectorsOf(state);
  const fetched = limitOf(limit + SPARE);
  const sources = state.eligible < state.chunks && sourcesWithin(state.key, within);
  const distance = (type: string) => `embedding::${type} OPERATOR(${pgvector}.<#>) $1::${type}`;

  async function score(shortlist: string, settings = ''): Promise<Scored[]> {
    const rows = await read<{ ids: string[] | null; bytes: Buffer }>(
      `${settings} SELECT (SELECT array_agg(id) FROM heddle.chunks WHERE vector = near.key) AS ids,
         ${pgvector}.vector_send(embedding) AS bytes FROM (${shortlist} LIMIT ${fetched}) near`,
      textOf(vector),
    );
    const scores = rows.flatMap(({ ids, bytes }) => {
      const score = dot(vector, parseVector(bytes));
      return (ids ?? []).map((id) => [Number(id), score] as const);
    });
    return bestFirst(scores).slice(0, limit);
  }

  if (state.has_graph && !exact && state.eligible >= GRAPH_FROM && fetched <= BREADTH.most) {
    // `IS TRUE` keeps the filter from becoming a join, which could not follow the graph's order.
    const filter = sources ? `WHERE (source IN (SELECT key FROM ${sources} s)) IS TRUE` : '';
    const breadth = Math.min(Math.max(BREADTH.least, 2 * fetched), BREADTH.most);
    const found = await score(
      `SELECT * FROM ${table} ${filter} ORDER BY ${distance(`${pgvector}.${graphTypeOf(vector.length)}(${vector.length})`)}`,
      `SET LOCAL enable_sort = off; SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = ${breadth};`,
    );
    // A walk gives up when all that is near is filtered out.
    if (found.length >= limit) return found;
  }
  const filter = sources ? `WHERE key = ANY (ARRAY(SELECT vector FROM ${withChunks(sources)}))` : '';
  // No index gives the order of a sum.
  return score(`SELECT * FROM ${table} ${filter} ORDER BY (${distance(`${pgvector}.vector`)}) + 0, key`);
}
