// BM25 and dot products straight from their definitions, to compare an index with.
import { deepEqual, equal } from 'node:assert/strict';
import type { Collection, NewSource } from '../pack.ts';

export const EMBEDDER = 'test/a';

export const chunk = (text: string, extraTerms: readonly string[] = []) => ({
  text,
  context: '',
  where: null,
  terms: [...text.split(' ').filter(Boolean), ...extraTerms],
});

export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export async function embedAll(
  collection: Collection,
  embed: (text: string) => Float32Array,
  batch = 500,
): Promise<void> {
  for (;;) {
    const vectors = (await collection.unembedded(batch)).map(({ id, text }) => ({ id, vector: embed(text) }));
    if (vectors.length === 0) return;
    await collection.putVectors(EMBEDDER, vectors);
  }
}

function vectorOf(text: string): Float32Array {
  const random = seeded([...text].reduce((hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0), 7));
  return Float32Array.of(random() - 0.5, random() - 0.5, random() - 0.5);
}

interface Held {
  readonly source: string;
  readonly text: string;
  readonly terms: readonly string[];
  readonly age: number;
  vector: Float32Array | undefined;
}

type Within = readonly string[] | undefined;

const matches = (name: string, within: Within) =>
  within?.some((it) => (it.endsWith('/') ? name.startsWith(it) : name === it)) ?? true;
const sum = <T>(list: Iterable<T>, of: (item: T, index: number) => number) =>
  Array.from(list).reduce((total, item, i) => total + of(item, i), 0);
const labels = (chunks: readonly Pick<Held, 'source' | 'text'>[]) =>
  chunks.map(({ source, text }) => `${source}: ${text}`).join();
const rounded = (score: number) => Number(score.toFixed(5));

export class NaiveCollection {
  readonly #sources = new Map<string, { name: string; facts: unknown; chunks: Held[] }>();
  #clock = 0;

  put(sources: readonly NewSource[]): void {
    const before = new Map(this.#sources);
    for (const { name, facts, chunks } of sources) {
      const embedded = before.get(name)?.chunks.filter(({ vector }) => vector);
      const vectors = new Map(embedded?.map(({ text, vector }) => [text, vector]));
      const placed = chunks?.map((it) => ({ ...it, source: name, age: this.#clock++, vector: vectors.get(it.text) }));
      this.#sources.set(name, { name, facts, chunks: placed ?? this.#sources.get(name)?.chunks ?? [] });
    }
  }

  remove(names: readonly string[]): void {
    for (const name of names) this.#sources.delete(name);
  }

  clearVectors(): void {
    for (const it of this.#chunks()) it.vector = undefined;
  }

  /** Embeds the oldest chunks that lack a vector, here and in the real collection. */
  async embedWith(real: Collection, limit: number): Promise<void> {
    const unembedded = this.#chunks().filter(({ vector }) => !vector);
    const waiting = unembedded.sort((a, b) => a.age - b.age).slice(0, limit);
    const given = await real.unembedded(limit);
    equal(labels(given), labels(waiting));
    for (const it of waiting) it.vector = vectorOf(it.text);
    await real.putVectors(
      EMBEDDER,
      given.map(({ id, text }) => ({ id, vector: vectorOf(text) })),
    );
  }

  async compareWith(real: Collection, terms: readonly string[], within?: Within): Promise<void> {
    const [chunks, expected] = [await real.chunksOf(within), this.#chunks(within)];
    equal(labels(chunks), labels(expected));
    deepEqual(
      await real.sources(within),
      this.#within(within).map((it) => ({ ...it, chunks: it.chunks.length })),
    );
    const embedded = expected.filter(({ vector }) => vector);
    deepEqual(await real.totals(within), {
      chunks: expected.length,
      embedded: embedded.length,
      characters: sum(expected, ({ text }) => text.length),
      embedder: this.#chunks().some(({ vector }) => vector) ? EMBEDDER : undefined,
    });

    // Equal scores may come in any order, so each hit is held to its own chunk's score and to its rank's.
    const byId = new Map(chunks.map(({ id }, i) => [id, expected[i] as Held]));
    const compare = (hits: { id: number; score: number }[], candidates: Held[], scoreOf: (it: Held) => number) => {
      const scores = hits.map(({ score }) => rounded(score));
      deepEqual(
        scores,
        candidates
          .map(scoreOf)
          .sort((a, b) => b - a)
          .slice(0, 25)
          .map(rounded),
      );
      deepEqual(
        scores,
        hits.map(({ id }) => rounded(scoreOf(byId.get(id) as Held))),
      );
      equal(new Set(hits.map(({ id }) => id)).size, hits.length);
    };
    const holding = expected.filter((it) => it.terms.some((term) => terms.includes(term)));
    compare(await real.matching(terms, { limit: 25, within }), holding, this.#bm25(terms));
    const query = vectorOf(terms.join());
    const product = ({ vector = [] as Iterable<number> }) => sum(vector, (value, i) => value * (query[i] ?? 0));
    compare(await real.nearest(query, { limit: 25, within, exact: true }), embedded, product);
  }

  #within(within: Within) {
    const sources = [...this.#sources.values()].filter(({ name }) => matches(name, within));
    return sources.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #chunks(within?: Within): Held[] {
    return this.#within(within).flatMap(({ chunks }) => chunks);
  }

  #bm25(terms: readonly string[]): (it: Held) => number {
    const all = this.#chunks();
    const average = sum(all, (it) => it.terms.length) / all.length;
    const holders = terms.map((term) => [term, all.filter((it) => it.terms.includes(term)).length] as const);
    return (it) =>
      sum(holders, ([term, held]) => {
        const count = it.terms.filter((other) => other === term).length;
        const idf = Math.log(1 + (all.length - held + 0.5) / (held + 0.5));
        return (idf * count * 2.2) / (count + 1.2 * (0.25 + (0.75 * it.terms.length) / average));
      });
  }
}
