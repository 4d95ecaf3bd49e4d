import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { usePostgres } from '../../support/database.js';
import { call } from '../../support/model-server.js';
import { sql } from '../../support/postgres.js';
import { gate } from '../../support/served.js';
import { shelf } from '../../support/shelf.js';
import { put, root } from '../../support/world.js';

const { database } = usePostgres();

const FILES = {
  'docs/parental-leave.md':
    '# Leave\n\nNew parents get sixteen weeks of leave, see DEC-0054.\n\n# 部署\n\n今天讨论了部署方案',
  'docs/cars.txt': 'A company car is for field staff only.',
};
const question = call('ask_user', { question: 'Which?' });

/** `local` and `shared` run a command on each store, and give its result. */
async function stores(options) {
  const w = await shelf(FILES, options);
  const url = await database();
  const env = { HEDDLE_DATABASE_URL: url };
  return Object.assign(w, {
    url,
    there: (args, more) => w.cli(args, { ...more, env: { ...env, ...more?.env } }),
    local: async (...args) => (await w.cli([...args, '--json'])).json,
    shared: async (...args) => (await w.there([...args, '--json'])).json,
    copy: (...flags) => w.shared('store', 'copy', ...flags),
    turn: async (goal, run = w.cli) => (await run(['run', goal, '--session', 'talk', '--json'])).result,
  });
}

const ranked = ({ hits }) => hits.map(({ source, text, score }) => [source, text, score.toFixed(3)]);

test('copied runs are as they were: a waiting one is resumed and undone, and an imported one stays so', async () => {
  const w = await stores({ script: ['First.', call('write_file', { path: 'a', content: 'x' }), question, 'Done.'] });
  await w.turn('one');
  const { runId } = await w.turn('two');
  await w.cli(['sessions', 'rename', 'talk', 'A title']);
  await w.cli(['sessions', 'import', join(root, 'test/stores/export-1.jsonl')]);

  const { runs, leftOut } = await w.copy();
  expect([runs.added > 2, leftOut]).toEqual([true, []]);
  for (const args of [
    ['sessions', 'list'],
    ['runs', 'list'],
    ['runs', 'show', runId],
  ])
    expect(await w.shared(...args)).toEqual(await w.local(...args));
  const columns = 'SELECT id, workspace, imported_seq FROM';
  using local = new DatabaseSync(join(w.home, 'heddle.db'));
  expect(await sql(w.url, `${columns} heddle.runs ORDER BY key`)).toEqual(
    local.prepare(`${columns} runs ORDER BY key`).all(),
  );

  expect((await w.there(['resume', runId, '--answer', 'red'])).stdout).toBe('Done.\n');
  expect((await w.there(['runs', 'diff', runId])).stdout).toContain('+x');
  await w.there(['runs', 'undo', runId, '--yes']);
  expect(w.has('a')).toBe(false);
  expect(await w.copy()).toMatchObject({ runs: { added: 0, extended: 0, present: runs.added }, leftOut: [] });
});

test('a child is copied with its parent, and the turn after it still follows that', async () => {
  const w = await stores({
    script: [call('delegate', { task: 'Look.' }), call('list_files', {}), 'Seen.', 'First.', 'Second.'],
  });
  const { runId } = await w.turn('one');
  await w.turn('two');
  expect(await w.copy()).toMatchObject({ runs: { added: 2 }, leftOut: [] });
  const [child] = (await w.local('runs', 'show', runId)).children;
  for (const id of [runId, child.id])
    expect(await w.shared('runs', 'show', id)).toEqual(await w.local('runs', 'show', id));
  expect(await w.copy()).toMatchObject({ runs: { added: 0, present: 2 }, leftOut: [] });
});

test.each([true, false])(
  'indexes and lessons need no reading or embedding (names recorded: %s)',
  async (isRecorded) => {
    const w = await stores({ script: [call('read_file', { path: 'docs/cars.txt' }), 'Ask the doctor.'] });
    await w.turn('Who signs a sick note?');
    await w.cli(['index', 'docs']);
    await w.cli(['lessons', 'import', join(root, 'test/stores/lessons-1.jsonl')]);
    const queries = [
      ['search', 'parental DEC-0054 部署', '--pipeline', 'keyword'],
      ['search', 'automobile'],
    ];
    const views = async (on) => [
      ...(await Promise.all(queries.map(async (query) => ranked(await on(...query))))),
      await on('recall', 'physician field staff'),
      await on('lessons', 'list'),
    ];
    const before = await views(w.local);
    for (const file of isRecorded ? [] : readdirSync(join(w.home, 'indexes'))) {
      using db = new DatabaseSync(join(w.home, 'indexes', file));
      db.exec('ALTER TABLE totals DROP COLUMN name; PRAGMA user_version = 1');
    }
    w.embedder.texts.length = 0;

    const { collections, leftOut } = (await w.there(['store', 'copy', '--json'], { cwd: w.user })).json;
    expect([collections.map(({ added }) => added), leftOut]).toEqual([[2, 4, 1, 1], []]);
    expect(await views(w.shared)).toEqual(before);
    expect(await w.shared('index')).toMatchObject({ unchanged: 2, passages: 3, embedded: 3 });
    expect(w.embedder.texts.sort()).toEqual(['automobile', 'physician field staff']);
  },
);

test('a later copy adds what is new, and waits with a running run', async () => {
  const reply = gate('Second.');
  const w = await stores({ script: [question, 'First.', reply] });
  const { runId } = await w.turn('one');
  await w.copy();
  await w.cli(['resume', runId, '--answer', 'red']);
  const running = w.turn('two');
  await w.untilRequests(3);
  expect(await w.copy()).toMatchObject({ runs: { extended: 1 }, leftOut: [expect.stringContaining('is running')] });
  reply.open();
  await running;
  expect(await w.copy()).toMatchObject({ runs: { added: 1, present: 1 }, leftOut: [] });
  expect(await w.shared('sessions', 'show', 'talk')).toEqual(await w.local('sessions', 'show', 'talk'));
});

test('what differs in Postgres is named and kept, and the rest is copied', async () => {
  const w = await stores({ script: [question, 'Done.'] });
  const { runId } = await w.turn('one');
  await w.cli(['index', 'docs']);
  await w.copy();
  await w.there(['resume', runId, '--answer', 'crimson']);
  await w.cli(['resume', runId, '--answer', 'turquoise']);
  await w.turn('two');
  await w.cli(['recall', 'turquoise']);
  for (const run of [w.there, w.cli]) await run(['run', 'hello', '--session', 'main']);
  put(join(w.workspace, 'docs/cars.txt'), 'No more cars.');
  put(join(w.workspace, 'docs/new.txt'), 'A new policy.');
  await w.cli(['index']);

  const { code, json } = await w.there(['store', 'copy', '--json']);
  expect([code, ...json.leftOut]).toEqual([
    1,
    expect.stringContaining(`Run ${runId} of session talk differs`),
    expect.stringContaining(`follows run ${runId}`),
    expect.stringContaining('of session main would follow turns that only Postgres has'),
    expect.stringContaining('cars.txt. Postgres has another version'),
  ]);
  const recalled = JSON.stringify(await w.shared('recall', 'crimson turquoise'));
  expect([recalled.includes('crimson'), recalled.includes('turquoise')]).toEqual([true, false]);
  // A search would first bring the index up to date.
  const stored = (await sql(w.url, 'SELECT * FROM heddle.chunks')).flatMap(Object.values).join('\n');
  const has = [FILES['docs/cars.txt'], 'A new policy.', 'No more cars.'].map((text) => stored.includes(text));
  expect(has).toEqual([true, true, false]);
});

test('a copy that was stopped between passages and their vectors goes on, but mixes no embedders', async () => {
  const w = await stores();
  await w.cli(['index', 'docs']);
  await w.there(['index', 'docs', '--no-embed']);
  expect((await w.copy()).collections).toMatchObject([{ added: 0, present: 2, vectors: 3 }]);

  await w.there(['index', '--reembed'], { env: { HEDDLE_EMBEDDER: 'openai/other' } });
  put(join(w.workspace, 'docs/new.txt'), 'A new policy.');
  await w.cli(['index']);
  expect(await w.copy()).toMatchObject({
    collections: [{ added: 1, vectors: 0 }],
    leftOut: [expect.stringContaining('do not fit those of openai/other')],
  });
});

test("a workspace's documents can be copied as a named collection, but for those outside it", async () => {
  const w = await stores();
  put(join(w.folder, 'diary.txt'), 'Private thoughts.');
  await w.cli(['index', 'docs', '../diary.txt']);
  expect((await w.copy('--collection', 'team')).leftOut).toEqual([expect.stringContaining('diary.txt')]);
  const elsewhere = { cwd: w.user, env: { HEDDLE_HOME: join(w.folder, 'other') } };
  expect((await w.there(['search', 'automobile', '--collection', 'team'], elsewhere)).stdout).toMatch(
    /^1. docs\/cars.txt/,
  );
  expect(await w.shared('index', '--collection', 'team')).toMatchObject({ unchanged: 2, embedded: 3 });
  expect((await w.there(['store', 'copy', '--collection', 'team'], { cwd: w.user })).code).toBe(2);
});

test('no database, no local store and a damaged index are each explained', async () => {
  const w = await stores();
  expect(await w.cli(['store', 'copy'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Set HEDDLE_DATABASE_URL'),
  });
  expect(await w.there(['store', 'copy'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no sessions and no indexes'),
  });
  expect(existsSync(join(w.home, 'heddle.db'))).toBe(false);
  await w.turn('one');
  put(join(w.home, 'indexes', `${'0'.repeat(32)}.db`), 'not a database');
  expect(await w.copy()).toMatchObject({ runs: { added: 1 }, leftOut: [expect.stringContaining('00.db')] });
});

test('an index that is damaged past its first pages is named, and the later ones are copied', async () => {
  const w = await stores();
  await w.cli(['index', 'docs']);
  const [file] = readdirSync(join(w.home, 'indexes')).filter((name) => name.endsWith('.db'));
  const path = join(w.home, 'indexes', file);
  const db = new DatabaseSync(path);
  const { page, size } = db
    .prepare("SELECT rootpage AS page, page_size AS size FROM sqlite_schema, pragma_page_size WHERE name = 'vectors'")
    .get();
  db.close();
  writeFileSync(path, readFileSync(path).fill(255, (page - 1) * size, page * size));
  await w.cli(['lessons', 'import', join(root, 'test/stores/lessons-1.jsonl')]);
  expect(await w.copy()).toMatchObject({
    collections: expect.arrayContaining([expect.objectContaining({ noun: 'lesson', added: 4 })]),
    leftOut: [expect.stringContaining(file)],
  });
});
