import { HeddleError, systemCode } from '../../../kernel/index.ts';
import { type ChunkRow, factsOf, type SourceRow, toChunk, toSource, withoutRepeats } from '../../search/rows.ts';
import { checkQueryVector } from '../../search/vectors.ts';
import type {
  Chunk,
  Collection,
  Embedded,
  NewSource,
  Ranking,
  Scored,
  Source,
  SourceFilter,
  Totals,
} from '../../search-index.ts';
import type { Database, Query } from '../database.ts';
import { rankByKeyword } from './postings.ts';
import { chunksIn, prepare, put, remove } from './replace.ts';
import { STATE, type State } from './schema.ts';
import { atOnce, bytesOf, inTransaction, lastWith, limitOf, sourcesWithin, withChunks } from './statements.ts';
import { clearVectors, findPgvector, putVectors, rankByVector, rowsOf } from './vectors.ts';

const NO_SUCH_TABLE = '42P01';
const NAME = '(SELECT name FROM heddle.sources WHERE key = source)';

export class PostgresCollection implements Collection {
  readonly #database: Database;
  readonly #key: number;
  readonly #query: Query;
  #pgvector: string | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(database: Database, key: number) {
    this.#database = database;
    this.#key = key;
    this.#query = atOnce(database);
  }

  async sources(within?: SourceFilter) {
    const sql = `SELECT name, facts, chunks FROM ${sourcesWithin(this.#key, within)} s ORDER BY name`;
    return (await this.#query<SourceRow>(sql)).map(toSource);
  }

  async put(given: readonly NewSource[]): Promise<void> {
    if (given.length === 0) return;
    const sources = withoutRepeats(given);
    await this.#inTurn(async () => {
      const prepared = prepare(sources, await this.#reserveIds(chunksIn(sources)));
      await this.#change((query, state) => put(query, state, prepared));
    });
  }

  async remove(names: readonly string[]): Promise<void> {
    if (names.length > 0) await this.#write((query, state) => remove(query, state, names));
  }

  async rename(moves: readonly { from: string; to: Source<unknown> }[]): Promise<void> {
    if (moves.length === 0) return;
    await this.#write(async (query) => {
      for (const { from, to } of moves) {
        await query(
          'UPDATE heddle.sources SET name = $3, facts = $4 WHERE collection = $1 AND sha256(name) = sha256($2)',
          this.#key,
          bytesOf(from),
          bytesOf(to.name),
          factsOf(to),
        );
      }
    });
  }

  async chunks(ids: readonly number[]) {
    const found = await this.#select(
      `${NAME} FROM heddle.chunks WHERE collection = $1 AND id = ANY ($2::bigint[])`,
      `{${ids.filter(Number.isSafeInteger).join()}}`,
    );
    const byId = new Map(found.map((chunk) => [chunk.id, chunk]));
    return ids.flatMap((id) => byId.get(id) ?? []);
  }

  chunksOf(within?: SourceFilter) {
    return this.#select(`name FROM ${withChunks(sourcesWithin(this.#key, within))} ORDER BY name, id`);
  }

  async totals(within?: SourceFilter): Promise<Totals> {
    const counts = `, LATERAL (
      WITH counted AS MATERIALIZED ${sourcesWithin(this.#key, within)}
      SELECT coalesce(sum(chunks), 0) AS chunks, coalesce(sum(characters), 0)::bigint AS characters,
        coalesce(sum(chunks), 0) - (
          SELECT count(*) FROM ${withChunks('counted', 'vector IS NULL')} WHERE whole.embedded < whole.chunks) AS embedded
      FROM counted) part`;
    const of = within ? 'part' : 'whole';
    const [row] = await this.#query<Omit<Totals, 'embedder'> & { embedder: string | null }>(
      `SELECT ${of}.chunks, ${of}.embedded, ${of}.characters, CASE WHEN whole.embedded > 0 THEN embedder END AS embedder
       FROM heddle.collections whole ${within ? counts : ''} WHERE key = $1`,
      this.#key,
    );
    const { embedder, ...totals } = this.#present(row);
    return { ...totals, embedder: embedder ?? undefined };
  }

  matching(terms: readonly string[], ranking: Ranking) {
    return rankByKeyword(this.#query, this.#key, terms, ranking);
  }

  async nearest(vector: Float32Array, ranking: Ranking & { readonly exact?: boolean }): Promise<Scored[]> {
    const { within } = ranking;
    const eligible = within ? `(SELECT coalesce(sum(chunks), 0) FROM ${sourcesWithin(this.#key, within)} s)` : 'chunks';
    for (let generation: number | undefined; ; ) {
      const [row] = await this.#query<State & { eligible: number }>(
        `SELECT ${STATE}, ${eligible} AS eligible FROM heddle.collections WHERE key = $1`,
        this.#key,
      );
      const state = this.#present(row);
      if (state.embedded === 0) return [];
      checkQueryVector(state, vector);
      try {
        return await rankByVector(this.#query, state, await this.#findPgvector(), vector, ranking);
      } catch (error) {
        // Another process may have cleared the vectors since the state was read.
        if (systemCode((error as Error).cause) !== NO_SUCH_TABLE || generation === state.generation) throw error;
        generation = state.generation;
      }
    }
  }

  unembedded(limit: number) {
    return this.#select(
      `${NAME} FROM heddle.chunks WHERE collection = $1 AND vector IS NULL ORDER BY id LIMIT $2`,
      limitOf(limit),
    );
  }

  async putVectors(embedder: string, vectors: readonly Embedded[]): Promise<void> {
    const given = { pgvector: await this.#findPgvector(), embedder, vectors, rows: rowsOf(vectors) };
    await this.#write((query, state) => putVectors(query, state, given));
  }

  clearVectors(): Promise<void> {
    return this.#write(clearVectors);
  }

  async setNote(key: string, value: string | undefined): Promise<void> {
    const sql =
      value === undefined
        ? 'DELETE FROM heddle.notes WHERE collection = $1 AND sha256(key) = sha256($2)'
        : `INSERT INTO heddle.notes VALUES ($1, $2, $3)
           ON CONFLICT (collection, sha256(key)) DO UPDATE SET value = excluded.value`;
    await this.#query(sql, this.#key, bytesOf(key), JSON.stringify(value));
  }

  async notes(prefix: string): Promise<Map<string, string>> {
    const rows = await this.#query<{ key: Buffer; value: string }>(
      'SELECT key, value FROM heddle.notes WHERE collection = $1 AND key BETWEEN $2 AND $3 ORDER BY key',
      this.#key,
      bytesOf(prefix),
      lastWith(prefix),
    );
    return new Map(rows.map(({ key, value }) => [`${key}`, JSON.parse(value) as string]));
  }

  async #findPgvector(): Promise<string> {
    this.#pgvector ??= await findPgvector(this.#database);
    return this.#pgvector;
  }

  #present<Row>(row: Row | undefined): Row {
    if (row) return row;
    const cause = `A collection was deleted from Postgres at ${this.#database.address} while it was open.`;
    throw new HeddleError('store_failed', `${cause} Start Heddle again.`);
  }

  /** Gives the first. Those of a change that fails are never used. */
  async #reserveIds(count: number): Promise<number> {
    if (count === 0) return 0;
    const [row] = await this.#query<{ first: number }>(
      'UPDATE heddle.collections SET next_id = next_id + $2 WHERE key = $1 RETURNING next_id - $2 AS first',
      this.#key,
      count,
    );
    return this.#present(row).first;
  }

  /** One at a time, so that waiting for a collection takes one connection at most. Every change is safe to repeat. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#lastWrite.then(() => this.#database.patiently(work));
    this.#lastWrite = done.catch(() => {});
    return done;
  }

  /** The collection's row is the first lock that any writer takes, so two cannot deadlock. */
  #change(work: (query: Query, state: State) => Promise<void>): Promise<void> {
    return inTransaction(this.#database, async (query) => {
      const [state] = await query<State>(
        `SELECT ${STATE} FROM heddle.collections WHERE key = $1 FOR UPDATE`,
        this.#key,
      );
      await work(query, this.#present(state));
    });
  }

  #write(work: (query: Query, state: State) => Promise<void>): Promise<void> {
    return this.#inTurn(() => this.#change(work));
  }

  /** `rest` starts with the source's name. */
  async #select(rest: string, ...values: unknown[]): Promise<Chunk<unknown>[]> {
    return (await this.#query<ChunkRow>(`SELECT id, body, ${rest}`, this.#key, ...values)).map(toChunk);
  }
}
