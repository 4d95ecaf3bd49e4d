// BM25 and dot products straight from their definitions, to compare an index with.
import { expect } from 'vitest';

export const chunk = (text, extraTerms = []) => ({
  text,
  context: '',
  where: null,
  terms: [...text.split(' ').filter(Boolean), ...extraTerms],
});

export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function vectorOf(text) {
  const random = seeded([...text].reduce((hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0), 7));
  return Float32Array.of(random() - 0.5, random() - 0.5, random() - 0.5);
}

const matches = (name, within) => within?.some((it) => (it.endsWith('/') ? name.startsWith(it) : name === it)) ?? true;
const sum = (list, of) => list.reduce((total, item, i) => total + of(item, i), 0);

export class NaiveCollection {
  #sources = new Map();
  #clock = 0;

  put(sources) {
    const before = new Map(this.#sources);
    for (const { name, facts, chunks } of sources) {
      const vectors = new Map(
        before
          .get(name)
          ?.chunks.filter(({ vector }) => vector)
          .map(({ text, vector }) => [text, vector]),
      );
      const placed = chunks?.map((it) => ({ ...it, source: name, age: this.#clock++, vector: vectors.get(it.text) }));
      this.#sources.set(name, { name, facts, chunks: placed ?? this.#sources.get(name)?.chunks ?? [] });
    }
  }

  remove(names) {
    for (const name of names) this.#sources.delete(name);
  }

  clearVectors() {
    for (const it of this.chunksOf()) it.vector = undefined;
  }

  /** Embeds the oldest chunks that lack a vector, here and in the real collection. */
  async embedWith(real, limit) {
    const waiting = this.chunksOf()
      .filter(({ vector }) => !vector)
      .sort((a, b) => a.age - b.age)
      .slice(0, limit);
    const given = await real.unembedded(limit);
    expect(given.map(label).join()).toBe(waiting.map(label).join());
    for (const it of waiting) it.vector = vectorOf(it.text);
    await real.putVectors(
      'test/a',
      given.map(({ id, text }) => ({ id, vector: vectorOf(text) })),
    );
  }

  sources(within) {
    return [...this.#sources.keys()]
      .filter((name) => matches(name, within))
      .sort()
      .map((name) => this.#sources.get(name));
  }

  chunksOf(within) {
    return this.sources(within).flatMap(({ chunks }) => chunks);
  }

  bm25(terms) {
    const all = this.chunksOf();
    const average = sum(all, (it) => it.terms.length) / all.length;
    const holders = terms.map((term) => all.filter((it) => it.terms.includes(term)).length);
    return (it) =>
      sum(terms, (term, i) => {
        const count = it.terms.filter((other) => other === term).length;
        const idf = Math.log(1 + (all.length - holders[i] + 0.5) / (holders[i] + 0.5));
        return (idf * count * 2.2) / (count + 1.2 * (0.25 + (0.75 * it.terms.length) / average));
      });
  }
}

const label = ({ source, text }) => `${source}: ${text}`;

export async function expectSame(real, naive, terms, within) {
  const [chunks, expected] = [await real.chunksOf(within), naive.chunksOf(within)];
  expect(chunks.map(label).join()).toBe(expected.map(label).join());
  expect(await real.sources(within)).toEqual(naive.sources(within).map((it) => ({ ...it, chunks: it.chunks.length })));
  const embedded = expected.filter(({ vector }) => vector);
  expect(await real.totals(within)).toEqual({
    chunks: expected.length,
    embedded: embedded.length,
    characters: sum(expected, ({ text }) => text.length),
    embedder: naive.chunksOf().some(({ vector }) => vector) ? 'test/a' : undefined,
  });

  // Equal scores may come in any order, so each hit is held to its own chunk's score and to its rank's.
  const byId = new Map(chunks.map(({ id }, i) => [id, expected[i]]));
  const expectRanking = (hits, candidates, scoreOf) => {
    const rounded = (score) => Number(score.toFixed(5));
    const scores = hits.map(({ score }) => rounded(score));
    expect(scores).toEqual(
      candidates
        .map(scoreOf)
        .sort((a, b) => b - a)
        .slice(0, 25)
        .map(rounded),
    );
    expect(scores).toEqual(hits.map(({ id }) => rounded(scoreOf(byId.get(id)))));
    expect(new Set(hits.map(({ id }) => id)).size).toBe(hits.length);
  };
  const holding = expected.filter((it) => it.terms.some((term) => terms.includes(term)));
  expectRanking(await real.matching(terms, { limit: 25, within }), holding, naive.bm25(terms));
  const query = vectorOf(terms.join());
  const product = ({ vector }) => sum(vector, (value, i) => value * query[i]);
  expectRanking(await real.nearest(query, { limit: 25, within, exact: true }), embedded, product);
}
