import { deepEqual, equal, ok, rejects } from 'node:assert/strict';
import { type Collection, Index, type NewSource } from '../pack.ts';
import { chunk, EMBEDDER, embedAll, NaiveCollection, seeded } from './naive-index.ts';
import { type Case, suite } from './suite.ts';

const vector = (...numbers: number[]) => Float32Array.from(numbers);
const ids = (found: readonly { id: number }[]) => found.map(({ id }) => id);
const texts = (chunks: readonly { text: string }[]) => chunks.map(({ text }) => text);

async function filled(index: Index, ...sources: NewSource[]): Promise<Collection> {
  const collection = await index.open('test');
  await collection.put(sources);
  return collection;
}

const find = async (collection: Collection, terms: string[], within?: string[]) =>
  texts(await collection.chunks(ids(await collection.matching(terms, { limit: 10, within }))));

const source = (name: string, ...texts: string[]) => ({
  name,
  facts: { name },
  chunks: texts.map((text) => chunk(text)),
});

const crowded =
  (dimensions: number, count: number): Case<Index> =>
  async (index) => {
    const random = seeded(dimensions);
    const around = (centre: Float32Array, spread: number) => centre.map((value) => value + spread * (random() - 0.5));
    const common = around(new Float32Array(dimensions), 4);
    const topics = Array.from({ length: 5 }, () => around(common, 0.5));
    const draw = () => around(topics[Math.floor(random() * topics.length)] ?? common, 1);
    const collection = await index.open('test');
    await collection.put([source('s', ...Array.from({ length: count }, (_, i) => `${i}`))]);
    await embedAll(collection, draw, 200);
    let shared = 0;
    for (let i = 0; i < 10; i++) {
      const query = draw();
      const exact = await collection.nearest(query, { limit: 10, exact: true });
      const found = await collection.nearest(query, { limit: 10 });
      shared += found.filter(({ id, score }) => exact.some((hit) => hit.id === id && hit.score === score)).length;
    }
    ok(shared >= 95, `Only ${shared} of the 100 nearest were found.`);
  };

async function changeAtRandom(real: Collection, size: number, random: () => number): Promise<void> {
  const naive = new NaiveCollection();
  const pick = <T>(...items: T[]) => items[Math.floor(random() * items.length)] as T;
  const upTo = <T>(most: number, make: () => T) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
  const name = () => pick('a/1', 'a/2', 'b/1', 'big');
  const word = () => pick(...'pqrstu');
  const chunks = () => (random() < 0.2 ? undefined : upTo(12, () => chunk(upTo(3, word).join(' '), upTo(1, word))));
  const onBoth = (change: (collection: Collection | NaiveCollection) => unknown) =>
    Promise.all([real, naive].map(change));
  const put = (sources: readonly NewSource[]) => onBoth((collection) => collection.put(sources));
  const remove = (names: string[]) => onBoth((collection) => collection.remove(names));

  function anyChange(): Promise<unknown> {
    const roll = random() * 12;
    if (roll < 5) return put(upTo(3, () => ({ name: name(), facts: pick(1, 2, 3), chunks: chunks() })));
    if (roll < 7) return remove(upTo(2, name));
    return roll < 11 ? naive.embedWith(real, pick(3, 20, Infinity)) : onBoth((collection) => collection.clearVectors());
  }

  const big = source('big', ...Array.from({ length: size }, (_, i) => `w${i} ${i % 97 ? 'x' : 'p q'}`));
  const first = [
    () => put([big, source('a/1', 'p', 'q q', 'r p', 's', 'p', 't')]),
    () => naive.embedWith(real, Infinity),
  ];
  for (let step = 0; step < 12; step++) {
    await (first[step] ?? anyChange)();
    await naive.compareWith(real, ['p', 'q', 'q', 'u', 'w7']);
    await naive.compareWith(real, ['p', 'r', 's', 't'], ['a/', 'b/1']);
  }
}

const asNaive =
  (size: number, series: number): Case<Index> =>
  async (index) => {
    const random = seeded(size);
    for (let count = 0; count < series; count++) await changeAtRandom(await index.open(`${count}`), size, random);
  };

/** What every implementation of `Index` must do. */
export const indexSuite = suite(Index, {
  async 'collections are apart whatever their names, and only one with a chunk is had'(index) {
    const names = ['a', 'A', '../a', '', '文/'.repeat(300)];
    for (const name of names) {
      equal(await index.has(name), false);
      const collection = await index.open(name);
      await collection.put([source('empty')]);
      equal(await index.has(name), false);
      await collection.put([source('s', `in ${name}`)]);
      equal(await index.has(name), true);
    }
    for (const name of names) deepEqual(texts(await (await index.open(name)).chunksOf()), [`in ${name}`]);
    await (await index.open('a')).remove(['s', 'never there']);
    deepEqual([await index.has('a'), await index.has('A')], [false, true]);
  },

  async 'an empty collection finds nothing'(index) {
    const collection = await filled(index);
    deepEqual(await collection.totals(), { chunks: 0, embedded: 0, characters: 0, embedder: undefined });
    deepEqual(await collection.matching(['a'], { limit: 5 }), []);
    deepEqual(await collection.nearest(vector(1), { limit: 5 }), []);
  },

  async 'a change is seen by whoever else has the collection open'(index, another) {
    const [writer, reader] = [await filled(index, source('s', 'old')), await (await another()).open('test')];
    deepEqual(await find(reader, ['old', 'new']), ['old']);
    await writer.put([source('s', 'new')]);
    deepEqual(await find(reader, ['old', 'new']), ['new']);
  },

  async 'chunks come back as they were put, and an id is never used again'(index) {
    const odd = { text: 'nul \0 half \ud83d 😀', context: 'A > "B"', where: { page: 2, lines: [1, 3] } };
    const collection = await filled(index, source('b', 'one', 'two'), {
      name: 'a',
      facts: [1],
      chunks: [{ ...odd, terms: [] }],
    });
    const before = await collection.chunksOf();
    const [a = 0, one = 0, two = 0] = ids(before);
    deepEqual([before[0], texts(before.slice(1))], [{ id: a, source: 'a', ...odd }, ['one', 'two']]);
    deepEqual(ids(await collection.chunks([two, 9999, a, one])), [two, a, one]);
    await collection.remove(['a']);
    await collection.put([source('c', 'three'), { name: 'b', facts: 'new' }]);
    deepEqual(await collection.chunks([a]), []);
    deepEqual(await collection.sources(), [
      { name: 'b', facts: 'new', chunks: 2 },
      { name: 'c', facts: { name: 'c' }, chunks: 1 },
    ]);
    deepEqual(ids(await collection.chunksOf(['b'])), [one, two]);
    await collection.rename([{ from: 'b', to: { name: 'd', facts: 'moved' } }]);
    deepEqual(await collection.sources(['b', 'd']), [{ name: 'd', facts: 'moved', chunks: 2 }]);
    deepEqual(ids(await collection.chunksOf(['d'])), [one, two]);
  },

  async 'a term is never read as syntax, split or folded'(index) {
    const terms = 'dec-0054 1.0.21 1.0 a_b a%b a* " \' OR or 部署 é e \\ a\0b a'.split(' ');
    const collection = await filled(index, source('s', ...terms));
    for (const term of terms) deepEqual(await find(collection, [term]), [term]);
    await collection.put([source('s', 'other')]);
    deepEqual(await collection.matching(terms, { limit: 50 }), []);
  },

  async 'a filter is literal text, and a folder only when it ends in a slash'(index) {
    const names = ['A/x', 'a', 'a%/x', 'a/x', 'a/y/z', 'a/😀', 'a0', 'a_/x', 'ab/x'];
    const collection = await filled(index, ...names.map((name) => source(name, `word ${name}`)));
    const within = async (...filter: string[]) => (await collection.sources(filter)).map(({ name }) => name);
    deepEqual(await within('a/'), ['a/x', 'a/y/z', 'a/😀']);
    deepEqual(await within('a', 'a%/', 'a_/', 'a/y'), ['a', 'a%/x', 'a_/x']);
    deepEqual(await within('a/y/', 'a/y/z'), ['a/y/z']);
    deepEqual(await within(), []);
    deepEqual(await find(collection, ['word'], []), []);
    deepEqual(await find(collection, ['word'], ['A/']), ['word A/x']);
  },

  async 'a filter comes before the ranking'(index) {
    const collection = await filled(
      index,
      source('near/a', ...Array(600).fill('word')),
      source('far/a', 'word and much else'),
    );
    await embedAll(collection, (text) => new Float32Array(384).fill(text === 'word' ? 1 : -1));
    const ranking = { limit: 1, within: ['far/'] };
    const far = ids(await collection.chunksOf(['far/']));
    deepEqual(ids(await collection.matching(['word'], ranking)), far);
    deepEqual(ids(await collection.nearest(new Float32Array(384).fill(1), ranking)), far);
  },

  async 'a chunk that is put again keeps its vector, unless its context changed'(index) {
    const collection = await filled(index, source('s', 'same', 'moved', 'edited'));
    await embedAll(collection, (text) => vector(text.length, 0));
    const chunks = [chunk('new'), chunk('same'), { ...chunk('moved'), context: 'Elsewhere' }, chunk('same')];
    await collection.put([{ name: 's', facts: null, chunks }]);
    deepEqual(texts(await collection.unembedded(10)), ['new', 'moved']);
    deepEqual(
      (await collection.nearest(vector(1, 0), { limit: 10 })).map(({ score }) => score),
      [4, 4],
    );
  },

  async 'two embedders are never mixed, and a refused batch changes nothing'(index) {
    const collection = await filled(index, source('s', 'one', 'two'));
    const [one = 0, two = 0] = ids(await collection.chunksOf());
    await collection.putVectors(
      EMBEDDER,
      [one, 9999].map((id) => ({ id, vector: vector(1, 0) })),
    );
    const mismatch = { code: 'embedder_mismatch', message: new RegExp(EMBEDDER) };
    const put = (embedder: string, ...vectors: Float32Array[]) =>
      collection.putVectors(
        embedder,
        vectors.map((vector) => ({ id: two, vector })),
      );
    await rejects(put('test/b', vector(0, 1)), mismatch);
    await rejects(put(EMBEDDER, vector(0, 1), vector(0, 0, 1)), mismatch);
    await rejects(put(EMBEDDER, vector(0, Number.NaN)), { code: 'invalid_input' });
    await rejects(collection.nearest(vector(1, 0, 0), { limit: 1 }), mismatch);
    deepEqual(await collection.totals(), { chunks: 2, embedded: 1, characters: 6, embedder: EMBEDDER });
    await collection.clearVectors();
    deepEqual(texts(await collection.unembedded(10)), ['one', 'two']);
    await put('test/b', vector(0, 0, 1));
    deepEqual(await collection.nearest(vector(0, 0, 2), { limit: 5 }), [{ id: two, score: 2 }]);
  },

  async 'notes are found by a literal prefix'(index) {
    const collection = await filled(index);
    for (const key of ['a%1', 'a%2', 'a%3', 'ab', 'A%']) await collection.setNote(key, 'old');
    await collection.setNote('a%1', 'new');
    await collection.setNote('a%2', undefined);
    deepEqual(Object.fromEntries(await collection.notes('a%')), { 'a%1': 'new', 'a%3': 'old' });
    equal((await collection.notes('')).size, 4);
  },

  'crowded vectors of 100 dimensions are found nearly as an exact search finds them': crowded(100, 6000),
  'crowded vectors of 384 dimensions are found nearly as an exact search finds them': crowded(384, 6000),
  'crowded vectors of 4,096 dimensions are found nearly as an exact search finds them': crowded(4096, 1100),
  'any series of changes ranks as a naive search does': asNaive(3, 20),
  // An index is likely to begin a new part at a power of two.
  'so do changes around 2,048 chunks': asNaive(2044, 3),
  'so do changes around 8,192 chunks': asNaive(8188, 2),
});
