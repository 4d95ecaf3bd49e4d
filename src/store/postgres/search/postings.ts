import { bestFirst } from '../../../lib/ranking.ts';
import {
  type Corpus,
  keyOf,
  listsOf,
  type PostingFormat,
  type PostingList,
  rankByBm25,
} from '../../search/postings.ts';
import { asWords, toBytes } from '../../search/rows.ts';
import type { Ranking, Scored } from '../../search-index.ts';
import type { Query } from '../database.ts';
import { bytesOf, inBatches, sourcesWithin, withChunks } from './statements.ts';

/** A chunk's slot is its id. */
const FORMAT: PostingFormat = { bits: 10, hasLengths: true };
const BLOCK = 1 << FORMAT.bits;
const POSTING_BYTES = 8;

export const postingsOf = (chunks: Parameters<typeof listsOf>[0]): string[] =>
  inBatches(
    Array.from(listsOf(chunks, FORMAT), ({ term, block, words }) => ({
      term,
      shelf: block,
      list: bytesOf(toBytes(words)),
    })),
  );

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
  const id = `shelf::bigint * ${BLOCK} + (get_byte(list, at) + 256 * get_byte(list, at + 1)) % ${BLOCK}`;
  // Joining a list to nothing unpacks it once, and not for each byte that is read.
  await query(
    `WITH leaving AS MATERIALIZED ${sources},
     touched AS (SELECT DISTINCT (id / ${BLOCK})::integer AS shelf, unnest(c.terms) AS term FROM ${withChunks('leaving')}),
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

/** A term's lists, each after its block and its size; or, with no term, the collection's totals and the filter's ids. */
interface Row {
  readonly term: number | null;
  readonly bytes: string | null;
  readonly chunks: number;
  readonly terms: number;
}

function* listsIn(bytes: Buffer): Generator<PostingList> {
  for (let at = 0; at < bytes.length; at += 8 + bytes.readInt32BE(at + 4))
    yield { block: bytes.readInt32BE(at), words: asWords(bytes.subarray(at + 8, at + 8 + bytes.readInt32BE(at + 4))) };
}

/** By block, 1 at each place that may be ranked. */
function allowedBy(ranges: Buffer): (block: number) => Uint8Array | undefined {
  const allowed = new Map<number, Uint8Array>();
  for (let at = 0; at < ranges.length; at += 12) {
    const first = Number(ranges.readBigInt64BE(at));
    const end = first + ranges.readInt32BE(at + 8);
    for (let block = Math.floor(first / BLOCK); block * BLOCK < end; block++) {
      const places = allowed.get(block) ?? new Uint8Array(BLOCK);
      allowed.set(block, places.fill(1, Math.max(0, first - block * BLOCK), end - block * BLOCK));
    }
  }
  return (block) => allowed.get(block);
}

export async function rankByKeyword(
  read: Query,
  collection: number,
  terms: readonly string[],
  { limit, within }: Ranking,
): Promise<Scored[]> {
  const ranges = `SELECT encode(string_agg(int8send(first) || int4send(chunks), ''), 'base64')
    FROM ${sourcesWithin(collection, within)} s`;
  // One statement, so that all of it is of one moment.
  const rows = await read<Row>(
    `SELECT NULL::bigint AS term, (${within ? ranges : 'NULL'}) AS bytes, chunks, terms FROM heddle.collections WHERE key = $1
     UNION ALL SELECT wanted, (
       SELECT encode(string_agg(int4send(shelf) || int4send(length(list)) || list, ''), 'base64')
       FROM heddle.postings WHERE collection = $1 AND term = wanted), 0, 0
     FROM unnest($2::bigint[]) wanted`,
    collection,
    `{${[...new Set(terms.map(keyOf))].join()}}`,
  );
  const byTerm = new Map(rows.map((row) => [row.term, row]));
  const bytesFor = (term: number | null) => Buffer.from(byTerm.get(term)?.bytes ?? '', 'base64');
  const corpus: Corpus = { ...FORMAT, ...(byTerm.get(null) as Row), listsFor: (term) => [...listsIn(bytesFor(term))] };
  const hits = rankByBm25(corpus, terms, limit, within && allowedBy(bytesFor(null)));
  return bestFirst(hits.map(({ slot, score }) => [slot, score]));
}
