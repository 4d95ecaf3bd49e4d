import { bestFirst } from '../../../lib/ranking.ts';
import { type ChunkRow, factsOf, type SourceRow, toChunk, toSource, withoutRepeats } from '../../search/rows.ts';
import type { Hit } from '../../search/top-k.ts';
import type {
  Chunk,
  Collection,
  Embedded,
  NewChunk,
  NewSource,
  Ranking,
  Scored,
  Source,
  SourceFilter,
  Totals,
} from '../../search-index.ts';
import { BLOCK_MS, Database } from '../database.ts';
import { keywordRanker } from './postings.ts';
import { replaceChunks } from './replace.ts';
import { addToTotal, BODY, LAYOUT, MIGRATIONS, readTotals } from './schema.ts';
import { clearVectors, putVectors, rankByVector, type StoredSketch } from './vectors.ts';

// No text holds the byte FF, so it sorts after every name that has the prefix.
const MATCHING = `key IN (
  SELECT sources.key FROM json_each(?) CROSS JOIN sources
  WHERE name BETWEEN value AND value || iif(substr(value, -1) = '/', x'FF', ''))`;

/** The condition of a filter, for a query on `sources`. */
const condition = (within: SourceFilter | undefined): [sql: string, ...values: string[]] =>
  within ? [MATCHING, JSON.stringify(within.map((name) => name.toWellFormed()))] : ['TRUE'];

/** What is worked out once for a revision. */
interface Kept {
  readonly revision?: number;
  rankByKeyword?: ReturnType<typeof keywordRanker>;
  /** The last one, because both rankings of a hybrid search ask for the same. */
  filter?: { readonly key: string; readonly allowed: Uint8Array };
}

export const openFile = (path: string): Promise<Database> => Database.open(path, MIGRATIONS, BLOCK_MS, LAYOUT);

export async function openCollection(path: string, name: string): Promise<SqliteCollection> {
  const store = await openFile(path);
  try {
    if (readTotals(store).name === null)
      await store.patiently(() => store.withoutSync(() => store.query('UPDATE totals SET name = ?', name)));
    return new SqliteCollection(store);
  } catch (error) {
    await store[Symbol.asyncDispose]();
    throw error;
  }
}

export class SqliteCollection implements Collection, AsyncDisposable {
  readonly #store: Database;
  readonly #sketches = new Map<number, StoredSketch>();
  #kept: Kept = {};

  constructor(store: Database) {
    this.#store = store;
  }

  async sources(within?: SourceFilter) {
    const [where, ...values] = condition(within);
    const sql = `SELECT name, facts, chunks FROM sources WHERE ${where} ORDER BY name`;
    return (await this.#query<SourceRow>(sql, ...values)).map(toSource);
  }

  async put(sources: readonly NewSource[]): Promise<void> {
    const gone = await this.#write(() => {
      const replaced = new Map<number, readonly NewChunk<unknown>[]>();
      for (const source of withoutRepeats(sources)) {
        const [row] = this.#store.query<{ key: number }>(
          'INSERT INTO sources (name, facts) VALUES (?, ?) ON CONFLICT DO UPDATE SET facts = excluded.facts RETURNING key',
          source.name,
          factsOf(source),
        );
        if (row && source.chunks) replaced.set(row.key, source.chunks);
      }
      return replaceChunks(this.#store, replaced);
    });
    if (gone > 0) await this.#store.emptyLog();
  }

  async remove(names: readonly string[]): Promise<void> {
    await this.#write(() => {
      const rows = names.flatMap((name) =>
        this.#store.query<{ key: number }>('SELECT key FROM sources WHERE name = ?', name),
      );
      replaceChunks(this.#store, new Map(rows.map(({ key }) => [key, []])));
      for (const { key } of rows) this.#store.query('DELETE FROM sources WHERE key = ?', key);
    });
    await this.#store.emptyLog();
  }

  rename(moves: readonly { from: string; to: Source<unknown> }[]): Promise<void> {
    return this.#write(() => {
      for (const { from, to } of moves)
        this.#store.query('UPDATE sources SET name = ?, facts = ? WHERE name = ?', to.name, factsOf(to), from);
    });
  }

  chunks(ids: readonly number[]) {
    return this.#select(
      'json_each(?) AS wanted CROSS JOIN chunks ON chunks.id = value CROSS JOIN sources ON sources.key = source ORDER BY wanted.key',
      JSON.stringify(ids),
    );
  }

  chunksOf(within?: SourceFilter) {
    const [where, ...values] = condition(within);
    return this.#select(`sources CROSS JOIN chunks ON source = key WHERE ${where} ORDER BY name, id`, ...values);
  }

  totals(within?: SourceFilter): Promise<Totals> {
    const [where, ...values] = condition(within);
    const waiting = 'SELECT count(*) FROM chunks WHERE source = key AND id IN unembedded';
    const sql = `SELECT total(chunks) AS chunks, total(characters) AS characters,
      total(chunks - iif(EXISTS (SELECT 1 FROM unembedded), (${waiting}), 0)) AS embedded FROM sources WHERE ${where}`;
    return this.#read(() => {
      const all = readTotals(this.#store);
      const [{ chunks, embedded, characters } = all] = within ? this.#store.query<typeof all>(sql, ...values) : [];
      return { chunks, embedded, characters, embedder: (all.embedded > 0 && all.embedder) || undefined };
    });
  }

  matching(terms: readonly string[], ranking: Ranking) {
    return this.#rank(ranking, (allowed) => {
      this.#kept.rankByKeyword ??= keywordRanker(this.#store);
      return this.#kept.rankByKeyword(terms, ranking.limit, allowed);
    });
  }

  nearest(vector: Float32Array, ranking: Ranking & { readonly exact?: boolean }) {
    return this.#rank(ranking, (allowed) => rankByVector(this.#store, this.#sketches, vector, { ...ranking, allowed }));
  }

  unembedded(limit: number) {
    return this.#select(
      'unembedded CROSS JOIN chunks USING (id) CROSS JOIN sources ON key = source ORDER BY unembedded.id LIMIT ?',
      Math.min(limit, Number.MAX_SAFE_INTEGER),
    );
  }

  putVectors(embedder: string, vectors: readonly Embedded[]): Promise<void> {
    return this.#write(() => putVectors(this.#store, embedder, vectors));
  }

  clearVectors(): Promise<void> {
    return this.#write(() => clearVectors(this.#store));
  }

  async setNote(key: string, value: string | undefined): Promise<void> {
    await this.#write(() =>
      value === undefined
        ? this.#store.query('DELETE FROM notes WHERE key = ?', key)
        : this.#store.query('INSERT OR REPLACE INTO notes VALUES (?, ?)', key, value),
    );
  }

  async notes(prefix: string): Promise<Map<string, string>> {
    const sql = "SELECT key, value FROM notes WHERE key BETWEEN ? AND ? || x'FF' ORDER BY key";
    const rows = await this.#query<{ key: string; value: string }>(sql, prefix, prefix);
    return new Map(rows.map(({ key, value }) => [key, value]));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#store[Symbol.asyncDispose]();
  }

  #read<T>(work: () => T): Promise<T> {
    return this.#store.patiently(() => this.#store.transaction(work, 'DEFERRED'));
  }

  /** It does not wait for the disk: a power cut can undo the last changes, but only whole ones. */
  #write<T>(work: () => T): Promise<T> {
    const change = () => {
      addToTotal(this.#store, 'revision', 1);
      return work();
    };
    return this.#store.patiently(() => this.#store.withoutSync(() => this.#store.transaction(change)));
  }

  #query<Row>(sql: string, ...values: (string | number)[]): Promise<Row[]> {
    return this.#read(() => this.#store.query<Row>(sql, ...values));
  }

  async #select(from: string, ...values: (string | number)[]): Promise<Chunk<unknown>[]> {
    const sql = `SELECT chunks.id, name, (SELECT ${BODY} FROM texts WHERE texts.id = chunks.id) AS body FROM ${from}`;
    return (await this.#query<ChunkRow>(sql, ...values)).map(toChunk);
  }

  #rank({ within }: Ranking, rank: (allowed?: Uint8Array) => readonly Hit[]): Promise<Scored[]> {
    return this.#read(() => {
      const { revision } = readTotals(this.#store);
      if (this.#kept.revision !== revision) this.#kept = { revision };
      const hits = rank(within && this.#slotsWithin(within));
      const rows = this.#store.query<{ id: number; rank: number }>(
        'SELECT chunks.id, key AS rank FROM json_each(?) CROSS JOIN chunks ON slot = value',
        JSON.stringify(hits.map(({ slot }) => slot)),
      );
      return bestFirst(rows.map(({ id, rank }) => [id, (hits[rank] as Hit).score]));
    });
  }

  /** 1 at each slot that may be ranked. */
  #slotsWithin(within: SourceFilter): Uint8Array {
    const key = JSON.stringify(within);
    if (this.#kept.filter?.key === key) return this.#kept.filter.allowed;
    const [where, ...values] = condition(within);
    const sql = `SELECT group_concat(slots) AS slots FROM sources WHERE ${where}`;
    const [row] = this.#store.query<{ slots: string | null }>(sql, ...values);
    const slots = JSON.parse(`[${row?.slots ?? ''}]`) as number[];
    const allowed = new Uint8Array(slots.reduce((last, slot) => Math.max(last, slot), -1) + 1);
    for (const slot of slots) allowed[slot] = 1;
    this.#kept.filter = { key, allowed };
    return allowed;
  }
}
