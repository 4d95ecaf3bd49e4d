import { hash } from 'node:crypto';
import { sum } from '../../../lib/statistics.ts';
import { keysOf } from '../../search/postings.ts';
import { bodyOf, factsOf } from '../../search/rows.ts';
import type { NewSource } from '../../search-index.ts';
import type { Query } from '../database.ts';
import { post, postingsOf, unpost } from './postings.ts';
import { type State, vectorsOf } from './schema.ts';
import { bytesOf, inBatches, sourcesNamed, withChunks } from './statements.ts';

export const chunksIn = (sources: readonly NewSource[]): number => sum(sources, ({ chunks = [] }) => chunks.length);

/** All the slow work of a `put`, to be done before its transaction. The chunks get the ids from `firstId` on. */
export function prepare(sources: readonly NewSource[], firstId: number) {
  let next = firstId;
  const placed = sources.map((source) => {
    const first = next;
    const chunks = (source.chunks ?? []).map((chunk) => ({ chunk, slot: next++, keys: keysOf(chunk.terms) }));
    const [characters, terms] = [sum(chunks, ({ chunk }) => chunk.text.length), sum(chunks, ({ keys }) => keys.length)];
    const row = { name: bytesOf(source.name), facts: factsOf(source), first, chunks: chunks.length, characters, terms };
    return { row, chunks, isReplaced: source.chunks !== undefined };
  });
  const rowsOf = ({ row, chunks }: (typeof placed)[number]) =>
    chunks.map(({ slot, chunk, keys }) => ({
      id: slot,
      name: `\\x${hash('sha256', Buffer.from(row.name.slice(2), 'hex'))}`,
      digest: `\\x${hash('sha256', JSON.stringify([chunk.text, chunk.context]))}`,
      body: bodyOf(chunk),
      terms: `{${keys.filter((key, i) => key !== keys[i - 1]).join()}}`,
    }));
  const replaced = placed.filter(({ isReplaced }) => isReplaced);
  return {
    names: sources.filter(({ chunks }) => chunks).map(({ name }) => name),
    facts: inBatches(placed.map(({ row: { name, facts } }) => ({ name, facts }))),
    places: inBatches(replaced.map(({ row }) => row)),
    chunks: inBatches(replaced.flatMap(rowsOf)),
    postings: postingsOf(placed.flatMap(({ chunks }) => chunks)),
  };
}

/** Adds the sources' chunks to the collection's totals, or takes them off. */
const count = (query: Query, { key }: State, sources: string, sign: '+' | '-') =>
  query(
    `WITH counted AS MATERIALIZED ${sources}
     UPDATE heddle.collections c SET
       (chunks, characters, terms) = (
         SELECT c.chunks ${sign} coalesce(sum(chunks), 0), c.characters ${sign} coalesce(sum(characters), 0),
           c.terms ${sign} coalesce(sum(terms), 0) FROM counted),
       embedded = embedded ${sign} (SELECT count(vector) FROM ${withChunks('counted')})
     WHERE key = $1`,
    key,
  );

/** Leaves the sources' own rows, and the vectors that another chunk has taken over. */
async function dropChunks(query: Query, state: State, sources: string): Promise<void> {
  await count(query, state, sources, '-');
  await unpost(query, state.key, sources);
  if (state.embedded > 0) {
    await query(
      `DELETE FROM ${vectorsOf(state)} WHERE key = ANY (ARRAY(
         SELECT vector FROM ${withChunks(sources)} WHERE NOT EXISTS (
           SELECT FROM heddle.chunks successor
           WHERE vector = c.vector AND id - s.first NOT BETWEEN 0 AND s.chunks - 1 OFFSET 0)))`,
    );
  }
  await query(
    `DELETE FROM heddle.chunks WHERE collection = $1
       AND id = ANY (ARRAY(SELECT generate_series(first, first + chunks - 1) FROM ${sources} s))`,
    state.key,
  );
}

export async function put(query: Query, state: State, prepared: ReturnType<typeof prepare>): Promise<void> {
  const sources = sourcesNamed(state.key, prepared.names);
  const each = async (batches: readonly string[], sql: string) => {
    for (const batch of batches) await query(sql, state.key, batch);
  };
  await each(
    prepared.facts,
    `INSERT INTO heddle.sources (collection, name, facts)
     SELECT $1, * FROM json_to_recordset($2) AS given (name bytea, facts text)
     ON CONFLICT (sha256(name), collection) DO UPDATE SET facts = excluded.facts`,
  );
  if (prepared.names.length === 0) return;
  // A window pairs new chunks with old ones, since a join of two sets of unknown size can be planned as quadratic.
  await each(
    prepared.chunks,
    `WITH given AS MATERIALIZED (
       SELECT *, (SELECT key FROM heddle.sources WHERE sha256(name) = given.name AND collection = $1) AS source
       FROM json_to_recordset($2) AS given (id bigint, name bytea, digest bytea, body text, terms bigint[])),
     known AS (SELECT * FROM heddle.sources WHERE key = ANY (ARRAY(SELECT DISTINCT source FROM given)))
     INSERT INTO heddle.chunks (collection, id, source, vector, digest, body, terms)
     SELECT $1, * FROM (
       SELECT id, source, min(vector) OVER (PARTITION BY source, digest), digest, body, terms FROM (
         SELECT id, source, NULL AS vector, digest, body, terms FROM given
         UNION ALL SELECT NULL, source, vector, digest, NULL, NULL FROM ${withChunks('known')}) together
     ) paired WHERE id IS NOT NULL ORDER BY id`,
  );
  await dropChunks(query, state, sources);
  await each(
    prepared.places,
    `INSERT INTO heddle.sources (collection, name, facts, first, chunks, characters, terms)
     SELECT $1, * FROM json_to_recordset($2)
       AS given (name bytea, facts text, first bigint, chunks integer, characters bigint, terms bigint)
     ON CONFLICT (sha256(name), collection) DO UPDATE SET
       (first, chunks, characters, terms) = (excluded.first, excluded.chunks, excluded.characters, excluded.terms)`,
  );
  await post(query, state.key, prepared.postings);
  await count(query, state, sources, '+');
}

export async function remove(query: Query, state: State, names: readonly string[]): Promise<void> {
  const sources = sourcesNamed(state.key, names);
  await dropChunks(query, state, sources);
  await query(`DELETE FROM heddle.sources WHERE key = ANY (ARRAY(SELECT key FROM ${sources} s))`);
}
