import type { SourceFilter } from '../../search-index.ts';
import { headOf } from './schema.ts';
import { bytesOf, quote } from './statements.ts';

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
