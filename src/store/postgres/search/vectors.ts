// A collection's vectors in pgvector, and the search over them.
import { HeddleError } from '../../../kernel/index.ts';
import { bestFirst } from '../../../lib/ranking.ts';
import { checkVectors, dot } from '../../search/vectors.ts';
import type { Embedded, Ranking, Scored } from '../../search-index.ts';
import type { Database, Query } from '../database.ts';
import { type State, vectorsOf } from './schema.ts';
import { inBatches, limitOf, sourcesWithin, withChunks } from './statements.ts';

/** The most dimensions that pgvector stores, and that its HNSW takes at full and at half precision. */
const MAX_DIMENSIONS = { stored: 16_000, full: 2000, half: 4000 };

/** Nine digits give every 32-bit float back. */
const textOf = (vector: Float32Array): string => `[${Array.from(vector, (value) => value.toPrecision(9)).join()}]`;

/** From what `vector_send` gives. */
function parseVector(bytes: Buffer): Float32Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset + 4, bytes.length - 4);
  const vector = new Float32Array(view.byteLength / 4);
  for (let i = 0; i < vector.length; i++) vector[i] = view.getFloat32(4 * i);
  return vector;
}

/** How a graph holds vectors of this size. */
const graphTypeOf = (dimensions: number): string => (dimensions > MAX_DIMENSIONS.full ? 'halfvec' : 'vector');

/** The schema that the extension is in, quoted. It need not be on the search path. */
export async function findPgvector(database: Database): Promise<string> {
  const [found] = await database.read<{ schema: string; version: string }>(
    "SELECT extnamespace::regnamespace::text AS schema, extversion AS version FROM pg_extension WHERE extname = 'vector'",
  );
  if (found && !/^0\.[0-7]\./.test(found.version)) return found.schema;
  const [has, statement] = found
    ? [found.version, 'ALTER EXTENSION vector UPDATE']
    : ['none', 'CREATE EXTENSION vector'];
  throw new HeddleError(
    'not_ready',
    `Vectors need pgvector 0.8 or later, and Postgres at ${database.address} has ${has}. Install it on the server, then run this in the database: ${statement};`,
  );
}

/** Fewer vectors than this are scanned about as fast as a graph is walked, and cost far less to store without one. */
const GRAPH_FROM = 5000;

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

/** pgvector adds in single precision, so a few more are fetched than are wanted, and all are scored again here. */
const SPARE = 10;
/** How many candidates a walk of the graph keeps. The maximum is pgvector's limit. */
const BREADTH = { min: 400, max: 1000 };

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

  if (state.has_graph && !exact && state.eligible >= GRAPH_FROM && fetched <= BREADTH.max) {
    // `IS TRUE` keeps the filter from becoming a join, which could not follow the graph's order.
    const filter = sources ? `WHERE (source IN (SELECT key FROM ${sources} s)) IS TRUE` : '';
    const breadth = Math.min(Math.max(BREADTH.min, 2 * fetched), BREADTH.max);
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
