import { HeddleError } from '../../../kernel/index.ts';
import { checkVectors, type Embedded } from '../../vectors.ts';
import type { Query } from '../database.ts';
import { graphTypeOf, MAX_DIMENSIONS, textOf } from './pgvector.ts';
import { type State, vectorsOf } from './state.ts';
import { inBatches } from './statements.ts';

/** Fewer vectors than this are scanned about as fast as a graph is walked, and cost far less to store without one. */
export const GRAPH_FROM = 5000;

/** An id that is given twice takes its later turn. */
export const rowsOf = (vectors: readonly Embedded[]): string[] =>
  inBatches(new Map(vectors.map(({ id, vector }) => [id, { id, embedding: textOf(vector) }])).values());

export async function clearVectors(query: Query, state: State): Promise<void> {
  if (state.dimensions === null) return;
  await query('UPDATE heddle.chunks SET vector = NULL WHERE collection = $1 AND vector IS NOT NULL', state.key);
  await query(
    'UPDATE heddle.collections SET embedded = 0, embedder = NULL, dimensions = NULL, has_graph = false WHERE key = $1',
    state.key,
  );
  // Last, because it holds off this collection's readers until the commit.
  await query(`DROP TABLE ${vectorsOf(state)}`);
}

/** A table for each collection gives it a graph of its own, and no statement on it locks another's. */
async function startTable(query: Query, old: State, pgvector: string, embedder: string, dimensions: number) {
  if (dimensions > MAX_DIMENSIONS.stored) {
    throw new HeddleError(
      'invalid_input',
      `${embedder} gave a vector of ${dimensions} dimensions, and pgvector stores up to ${MAX_DIMENSIONS.stored}. Use another embedder.`,
    );
  }
  await clearVectors(query, old);
  const state = { ...old, embedder, dimensions, generation: old.generation + 1, has_graph: false };
  await query(
    `CREATE TABLE ${vectorsOf(state)} (
       key bigint PRIMARY KEY, source bigint NOT NULL, embedding ${pgvector}.vector(${dimensions}) NOT NULL
     ) WITH (toast_tuple_target = 8160)`,
  );
  await query(
    'UPDATE heddle.collections SET embedder = $2, dimensions = $3, generation = $4 WHERE key = $1',
    state.key,
    embedder,
    dimensions,
    state.generation,
  );
  return state;
}

/** Readers go on meanwhile. */
async function buildGraph(query: Query, state: State, pgvector: string, dimensions: number): Promise<void> {
  const type = `${pgvector}.${graphTypeOf(dimensions)}`;
  // A parallel build needs more shared memory than a container has by default.
  await query(
    `SET LOCAL max_parallel_maintenance_workers = 0;
     CREATE INDEX ON ${vectorsOf(state)} USING hnsw ((embedding::${type}(${dimensions})) ${type}_ip_ops);
     UPDATE heddle.collections SET has_graph = true WHERE key = ${state.key}`,
  );
}

export async function putVectors(
  query: Query,
  before: State,
  given: { pgvector: string; embedder: string; vectors: readonly Embedded[]; rows: readonly string[] },
): Promise<void> {
  const { pgvector, embedder } = given;
  const dimensions = checkVectors(before, embedder, given.vectors);
  if (dimensions === null) return;
  const state = before.embedded > 0 ? before : await startTable(query, before, pgvector, embedder, dimensions);
  let { embedded } = state;
  for (const rows of given.rows) {
    // Chunks that are alike share a vector, so an old one goes only when the last of them has a new one.
    const [totals] = await query<{ embedded: number }>(
      `WITH given AS MATERIALIZED (
         SELECT id, embedding, source, vector AS former, nextval('heddle.vector_keys') AS key
         FROM json_to_recordset($2) AS given (id bigint, embedding ${pgvector}.vector), LATERAL (
           SELECT source, vector FROM heddle.chunks WHERE collection = $1 AND id = given.id OFFSET 0) found),
       added AS (INSERT INTO ${vectorsOf(state)} SELECT key, source, embedding FROM given),
       linked AS (
         UPDATE heddle.chunks SET vector = ((SELECT jsonb_object_agg(id, key) FROM given) ->> id::text)::bigint
         WHERE collection = $1 AND id = ANY (ARRAY(SELECT id FROM given))),
       dropped AS (
         DELETE FROM ${vectorsOf(state)} WHERE key = ANY (ARRAY(
           SELECT former FROM given WHERE former IS NOT NULL GROUP BY former
           HAVING count(*) = (SELECT count(*) FROM heddle.chunks WHERE vector = former))))
       UPDATE heddle.collections SET embedded = embedded + (SELECT count(*) FROM given WHERE former IS NULL)
       WHERE key = $1 RETURNING embedded`,
      state.key,
      rows,
    );
    embedded = totals?.embedded ?? embedded;
  }
  if (!state.has_graph && embedded >= GRAPH_FROM && dimensions <= MAX_DIMENSIONS.half)
    await buildGraph(query, state, pgvector, dimensions);
}
