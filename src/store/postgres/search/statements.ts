// Builds and sends the index's SQL.

import type { SourceFilter } from '../../search-index.ts';
import type { Database, Query } from '../database.ts';
import { headOf } from './schema.ts';

/**
 * Statistics are stale just after a collection is filled, and one collection's say nothing of another's. With these,
 * every statement goes by its index whatever they are.
 */
const BY_INDEX = 'SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off';

const BATCH_CHARACTERS = 4_000_000;

/** As `bytea` reads it. */
export const bytesOf = (value: string | Uint8Array): string => `\\x${Buffer.from(value).toString('hex')}`;

const quote = (text: string): string => `E'${text.replaceAll('\\', '\\\\').replaceAll("'", "''")}'`;

const literal = (value: unknown) =>
  typeof value === 'number' ? `(${value})` : quote(typeof value === 'string' ? value : JSON.stringify(value));

/**
 * Puts values into the text: numbers and strings as they are, and the rest as JSON. Parameters would be a message of
 * their own, and the server waits without limit, locks in hand, for a process that is paused halfway through that.
 */
const inline = (sql: string, values: readonly unknown[]) =>
  values.length === 0 ? sql : sql.replace(/\$(\d+)/g, (_, place: string) => literal(values[Number(place) - 1]));

/** Statements as one message and one transaction, with the rows of the last. They must be safe to repeat. */
export const atOnce =
  (database: Database): Query =>
  async (sql, ...values) => {
    const text = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${BY_INDEX}; ${inline(sql, values)}`;
    return [await database.patiently(() => database.raw(text))].flat().at(-1)?.rows ?? [];
  };

/** Nothing in it may return many rows, or a paused process would leave the server waiting to send them. */
export const inTransaction = <T>(database: Database, work: (query: Query) => Promise<T>): Promise<T> =>
  database.transaction(async (query) => {
    await query(BY_INDEX);
    return work((sql, ...values) => query(inline(sql, values)));
  }, 'ISOLATION LEVEL READ COMMITTED');

/** The rows as JSON arrays, each small enough for a statement. */
export function inBatches(rows: Iterable<object>): string[] {
  const batches: string[][] = [];
  let size = Infinity;
  for (const row of rows) {
    if (size > BATCH_CHARACTERS) {
      batches.push([]);
      size = 0;
    }
    const text = JSON.stringify(row);
    batches.at(-1)?.push(text);
    size += text.length;
  }
  return batches.map((batch) => `[${batch.join()}]`);
}

export const limitOf = (limit: number): number => Math.max(0, Math.min(Math.ceil(limit), 2 ** 31));

// `OFFSET 0` keeps a lateral subquery as it is written: one look into an index for each outer row.

/** No text holds the byte FF, so it sorts after every name that has the prefix. */
export const lastWith = (prefix: string): string => `${bytesOf(prefix)}ff`;

/** No two ranges may overlap. */
function sourcesBetween(collection: number, ranges: readonly { low: string; high: string }[]): string {
  return `(SELECT found.*
    FROM json_to_recordset(${quote(JSON.stringify(ranges))}) AS wanted (low bytea, high bytea), LATERAL (
      SELECT * FROM heddle.sources WHERE collection = ${collection} AND name BETWEEN low AND high
        AND ${headOf('name')} BETWEEN ${headOf('low')} AND ${headOf('high')} OFFSET 0) found)`;
}

const distinct = (names: readonly string[]) => new Set(names.map((name) => name.toWellFormed()));
const just = (name: string) => ({ low: bytesOf(name), high: bytesOf(name) });

/** A subquery for rows of `heddle.sources`. Names are in hexadecimal, so none can look like a placeholder. */
export const sourcesNamed = (collection: number, names: readonly string[]): string =>
  sourcesBetween(collection, [...distinct(names)].map(just));

export function sourcesWithin(collection: number, within: SourceFilter | undefined): string {
  if (!within) return `(SELECT * FROM heddle.sources WHERE collection = ${collection})`;
  const names = distinct(within);
  const isInAnother = (name: string) =>
    [...name.matchAll(/\/(?!$)/g)].some(({ index }) => names.has(name.slice(0, index + 1)));
  const ranges = [...names]
    .filter((name) => !isInAnother(name))
    .map((name) => (name.endsWith('/') ? { low: bytesOf(name), high: lastWith(name) } : just(name)));
  return sourcesBetween(collection, ranges);
}

/** Joins each of the sources, as `s`, to its chunks, as `c`. */
export const withChunks = (sources: string, condition = 'true'): string => `${sources} s, LATERAL (
  SELECT * FROM heddle.chunks
  WHERE collection = s.collection AND id >= s.first AND id < s.first + s.chunks AND ${condition} OFFSET 0) c`;
