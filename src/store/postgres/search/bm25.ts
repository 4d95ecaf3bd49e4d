import { bestFirst } from '../../../lib/ranking.ts';
import { normOf, weightOf } from '../../bm25.ts';
import type { Ranking, Scored } from '../../search-index.ts';
import { keyOf } from '../../term-keys.ts';
import { Best } from '../../top-k.ts';
import type { Query } from '../database.ts';
import { sourcesWithin } from './filter.ts';
import { POSTING_BYTES, SHELF, shelfOf } from './postings.ts';

/** A term's lists, each after its shelf and its size; or, with no term, the collection's totals and the filter's ids. */
interface Row {
  readonly term: number | null;
  readonly bytes: string | null;
  readonly chunks: number;
  readonly terms: number;
}

const viewOf = (base64: string | null) => {
  const { buffer, byteOffset, byteLength } = Buffer.from(base64 ?? '', 'base64');
  return new DataView(buffer, byteOffset, byteLength);
};

function* listsIn(view: DataView) {
  for (let at = 0; at < view.byteLength; at += 8 + view.getInt32(at + 4))
    yield {
      shelf: view.getInt32(at),
      list: new DataView(view.buffer, view.byteOffset + at + 8, view.getInt32(at + 4)),
    };
}

/** By shelf, 1 at each place that may be ranked. */
function allowedBy(ranges: DataView): Map<number, Uint8Array> {
  const allowed = new Map<number, Uint8Array>();
  for (let at = 0; at < ranges.byteLength; at += 12) {
    const first = Number(ranges.getBigInt64(at));
    const end = first + ranges.getInt32(at + 8);
    for (let shelf = shelfOf(first); shelf * SHELF < end; shelf++) {
      const places = allowed.get(shelf) ?? new Uint8Array(SHELF);
      allowed.set(shelf, places.fill(1, Math.max(0, first - shelf * SHELF), end - shelf * SHELF));
    }
  }
  return allowed;
}

function accumulate(scores: Float64Array, list: DataView, weight: number, totals: Row): void {
  for (let at = 0; at < list.byteLength; at += POSTING_BYTES) {
    const word = list.getUint32(at, true);
    const place = word % SHELF;
    const count = (word - place) / SHELF;
    const norm = normOf(list.getUint32(at + 4, true), totals);
    scores[place] = (scores[place] as number) + (weight * count) / (count + norm);
  }
}

/** The statistics are of the whole collection, so a filter changes no chunk's score. */
export async function rankByTerms(
  read: Query,
  collection: number,
  terms: readonly string[],
  { limit, within }: Ranking,
): Promise<Scored[]> {
  const repeats = Map.groupBy(terms, keyOf);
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
    `{${[...repeats.keys()].join()}}`,
  );
  const byTerm = new Map(rows.map((row) => [row.term, row]));
  const totals = byTerm.get(null) as Row;
  const allowed = within && allowedBy(viewOf(totals.bytes));
  const weighted = [...repeats].flatMap(([term, { length }]) => {
    const lists = [...listsIn(viewOf(byTerm.get(term)?.bytes ?? null))];
    const holders = lists.reduce((sum, { list }) => sum + list.byteLength / POSTING_BYTES, 0);
    return lists.map((list) => ({ ...list, weight: weightOf(length, holders, totals.chunks) }));
  });

  const best = new Best(limit, 0);
  const scores = new Float64Array(SHELF);
  for (const [shelf, lists] of [...Map.groupBy(weighted, ({ shelf }) => shelf)].sort(([a], [b]) => a - b)) {
    const places = allowed?.get(shelf);
    if (allowed && !places) continue;
    scores.fill(0);
    for (const { list, weight } of lists) accumulate(scores, list, weight, totals);
    for (let place = 0; place < SHELF; place++) {
      const score = scores[place] as number;
      if (score > best.floor && (!places || places[place])) best.offer(shelf * SHELF + place, score);
    }
  }
  return bestFirst(best.hits().map(({ slot, score }) => [slot, score]));
}
