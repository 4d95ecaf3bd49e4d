import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { LocalStore, StoredChunk, StoredCollection, StoredSource } from '../../copy/types.ts';
import { keyOf } from '../../term-keys.ts';
import { type Store, storePath } from '../store.ts';
import { asDoubles, asFloats } from './blobs.ts';
import { openFile, SqliteCollection } from './collection.ts';
import { fileOf, indexFolder } from './index.ts';
import { BODY, parseBody } from './texts.ts';
import { readTotals } from './totals.ts';

/** A source is never split, so a batch may have more chunks. */
const BATCH = 500;

function termsAmong(keys: Uint8Array | null, candidates: readonly string[]): string[] | undefined {
  const known = new Map([...new Set(candidates)].map((term) => [keyOf(term), term]));
  const terms = Array.from(keys ? asDoubles(keys) : [], (key) => known.get(key));
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function chunksOf(store: Store, source: number): StoredChunk[] {
  return store
    .query<{ body: string; keys: Uint8Array | null; vector: Uint8Array | null }>(
      `SELECT ${BODY}, keys, vector FROM chunks CROSS JOIN texts USING (id)
       LEFT JOIN terms USING (slot) LEFT JOIN vectors USING (slot) WHERE source = ? ORDER BY id`,
      source,
    )
    .map(({ body, keys, vector }) => ({
      ...parseBody(body),
      vector: vector ? asFloats(vector) : undefined,
      termsAmong: (candidates) => termsAmong(keys, candidates),
    }));
}

function readBatch(store: Store, after: number, withChunks: boolean) {
  const sources: StoredSource[] = [];
  let [last, size] = [after, 0];
  for (const { key, name, facts, chunks } of store.query<{ key: number; name: string; facts: string; chunks: number }>(
    'SELECT key, name, facts, chunks FROM sources WHERE key > ? AND (chunks > 0) = ? ORDER BY key LIMIT ?',
    ...[after, Number(withChunks), BATCH],
  )) {
    sources.push({ name, facts: JSON.parse(facts), chunks: chunksOf(store, key) });
    [last, size] = [key, size + chunks];
    if (size >= BATCH) break;
  }
  return { sources, last, embedder: readTotals(store).embedder ?? undefined };
}

async function openStored(path: string): Promise<StoredCollection> {
  const store = await openFile(path);
  const collection = new SqliteCollection(store);
  try {
    return {
      name: readTotals(store).name ?? undefined,
      sample: store.query<{ name: string }>('SELECT name FROM sources LIMIT 1')[0]?.name,
      isNamed: (name) => fileOf(name) === basename(path),
      totals: () => collection.totals(),
      notes: (prefix) => collection.notes(prefix),
      async *batches() {
        for (const withChunks of [true, false]) {
          const after = (key: number) =>
            store.patiently(() => store.transaction(() => readBatch(store, key, withChunks), 'DEFERRED'));
          for (let batch = await after(0); batch.sources.length > 0; batch = await after(batch.last)) yield batch;
        }
      },
      [Symbol.asyncDispose]: () => store[Symbol.asyncDispose](),
    };
  } catch (error) {
    await store[Symbol.asyncDispose]();
    throw error;
  }
}

export function localStore(home: string): LocalStore {
  const folder = indexFolder(home);
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => /^[0-9a-f]{32}\.db$/.test(file)) : [];
  return {
    hasJournal: existsSync(storePath(home)),
    collections: files.map((file) => join(folder, file)).map((path) => ({ path, open: () => openStored(path) })),
  };
}
