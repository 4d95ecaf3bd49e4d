// What every implementation of `Index` must do. `openIndex` gives an empty one, which lasts until the test ends.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunk, expectSame, NaiveCollection, seeded } from './naive-index.js';

const source = (name, ...texts) => ({ name, facts: { name }, chunks: texts.map((text) => chunk(text)) });
const vector = (...numbers) => Float32Array.from(numbers);
const ids = (found) => found.map(({ id }) => id);
const texts = (chunks) => chunks.map(({ text }) => text);

export async function embedAll(collection, embed, batch = 500) {
  for (;;) {
    const vectors = (await collection.unembedded(batch)).map(({ id, text }) => ({ id, vector: embed(text) }));
    if (vectors.length === 0) return;
    await collection.putVectors('test/a', vectors);
  }
}

export function indexContract(openIndex) {
  async function filled(...sources) {
    const collection = await (await openIndex()).open('test');
    await collection.put(sources);
    return collection;
  }
  const find = async (collection, terms, ranking) =>
    texts(await collection.chunks(ids(await collection.matching(terms, { limit: 10, ...ranking }))));

  test('collections are apart whatever their names, and only one with a chunk is had', async () => {
    const index = await openIndex();
    const names = ['a', 'A', '../a', '', '文/'.repeat(300)];
    for (const name of names) {
      expect(await index.has(name)).toBe(false);
      const collection = await index.open(name);
      await collection.put([source('empty')]);
      expect(await index.has(name)).toBe(false);
      await collection.put([source('s', `in ${name}`)]);
      expect(await index.has(name)).toBe(true);
    }
    for (const name of names) expect(texts(await (await index.open(name)).chunksOf())).toEqual([`in ${name}`]);
    await (await index.open('a')).remove(['s', 'never there']);
    expect([await index.has('a'), await index.has('A')]).toEqual([false, true]);
  });

  test('an empty collection finds nothing', async () => {
    const collection = await filled();
    expect(await collection.totals()).toEqual({ chunks: 0, embedded: 0, characters: 0, embedder: undefined });
    expect(await collection.matching(['a'], { limit: 5 })).toEqual([]);
    expect(await collection.nearest(vector(1), { limit: 5 })).toEqual([]);
  });

  test('chunks come back as they were put, and an id is never used again', async () => {
    const odd = { text: 'nul \0 half \ud83d 😀', context: 'A > "B"', where: { page: 2, lines: [1, 3] } };
    const collection = await filled(source('b', 'one', 'two'), {
      name: 'a',
      facts: [1],
      chunks: [{ ...odd, terms: [] }],
    });
    const before = await collection.chunksOf();
    expect(before).toMatchObject([{ source: 'a', ...odd }, { text: 'one' }, { source: 'b', text: 'two' }]);
    const [a, one, two] = ids(before);
    expect(ids(await collection.chunks([two, 9999, a, one]))).toEqual([two, a, one]);
    await collection.remove(['a']);
    await collection.put([source('c', 'three'), { name: 'b', facts: 'new' }]);
    expect(await collection.chunks([a])).toEqual([]);
    expect(await collection.sources()).toEqual([
      { name: 'b', facts: 'new', chunks: 2 },
      { name: 'c', facts: { name: 'c' }, chunks: 1 },
    ]);
    expect(ids(await collection.chunksOf(['b']))).toEqual([one, two]);
    await collection.rename([{ from: 'b', to: { name: 'd', facts: 'moved' } }]);
    expect(await collection.sources(['b', 'd'])).toEqual([{ name: 'd', facts: 'moved', chunks: 2 }]);
    expect(ids(await collection.chunksOf(['d']))).toEqual([one, two]);
  });

  test('a term is never read as syntax, split or folded', async () => {
    const terms = [
      'dec-0054',
      '1.0.21',
      '1.0',
      'a_b',
      'a%b',
      'a*',
      '"',
      "'",
      'OR',
      'or',
      '部署',
      'é',
      'e',
      '\\',
      'a\0b',
      'a',
    ];
    const collection = await filled(source('s', ...terms));
    for (const term of terms) expect(await find(collection, [term])).toEqual([term]);
    await collection.put([source('s', 'other')]);
    expect(await collection.matching(terms, { limit: 50 })).toEqual([]);
  });

  test('a filter is literal text, and a folder only when it ends in a slash', async () => {
    const names = ['A/x', 'a', 'a%/x', 'a/x', 'a/y/z', 'a/😀', 'a0', 'a_/x', 'ab/x'];
    const collection = await filled(...names.map((name) => source(name, `word ${name}`)));
    const within = async (...filter) => (await collection.sources(filter)).map(({ name }) => name);
    expect(await within('a/')).toEqual(['a/x', 'a/y/z', 'a/😀']);
    expect(await within('a', 'a%/', 'a_/', 'a/y')).toEqual(['a', 'a%/x', 'a_/x']);
    expect(await within('a/y/', 'a/y/z')).toEqual(['a/y/z']);
    expect(await within()).toEqual([]);
    expect(await find(collection, ['word'], { within: [] })).toEqual([]);
    expect(await find(collection, ['word'], { within: ['A/'] })).toEqual(['word A/x']);
  });

  test('a filter comes before the ranking', async () => {
    const collection = await filled(
      source('near/a', ...Array(600).fill('word')),
      source('far/a', 'word and much else'),
    );
    await embedAll(collection, (text) => new Float32Array(384).fill(text === 'word' ? 1 : -1));
    const ranking = { limit: 1, within: ['far/'] };
    const far = ids(await collection.chunksOf(['far/']));
    expect(ids(await collection.matching(['word'], ranking))).toEqual(far);
    expect(ids(await collection.nearest(new Float32Array(384).fill(1), ranking))).toEqual(far);
  });

  test('a chunk that is put again keeps its vector, unless its context changed', async () => {
    const collection = await filled(source('s', 'same', 'moved', 'edited'));
    await embedAll(collection, (text) => vector(text.length, 0));
    const chunks = [chunk('new'), chunk('same'), { ...chunk('moved'), context: 'Elsewhere' }, chunk('same')];
    await collection.put([{ name: 's', facts: null, chunks }]);
    expect(texts(await collection.unembedded(10))).toEqual(['new', 'moved']);
    expect(await collection.nearest(vector(1, 0), { limit: 10 })).toMatchObject([{ score: 4 }, { score: 4 }]);
  });

  test('two embedders are never mixed, and a refused batch changes nothing', async () => {
    const collection = await filled(source('s', 'one', 'two'));
    const [one, two] = ids(await collection.chunksOf());
    await collection.putVectors('test/a', [
      { id: one, vector: vector(1, 0) },
      { id: 9999, vector: vector(1, 0) },
    ]);
    const mismatch = { code: 'embedder_mismatch', message: expect.stringContaining('test/a') };
    const put = (embedder, ...vectors) =>
      collection.putVectors(
        embedder,
        vectors.map((vector) => ({ id: two, vector })),
      );
    await expect(put('test/b', vector(0, 1))).rejects.toMatchObject(mismatch);
    await expect(put('test/a', vector(0, 1), vector(0, 0, 1))).rejects.toMatchObject(mismatch);
    await expect(put('test/a', vector(0, Number.NaN))).rejects.toMatchObject({ code: 'invalid_input' });
    await expect(collection.nearest(vector(1, 0, 0), { limit: 1 })).rejects.toMatchObject(mismatch);
    expect(await collection.totals()).toEqual({ chunks: 2, embedded: 1, characters: 6, embedder: 'test/a' });
    await collection.clearVectors();
    expect(texts(await collection.unembedded(10))).toEqual(['one', 'two']);
    await put('test/b', vector(0, 0, 1));
    expect(await collection.nearest(vector(0, 0, 2), { limit: 5 })).toEqual([{ id: two, score: 2 }]);
  });

  test('notes are found by a literal prefix', async () => {
    const collection = await filled();
    for (const key of ['a%1', 'a%2', 'a%3', 'ab', 'A%']) await collection.setNote(key, 'old');
    await collection.setNote('a%1', 'new');
    await collection.setNote('a%2', undefined);
    expect(Object.fromEntries(await collection.notes('a%'))).toEqual({ 'a%1': 'new', 'a%3': 'old' });
    expect((await collection.notes('')).size).toBe(4);
  });

  test.each([
    [100, 6000],
    [384, 6000],
    [4096, 1100],
  ])(
    'vectors of %i dimensions that crowd in one direction are found nearly as an exact search finds them',
    async (dimensions, count) => {
      const random = seeded(dimensions);
      const around = (centre, spread) => centre.map((value) => value + spread * (random() - 0.5));
      const common = around(new Float32Array(dimensions), 4);
      const topics = Array.from({ length: 5 }, () => around(common, 0.5));
      const draw = () => around(topics[Math.floor(random() * topics.length)], 1);
      const collection = await filled(source('s', ...Array.from({ length: count }, (_, i) => `${i}`)));
      await embedAll(collection, draw, 200);
      let shared = 0;
      for (let i = 0; i < 10; i++) {
        const query = draw();
        const exact = await collection.nearest(query, { limit: 10, exact: true });
        const found = await collection.nearest(query, { limit: 10 });
        shared += found.filter(({ id, score }) => exact.some((hit) => hit.id === id && hit.score === score)).length;
      }
      expect(shared).toBeGreaterThanOrEqual(95);
    },
  );

  test('any series of changes ranks as a naive search does', async () => {
    const index = await openIndex();
    const name = fc.constantFrom('a/1', 'a/2', 'b/1', 'big');
    const word = fc.constantFrom(...'pqrstu');
    const text = fc.array(word, { maxLength: 3 }).map((words) => words.join(' '));
    const newChunk = fc.tuple(text, fc.array(word, { maxLength: 1 })).map(([text, extra]) => chunk(text, extra));
    const chunks = fc.option(fc.array(newChunk, { maxLength: 12, size: 'max' }), { nil: undefined });
    const change = fc.oneof(
      {
        weight: 5,
        arbitrary: fc.tuple(
          fc.constant('put'),
          fc.array(fc.record({ name, facts: fc.nat(), chunks }), { maxLength: 3 }),
        ),
      },
      { weight: 2, arbitrary: fc.tuple(fc.constant('remove'), fc.array(name, { maxLength: 2 })) },
      { weight: 4, arbitrary: fc.tuple(fc.constant('embed'), fc.constantFrom(3, 20, Infinity)) },
      { weight: 1, arbitrary: fc.constant(['clearVectors']) },
    );
    let runs = 0;
    // The big source ends just short of a power of two, where an index is likely to begin a new part.
    const holds = (size) =>
      fc.asyncProperty(fc.array(change, { minLength: 8, maxLength: 12 }), async (changes) => {
        const [real, naive] = [await index.open(`run ${runs++}`), new NaiveCollection()];
        const big = source('big', ...Array.from({ length: size }, (_, i) => `w${i} ${i % 97 ? 'x' : 'p q'}`));
        for (const [method, argument] of [
          ['put', [big, source('a/1', 'p', 'q q', 'r p', 's', 'p', 't')]],
          ['embed', Infinity],
          ...changes,
        ]) {
          if (method === 'embed') await naive.embedWith(real, argument);
          else for (const collection of [real, naive]) await collection[method](argument);
          await expectSame(real, naive, ['p', 'q', 'q', 'u', 'w7']);
          await expectSame(real, naive, ['p', 'r', 's', 't'], ['a/', 'b/1']);
        }
      });
    for (const [size, numRuns] of [
      [3, 20],
      [2044, 3],
      [8188, 2],
    ])
      await fc.assert(holds(size), { seed: size, numRuns });
  });
}
