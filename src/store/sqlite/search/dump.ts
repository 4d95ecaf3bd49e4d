// Reads the collections in Heddle's folder whole, for `heddle store copy`.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { asDoubles, asFloats, parseBody, type SourceRow } from '../../search/rows.ts';
import type { Chunk, Source } from '../../search-index.ts';
import type { Database } from '../database.ts';
import { openFile, SqliteCollection } from './collection.ts';
import { indexFolder } from './index.ts';
import { BODY, readTotals } from './schema.ts';

/** A source is never split, so a batch may have more chunks. */
const BATCH = 500;

export interface DumpedChunk extends Omit<Chunk<unknown>, 'id' | 'source'> {
  readonly vector?: Float32Array;
  /** Its terms, which are stored only as hashes. */
  readonly keys: Float64Array;
}

export interface DumpedSource extends Source<unknown> {
  readonly chunks: readonly DumpedChunk[];
}

/** Looking for them creates nothing. */
export function collectionFiles(home: string): string[] {
  const folder = indexFolder(home);
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => /^[0-9a-f]{32}\.db$/.test(file)).map((file) => join(folder, file));
}

/** `name` is null if the file does not record it. `sample` is the name of one of its sources, if it has any. */
export async function summaryOf(path: string) {
  await using store = await openFile(path);
  const { name, chunks } = readTotals(store);
  const sample = store.query<{ name: string }>('SELECT name FROM sources LIMIT 1')[0]?.name;
  return { path, name, chunks, sample, notes: await new SqliteCollection(store).notes('') };
}

function chunksOf(store: Database, source: number): DumpedChunk[] {
  return store
    .query<{ body: string; keys: Uint8Array | null; vector: Uint8Array | null }>(
      `SELECT ${BODY}, keys, vector FROM chunks CROSS JOIN texts USING (id)
       LEFT JOIN terms USING (slot) LEFT JOIN vectors USING (slot) WHERE source = ? ORDER BY id`,
      source,
    )
    .map(({ body, keys, vector }) => ({
      ...parseBody(body),
      vector: vector ? asFloats(vector) : undefined,
      keys: asDoubles(keys ?? new Uint8Array()),
    }));
}

function readBatch(store: Database, after: number, withChunks: boolean) {
  const sources: DumpedSource[] = [];
  let [last, size] = [after, 0];
  for (const { key, name, facts, chunks } of store.query<SourceRow & { key: number }>(
    'SELECT key, name, facts, chunks FROM sources WHERE key > ? AND (chunks > 0) = ? ORDER BY key LIMIT ?',
    ...[after, Number(withChunks), BATCH],
  )) {
    sources.push({ name: `${name}`, facts: JSON.parse(facts), chunks: chunksOf(store, key) });
    [last, size] = [key, size + chunks];
    if (size >= BATCH) break;
  }
  return { sources, last, embedder: readTotals(store).embedder ?? undefined };
}

/** Every source, a few hundred chunks at a time, with the embedder of their vectors. Those with no chunks come last. */
export async function* batchesOf(path: string) {
  await using store = await openFile(path);
  for (const withChunks of [true, false]) {
    const after = (key: number) =>
      store.patiently(() => store.transaction(() => readBatch(store, key, withChunks), 'DEFERRED'));
    for (let batch = await after(0); batch.sources.length > 0; batch = await after(batch.last)) yield batch;
  }
}
