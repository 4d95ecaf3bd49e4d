import type { Chunk, Collection, NewChunk, Ranking, Scored, Source, SourceFilter, Totals } from '../../search-index.ts';
import type { Hit } from '../../top-k.ts';
import type { Embedded } from '../../vectors.ts';
import { BLOCK_MS, Store } from '../store.ts';
import { Bm25 } from './bm25.ts';
import { condition, type SlotFilter, slotsWithin } from './filter.ts';
import { rankByVector } from './nearest.ts';
import { replaceChunks } from './replace.ts';
import { LAYOUT, MIGRATIONS } from './schema.ts';
import { SketchCache } from './sketches.ts';
import { BODY, parseBody } from './texts.ts';
import { addToTotal, readTotals, totalsWithin } from './totals.ts';
import { clearVectors, putVectors } from './vectors.ts';

type Chunks = readonly NewChunk<unknown>[];

/** What is worked out once for a revision. */
interface Kept {
  readonly revision?: number;
  bm25?: Bm25;
  /** The last one, because both rankings of a hybrid search ask for the same. */
  filter?: { readonly key: string; readonly allowed: SlotFilter };
}

export const openFile = (path: string): Promise<Store> => Store.open(path, MIGRATIONS, BLOCK_MS, LAYOUT);

export class SqliteCollection implements Collection<unknown, unknown>, AsyncDisposable {
  readonly #store: Store;
  readonly #sketches = new SketchCache();
  #kept: Kept = {};

  constructor(store: Store) {
    this.#store = store;
  }

  static async open(path: string, name: string): Promise<SqliteCollection> {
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

  async sources(within?: SourceFilter) {
    const [where, ...values] = condition(within);
    const rows = await this.#read(() =>
      this.#store.query<{ name: string; facts: string; chunks: number }>(
        `SELECT name, facts, chunks FROM sources WHERE ${where} ORDER BY name`,
        ...values,
      ),
    );
    return rows.map(({ name, facts, chunks }) => ({ name, facts: JSON.parse(facts) as unknown, chunks }));
  }

  async put(sources: readonly (Source<unknown> & { readonly chunks?: Chunks })[]): Promise<void> {
    const gone = await this.#write(() => {
      const replaced = new Map<number, Chunks>();
      for (const { name, facts, chunks } of sources) {
        const [row] = this.#store.query<{ key: number }>(
          'INSERT INTO sources (name, facts) VALUES (?, ?) ON CONFLICT DO UPDATE SET facts = excluded.facts RETURNING key',
          name,
          JSON.stringify(facts ?? null),
        );
        if (!row || !chunks) continue;
        // A name that is given twice takes its later turn.
        replaced.delete(row.key);
        replaced.set(row.key, chunks);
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
        this.#store.query(
          'UPDATE sources SET name = ?, facts = ? WHERE name = ?',
          to.name,
          JSON.stringify(to.facts ?? null),
          from,
        );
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
    return this.#read(() => {
      const all = readTotals(this.#store);
      const { chunks, embedded, characters } = within ? totalsWithin(this.#store, within) : all;
      return { chunks, embedded, characters, embedder: (all.embedded > 0 && all.embedder) || undefined };
    });
  }

  matching(terms: readonly string[], ranking: Ranking) {
    return this.#rank(ranking, (allowed) => {
      this.#kept.bm25 ??= new Bm25(this.#store);
      return this.#kept.bm25.rank(terms, ranking.limit, allowed);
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
    const rows = await this.#read(() =>
      this.#store.query<{ key: string; value: string }>(
        "SELECT key, value FROM notes WHERE key BETWEEN ? AND ? || x'FF' ORDER BY key",
        prefix,
        prefix,
      ),
    );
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

  async #select(from: string, ...values: (string | number)[]): Promise<Chunk<unknown>[]> {
    const rows = await this.#read(() =>
      this.#store.query<{ id: number; name: string; body: string }>(
        `SELECT chunks.id, name, (SELECT ${BODY} FROM texts WHERE texts.id = chunks.id) AS body FROM ${from}`,
        ...values,
      ),
    );
    return rows.map(({ id, name, body }) => ({ id, source: name, ...parseBody(body) }));
  }

  #rank({ within }: Ranking, rank: (allowed?: SlotFilter) => readonly Hit[]): Promise<Scored[]> {
    return this.#read(() => {
      const { revision } = readTotals(this.#store);
      if (this.#kept.revision !== revision) this.#kept = { revision };
      const hits = rank(within && this.#slotsWithin(within));
      return this.#store
        .query<{ id: number; rank: number }>(
          'SELECT chunks.id, key AS rank FROM json_each(?) CROSS JOIN chunks ON slot = value',
          JSON.stringify(hits.map(({ slot }) => slot)),
        )
        .map(({ id, rank }) => ({ id, score: (hits[rank] as Hit).score }))
        .sort((a, b) => b.score - a.score || a.id - b.id);
    });
  }

  #slotsWithin(within: SourceFilter): SlotFilter {
    const key = JSON.stringify(within);
    if (this.#kept.filter?.key !== key) this.#kept.filter = { key, allowed: slotsWithin(this.#store, within) };
    return this.#kept.filter.allowed;
  }
}
