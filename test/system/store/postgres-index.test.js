import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { indexSuite } from 'heddle/testing';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { chunk, embedAll, seeded } from '../../../src/testing/naive-index.ts';
import { usePostgres } from '../../support/database.js';
import { openIndex } from '../../support/open-index.js';
import { sql } from '../../support/postgres.js';
import { shelf } from '../../support/shelf.js';
import { expectWhole } from '../../support/whole-index.js';
import { root, start, tempFolder } from '../../support/world.js';

const { database, server } = usePostgres();
const { signal } = new AbortController();
const PATIENTLY = { timeout: 30_000 };

async function machine(url) {
  const opened = await openIndex(tempFolder(), url);
  onTestFinished(opened.close);
  return opened;
}

const collectionAt = async (url, name = 'shared') => (await machine(url)).index.open(name);
const source = (name, ...texts) => ({ name, facts: null, chunks: texts.map((text) => chunk(text)) });
const numbered = (name, count) => source(name, ...Array.from({ length: count }, (_, i) => `${name} ${i}`));
const ids = (found) => found.map(({ id }) => id);
const writer = (url, name, rounds) =>
  start(process.execPath, [join(root, 'test/support/index-writer.js'), tempFolder(), name, `${rounds}`, url], {
    env: {},
  });

/** Stands before the database, and keeps what is sent. A connection stalls in the middle of a message with `stallAt`. */
async function tap(url, stallAt) {
  const tapped = new URL(url);
  const { port } = tapped;
  const seen = { sent: [], isStalled: false };
  const sockets = [];
  const listener = createServer((near) => {
    const far = connect(port, '127.0.0.1').on('error', () => {});
    sockets.push(near, far);
    far.pipe(near.on('error', () => {}));
    near.on('data', (data) => {
      seen.sent.push(`${data}`);
      if (!stallAt || seen.isStalled || !data.includes(stallAt)) return far.write(data);
      seen.isStalled = true;
      far.unpipe(near).write(data.subarray(0, -20));
      near.pause();
    });
    near.on('end', () => far.end());
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void listener.close());
  tapped.port = listener.address().port;
  return Object.assign(seen, { url: tapped.href, cut });
}

describe('the contract', () =>
  indexSuite(test, async () => ({ config: { store: { database_url: await database() } } })));

test('asking for a collection is one query, and makes nothing', async () => {
  const url = await database();
  const wire = await tap(url);
  const { index } = await machine(wire.url);
  wire.sent.length = 0;
  expect(await index.has('a')).toBe(false);
  expect(wire.sent.join('').match(/heddle\./g)).toHaveLength(1);
  expect(await sql(url, 'TABLE heddle.collections')).toEqual([]);
});

test('keywords score exactly as they do on SQLite, also after changes', async () => {
  const random = seeded(3);
  const words = () => Array.from({ length: 1 + random() * 30 }, () => `w${Math.floor(random() ** 3 * 99)}`).join(' ');
  const sources = Array.from({ length: 60 }, (_, i) => source(`${i % 40}`, ...Array.from({ length: 40 }, words)));
  const rankings = [];
  for (const collection of [await collectionAt(await database()), await collectionAt(undefined)]) {
    await collection.put(sources.slice(0, 40));
    await collection.put(sources.slice(40));
    await collection.remove(['3', '25']);
    rankings.push(await collection.matching(['w0', 'w7', 'w7', 'w50'], { limit: Infinity }));
  }
  expect(rankings[0].length).toBeGreaterThan(1000);
  expect(rankings[0]).toEqual(rankings[1]);
});

test('names, texts and notes may be long, and are never read as SQL', async () => {
  const url = await database();
  const random = seeded(4);
  const odd = `'); -- \\' \\ $1 $& \0 "${Array.from({ length: 9000 }, () => Math.floor(random() * 36).toString(36)).join('')}`;
  const collection = await collectionAt(url, odd);
  await collection.put([source(`${odd}/a/1`, odd), source(`${odd}/b`, 'other')]);
  await collection.rename([{ from: `${odd}/b`, to: { name: `${odd}/c`, facts: odd } }]);
  await collection.setNote(odd, `${odd}\ud83d`);
  expect(await collection.chunksOf([`${odd}/a/`])).toMatchObject([{ source: `${odd}/a/1`, text: odd }]);
  expect(await collection.sources([`${odd}/c`])).toEqual([{ name: `${odd}/c`, facts: odd, chunks: 1 }]);
  expect([...(await collection.notes(odd))]).toEqual([[odd, `${odd}\ud83d`]]);
});

test('what is replaced or removed leaves no row behind', async () => {
  const url = await database();
  const collection = await collectionAt(url);
  await collection.put([numbered('a', 1100), source('b', 'same', 'gone')]);
  await embedAll(collection, () => Float32Array.of(1));
  await collection.put([source('b', 'same', 'same')]);
  for (const [i, { id }] of (await collection.chunksOf(['b'])).entries()) {
    await collection.putVectors('test/a', [{ id, vector: Float32Array.of(2) }]);
    expect(await collection.nearest(Float32Array.of(1), { limit: 9, within: ['b'] })).toMatchObject([
      { score: 2 },
      { score: 1 + i },
    ]);
  }
  await collection.remove(['a', 'b']);
  for (const table of ['sources', 'chunks', 'postings', 'vectors_1_1'])
    expect(await sql(url, `TABLE heddle.${table}`), table).toEqual([]);
});

describe('vectors', () => {
  test('a large collection is searched through HNSW, and a filtered search of it is complete', async () => {
    const url = await database();
    const wire = await tap(url);
    const collection = await collectionAt(wire.url);
    const random = seeded(5);
    // Points all over a sphere. HNSW is random, and can miss a cluster that is far from all others.
    const draw = (low, high) => {
      const [x, angle] = [low + (high - low) * random(), 2 * Math.PI * random()];
      return Float32Array.of(x, ...[Math.sin(angle), Math.cos(angle)].map((it) => it * Math.sqrt(1 - x * x)));
    };
    await collection.put([numbered('near', 700), numbered('far', 5000), numbered('few', 3)]);
    await embedAll(collection, (text) => (text.startsWith('near') ? draw(0.75, 1) : draw(-1, 0.75)), 6000);

    async function search(ranking) {
      wire.sent.length = 0;
      const query = draw(0.99, 1);
      const found = await collection.nearest(query, { limit: 10, ...ranking });
      const statement = /SET TRANSACTION[^\0]*vector_send[^\0]*/.exec(wire.sent.join(''))[0];
      const client = new pg.Client(url);
      await client.connect();
      const results = await client
        .query(statement.replace(/;\s*SELECT/, '; EXPLAIN SELECT'))
        .finally(() => client.end());
      const exact = await collection.nearest(query, { limit: 10, ...ranking, exact: true });
      expect(found.filter(({ id }) => ids(exact).includes(id)).length).toBeGreaterThanOrEqual(0.8 * exact.length);
      return [found.length, /Index Scan using vectors_1_1_embedding_idx/.test(JSON.stringify(results.at(-1).rows))];
    }
    expect(await search({})).toEqual([10, true]);
    expect(await search({ within: ['far'] })).toEqual([10, true]);
    expect(await search({ within: ['few'] })).toEqual([3, false]);
    expect(await search({ exact: true })).toEqual([10, false]);
    expect(await search({ limit: Infinity })).toEqual([5703, false]);
  });

  test('pgvector may be in a schema that is off the search path', async () => {
    const url = await database();
    await sql(url, 'CREATE SCHEMA "Add ons"; CREATE EXTENSION vector SCHEMA "Add ons"');
    const collection = await collectionAt(url);
    await collection.put([numbered('a', 5000)]);
    await embedAll(collection, (text) => Float32Array.of(Math.sin(text.slice(2)), Math.cos(text.slice(2))), 5000);
    for (const exact of [true, false])
      expect(await collection.nearest(Float32Array.of(0, 1), { limit: 1, exact })).toMatchObject([
        { score: expect.closeTo(1) },
      ]);
  });

  test('a pgvector that is too old, or a vector that is too long, is named, and keywords still work', async () => {
    const url = await database();
    const collection = await collectionAt(url);
    const claim = (version) => sql(url, "UPDATE pg_extension SET extversion = $1 WHERE extname = 'vector'", [version]);
    await claim('0.7.4');
    await collection.put([source('a', 'word')]);
    const embed = () => embedAll(collection, () => new Float32Array(16_001));
    await expect(embed()).rejects.toThrow(/pgvector 0\.8 or later.* has 0\.7\.4.*ALTER EXTENSION vector UPDATE/);
    await claim('0.10.0');
    await expect(embed()).rejects.toThrow('pgvector stores up to 16000');
    expect(await collection.matching(['word'], { limit: 1 })).toHaveLength(1);
  });
});

describe('several machines', () => {
  test('a search beside two writers sees one state at a time, and then their last', async () => {
    const url = await database();
    await writer(url, 'a', 1).done;
    const collection = await collectionAt(url);
    let ended;
    Promise.all([writer(url, 'a', 15).done, writer(url, 'b', 15).done]).then((results) => {
      ended = results;
    });
    for (; !ended; await sleep(10)) {
      expect(await collection.matching(['a'], { limit: 999, within: ['a/'] })).toHaveLength(100);
      expect(
        (await collection.nearest(Float32Array.of(1, 0), { limit: 999 })).filter(({ id, score }) => id !== score),
      ).toEqual([]);
    }
    expect(ended).toMatchObject(Array(2).fill({ code: 0, stderr: '' }));
    expect([await expectWhole(collection, 'a'), await expectWhole(collection, 'b')]).toEqual([16, 15]);
  });

  test('a search goes on while another machine drops the vectors and embeds again', async () => {
    const url = await database();
    const [one, other] = [await collectionAt(url), await collectionAt(url)];
    await one.put([source('a', 'word')]);
    let rounds = 0;
    const searching = async () => {
      while (rounds < 20) await other.nearest(Float32Array.of(1), { limit: 1 });
    };
    const embedding = async () => {
      for (; rounds < 20; rounds++) await one.clearVectors().then(() => embedAll(one, () => Float32Array.of(1)));
    };
    await Promise.all([searching(), embedding()]);
  });

  test('a kill at any moment leaves each change whole or undone', async () => {
    const url = await database();
    const collection = await collectionAt(url);
    const random = seeded(2);
    for (let kill = 0; kill < 3; kill++) {
      const { child, done } = writer(url, 'a', 1e6);
      await once(child.stdout, 'data');
      await sleep(random() * 40);
      child.kill('SIGKILL');
      const printed = (await done).events.at(-1);
      // A write waits for a commit that was on its way.
      await collection.remove(['nothing']);
      expect([printed, printed + 1]).toContain(await expectWhole(collection, 'a'));
    }
  });

  test('a writer that stalls in the middle of a statement, and a paused holder of a lock, give way', async () => {
    const url = await database();
    const holding = `const { locks } = await (await import('./test/support/open-index.js')).openIndex(...process.argv.slice(1));
      await locks.acquire('a', new AbortController());
      console.log('held');`;
    const { child } = start(process.execPath, ['--input-type=module', '-e', holding, tempFolder(), url], {
      cwd: root,
      env: {},
    });
    await once(child.stdout, 'data');
    const [{ index, locks }, rival] = [await machine(url), await machine(url)];
    await rival.locks.acquire('kept', { signal });
    child.kill('SIGSTOP');

    const wire = await tap(url, 'old.list');
    const stalled = (await collectionAt(wire.url)).put([source('a', 'late word')]);
    await expect.poll(() => wire.isStalled, PATIENTLY).toBe(true);
    const collection = await index.open('shared');
    const waiting = Array.from({ length: 8 }, (_, i) => collection.put([source(`b${i}`, 'word')]));
    await (await index.open('other')).put([source('c', 'word')]);
    expect(await collection.sources()).toEqual([]);

    await Promise.all([...waiting, locks.acquire('a', { signal })]);
    expect(await collection.matching(['word'], { limit: 99 })).toHaveLength(8);
    wire.cut();
    await stalled;
    expect(await collection.matching(['word'], { limit: 99 })).toHaveLength(9);
    expect(await collection.totals()).toMatchObject({ chunks: 9, characters: 41 });
    expect(await isHeld(locks, 'kept')).toBe(true);
  });

  async function isHeld(locks, name) {
    const waiting = new AbortController();
    try {
      (await locks.acquire(name, { signal: waiting.signal, onWait: () => waiting.abort() }))[Symbol.dispose]();
    } catch (error) {
      if (error.name !== 'AbortError') throw error;
    }
    return waiting.signal.aborted;
  }

  test('a lock keeps others waiting until it is let go, or its Heddle is closed', async () => {
    const url = await database();
    const [one, other] = [await machine(url), await machine(url)];
    const lock = await one.locks.acquire('a\0', { signal });
    expect([await isHeld(one.locks, 'a\0'), await isHeld(one.locks, 'b'), await isHeld(one.locks, 'b')]).toEqual([
      true,
      false,
      false,
    ]);
    let waits = 0;
    const onWait = () => {
      waits++;
      lock[Symbol.dispose]();
    };
    await other.locks.acquire('a\0', { signal, onWait });
    expect([waits, await isHeld(one.locks, 'a\0')]).toEqual([1, true]);
    await other.close();
    await one.locks.acquire('a\0', { signal });
  });

  test('searches, writes and locks ride out a restart of the server', async () => {
    const url = await database();
    const { index, locks } = await machine(url);
    const collection = await index.open('shared');
    await collection.put([source('a', 'word')]);
    await locks.acquire('a', { signal });
    await (await server()).stop();
    const [found, has] = await Promise.all([
      collection.matching(['word'], { limit: 9 }),
      index.has('shared'),
      collection.put([source('b', 'other')]),
      (await server()).start(),
    ]);
    expect([ids(found), has, (await collection.totals()).chunks]).toEqual([[1], true, 2]);
    await expect.poll(() => sql(url, "SELECT FROM pg_locks WHERE locktype = 'advisory'"), PATIENTLY).toHaveLength(1);
  });
});

test('documents, recall and lessons are kept in the database, and another home finds them', async () => {
  const files = { 'cars.md': 'The car needs new brakes.', 'health.md': 'The doctor comes on Monday.' };
  const w = await shelf(files, { env: { HEDDLE_DATABASE_URL: await database() } });
  const homes = [w.home, join(w.folder, 'other-home')];
  const cli = async (home, ...args) => {
    const result = await w.cli([...args, '--json'], { env: { HEDDLE_HOME: homes[home] } });
    expect(result.code, result.stderr).toBe(0);
    return result;
  };
  expect((await cli(0, 'index', '.')).json).toMatchObject({ passages: 2, embedded: 2 });
  await cli(0, 'run', 'The password of the shed is marmalade');
  await cli(0, 'lessons', 'import', join(root, 'test/stores/lessons-1.jsonl'), '--yes');

  expect((await cli(1, 'search', 'physician')).json.hits[0].source).toBe('health.md');
  expect((await cli(1, 'search', 'brakes', '--pipeline', 'keyword')).json.hits).toMatchObject([{ source: 'cars.md' }]);
  expect((await cli(1, 'recall', 'shed')).stdout).toContain('marmalade');
  expect((await cli(1, 'lessons', 'list')).json.lessons).not.toEqual([]);
  expect(homes.filter(existsSync).flatMap((home) => readdirSync(home))).not.toContain('indexes');
});
