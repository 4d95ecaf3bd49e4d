import type { Query } from '../database.ts';
import { withChunks } from './filter.ts';
import { bytesOf, inBatches } from './statements.ts';

/** A row of `heddle.postings` lists a term's holders among this many consecutive ids. */
export const SHELF = 1024;

/**
 * A posting is two little-endian words: how often the term occurs, above the chunk's place on its shelf, and the
 * chunk's length. So a ranking needs nothing but the lists.
 */
export const POSTING_BYTES = 8;
const MAX_COUNT = 2 ** 32 / SHELF - 1;

export const shelfOf = (id: number): number => Math.floor(id / SHELF);

/** `keys` are a chunk's terms, in order and with repeats. */
function* listsOf(chunks: readonly { id: number; keys: Float64Array }[]) {
  for (const [shelf, shelved] of Map.groupBy(chunks, ({ id }) => shelfOf(id))) {
    const lists = new Map<number, number[]>();
    for (const { id, keys } of shelved) {
      for (let from = 0, to = 0; from < keys.length; from = to) {
        const key = keys[from] as number;
        while (keys[to] === key) to++;
        const word = Math.min(to - from, MAX_COUNT) * SHELF + (id % SHELF);
        if (!lists.get(key)?.push(word, keys.length)) lists.set(key, [word, keys.length]);
      }
    }
    for (const term of Float64Array.from(lists.keys()).sort()) {
      const words = lists.get(term) ?? [];
      const list = Buffer.allocUnsafe(words.length * 4);
      for (const [i, word] of words.entries()) list.writeUInt32LE(word, i * 4);
      yield { term, shelf, list: bytesOf(list) };
    }
  }
}

export const postingsOf = (chunks: Parameters<typeof listsOf>[0]): string[] => inBatches(listsOf(chunks));

export async function post(query: Query, collection: number, batches: readonly string[]): Promise<void> {
  for (const batch of batches) {
    await query(
      `INSERT INTO heddle.postings AS old (collection, term, shelf, list)
       SELECT $1, * FROM json_to_recordset($2) AS given (term bigint, shelf integer, list bytea)
       ON CONFLICT (collection, term, shelf) DO UPDATE SET list = old.list || excluded.list`,
      collection,
      batch,
    );
  }
}

/** Takes the chunks of these sources out of every list. */
export async function unpost(query: Query, collection: number, sources: string): Promise<void> {
  const id = `shelf::bigint * ${SHELF} + (get_byte(list, at) + 256 * get_byte(list, at + 1)) % ${SHELF}`;
  // Joining a list to nothing unpacks it once, and not for each byte that is read.
  await query(
    `WITH leaving AS MATERIALIZED ${sources},
     touched AS (SELECT DISTINCT (id / ${SHELF})::integer AS shelf, unnest(c.terms) AS term FROM ${withChunks('leaving')}),
     lists AS MATERIALIZED (
       SELECT place, term, shelf, (
         SELECT string_agg(substr(list, at + 1, ${POSTING_BYTES}), '')
         FROM generate_series(0, length(list) - 1, ${POSTING_BYTES}) at
         WHERE NOT (SELECT range_agg(int8range(first, first + chunks)) FROM leaving) @> (${id})) AS kept
       FROM touched, LATERAL (
         SELECT ctid AS place, list || ''::bytea AS list FROM heddle.postings
         WHERE collection = $1 AND term = touched.term AND shelf = touched.shelf OFFSET 0) found),
     emptied AS (DELETE FROM heddle.postings WHERE ctid = ANY (ARRAY(SELECT place FROM lists WHERE kept IS NULL)))
     INSERT INTO heddle.postings (collection, term, shelf, list) SELECT $1, term, shelf, kept FROM lists WHERE kept IS NOT NULL
     ON CONFLICT (collection, term, shelf) DO UPDATE SET list = excluded.list`,
    collection,
  );
}
