import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { indexSuite } from 'heddle/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MIGRATIONS } from '../../src/store/sqlite/search/schema.ts';
import { chunk, embedAll, seeded } from '../../src/testing/naive-index.ts';
import { openIndex } from '../support/open-index.js';
import { expectWhole } from '../support/whole-index.js';
import { put, root, start, tempFolder } from '../support/world.js';

async function indexAt(home) {
  const { index, close } = await openIndex(home);
  onTestFinished(close);
  return index;
}

const filesOf = (home) =>
  readdirSync(join(home, 'indexes'))
    .sort()
    .map((name) => join(home, 'indexes', name));
const writer = (home, name, rounds) =>
  start(process.execPath, [join(root, 'test/support/index-writer.js'), home, name, `${rounds}`], { env: {} });

describe('the contract', () => indexSuite(test, () => ({})));

test('asking for a collection makes no file, and opening one makes private files', async () => {
  const home = tempFolder();
  const index = await indexAt(home);
  expect([await index.has('a'), readdirSync(home).includes('indexes')]).toEqual([false, false]);
  await index.open('a');
  expect([join(home, 'indexes'), ...filesOf(home)].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0, 0]);
});

test('a damaged collection is an error only for whoever opens it', async () => {
  const home = tempFolder();
  await writer(home, 'a', 1).done;
  const [path] = filesOf(home);
  put(path, 'nonsense '.repeat(99));
  const index = await indexAt(home);
  expect(await index.has('shared')).toBe(true);
  await expect(index.open('shared')).rejects.toThrow(`Cannot use ${path}: file is not a database`);
});

test('endless replacing leaves no old word in the files, and does not make them grow', async () => {
  const home = tempFolder();
  const collection = await (await indexAt(home)).open('a');
  const random = seeded(1);
  const below = (limit) => Math.floor(random() * limit);
  const live = new Map();
  const sizes = [];
  for (let round = 0; round < 120; round++) {
    const sources = Array.from({ length: 10 }, (_, i) => {
      const [name, mark] = [`${below(150)}`, `mark-${round}-${i}.`];
      live.set(name, mark);
      const chunks = Array.from({ length: 1 + below(6) }, (_, n) =>
        chunk(`${mark} ${mark}${n} ${'x'.repeat(below(1500))}`),
      );
      return { name, facts: null, chunks };
    });
    await collection.put(sources);
    await embedAll(collection, () => new Float32Array(64).map(random));
    const name = `${below(150)}`;
    live.delete(name);
    await collection.remove([name]);
    if (round % 5 > 0) continue;
    const bytes = filesOf(home)
      .map((path) => readFileSync(path, 'latin1'))
      .join('');
    const marks = new Set(live.values());
    const found = [...new Set(bytes.match(/mark-\d+-\d+\./g))];
    expect([found.length > 0, found.filter((mark) => !marks.has(mark))]).toEqual([true, []]);
    sizes.push(bytes.length);
  }
  expect(Math.max(...sizes.slice(16))).toBeLessThan(1.2 * Math.max(...sizes.slice(0, 12)));
  await collection.remove([...live.keys()]);
  expect(statSync(filesOf(home)[0]).size).toBeLessThan(200_000);
});

test('a kill at any moment leaves each change whole or undone, and loses none that had returned', async () => {
  const home = tempFolder();
  const random = seeded(2);
  for (let kill = 0; kill < 6; kill++) {
    const { child, done } = writer(home, 'a', 1e6);
    await once(child.stdout, 'data');
    await sleep(random() * 40);
    child.kill('SIGKILL');
    const printed = (await done).events.at(-1);
    const { index, close } = await openIndex(home);
    expect([printed, printed + 1]).toContain(await expectWhole(await index.open('shared'), 'a').finally(close));
  }
});

test('a search beside two writers sees one state at a time, and then their last', async () => {
  const home = tempFolder();
  await writer(home, 'a', 1).done;
  const collection = await (await indexAt(home)).open('shared');
  let ended;
  Promise.all([writer(home, 'a', 30).done, writer(home, 'b', 30).done]).then((results) => {
    ended = results;
  });
  for (; !ended; await sleep(2)) {
    expect(await collection.matching(['a'], { limit: 999, within: ['a/'] })).toHaveLength(100);
    const near = await collection.nearest(Float32Array.of(1, 0), { limit: 999 });
    expect(near.filter(({ id, score }) => id !== score)).toEqual([]);
  }
  expect(ended).toMatchObject([
    { code: 0, stderr: '' },
    { code: 0, stderr: '' },
  ]);
  expect([await expectWhole(collection, 'a'), await expectWhole(collection, 'b')]).toEqual([31, 30]);
});

// Each file is a dump of a collection of that format, and is never edited. A new format adds its own.
test.each(MIGRATIONS.map((_, index) => index + 1))(
  'an index of format %i opens whole, and can be changed',
  async (version) => {
    const home = tempFolder();
    const path = join(home, 'indexes/a95ef493483c64bf6f501d27d0eb3e76.db');
    put(path, '');
    const db = new DatabaseSync(path);
    db.exec(readFileSync(join(root, `test/stores/index-${version}.sql`), 'utf8'));
    db.close();
    const collection = await (await indexAt(home)).open('stored');
    expect(await collection.sources()).toEqual([
      { name: 'a.md', facts: { size: 1 }, chunks: 2 },
      { name: 'b/c.md', facts: { size: 2 }, chunks: 1 },
    ]);
    expect(await collection.totals()).toEqual({ chunks: 3, embedded: 2, characters: 26, embedder: 'test/a' });
    expect(await collection.unembedded(9)).toEqual([
      { id: 3, source: 'b/c.md', text: 'blue 部署', context: 'Sea', where: { line: 1 } },
    ]);
    expect(await collection.matching(['fox', '部署'], { limit: 9, within: ['b/'] })).toMatchObject([{ id: 3 }]);
    expect(await collection.nearest(Float32Array.of(1, 2), { limit: 9 })).toEqual([
      { id: 2, score: 2 },
      { id: 1, score: 1 },
    ]);
    expect([...(await collection.notes(''))]).toEqual([['root', 'docs']]);
    await collection.put([{ name: 'a.md', facts: null, chunks: [chunk('red fox')] }]);
    expect(await collection.matching(['red', 'hens'], { limit: 9 })).toMatchObject([{ id: 5 }]);
    expect(await collection.nearest(Float32Array.of(1, 2), { limit: 9 })).toEqual([{ id: 5, score: 1 }]);
  },
);
