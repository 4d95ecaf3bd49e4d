import type { Database, Query } from '../database.ts';

/**
 * Statistics are stale just after a collection is filled, and one collection's say nothing of another's. With these,
 * every statement goes by its index whatever they are.
 */
const BY_INDEX = 'SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off';

const BATCH_CHARACTERS = 4_000_000;

/** As `bytea` reads it. */
export const bytesOf = (value: string | Buffer): string => `\\x${Buffer.from(value).toString('hex')}`;

export const quote = (text: string): string => `E'${text.replaceAll('\\', '\\\\').replaceAll("'", "''")}'`;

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
