import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { usePostgres } from '../../../support/database.js';
import { call } from '../../../support/model-server.js';
import { serve } from '../../../support/served.js';
import { passageWith, shelf } from '../../../support/shelf.js';
import { put } from '../../../support/world.js';

const FILES = {
  'docs/leave.md': 'New parents get sixteen weeks of leave on full pay.',
  'docs/cars.md': 'A company car is for field staff only.',
  'docs/desks.md': 'Desks are booked a week ahead.',
};
const ALL = Object.keys(FILES).sort();
const QUOTE = 'sixteen weeks of leave';

/** Ann has indexed her docs as "team". With a database, each other person has a home of their own. */
async function team({ url, ...options } = {}) {
  const w = await shelf(FILES, { ...options, env: { HEDDLE_DATABASE_URL: url } });
  const person = (name, files = {}) => {
    const cwd = join(w.folder, name);
    mkdirSync(cwd, { recursive: true });
    for (const [path, text] of Object.entries(files)) put(join(cwd, path), text);
    const own = { HEDDLE_COLLECTION: 'team', ...(url && { HEDDLE_HOME: `${cwd}-home` }) };
    const cli = (args, env) => w.cli(args, { cwd, env: { ...own, ...env } });
    return { cwd, cli, json: async (...args) => (await cli([...args, '--json'])).json };
  };
  const ann = person('workspace');
  expect((await ann.cli(['index', 'docs', '--collection', 'Team'], { HEDDLE_COLLECTION: '' })).stdout).toContain(
    'The collection team has 3 passages, all embedded',
  );
  w.embedder.texts.length = 0;
  const listed = async (who) => (await who.json('sources', 'list')).sources;
  return Object.assign(w, { ann, person, listed, names: async () => (await listed(ann)).map(({ source }) => source) });
}

function sharing(database) {
  test('someone with none of the files searches, asks, and has a run cite them', async () => {
    const replies = [
      ({ raw }) =>
        JSON.stringify({ statements: [{ passage: passageWith(raw, QUOTE), quote: QUOTE, statement: 'Sixteen.' }] }),
      () => call('search', { query: 'leave', path: 'docs/' }),
      ({ results }) => `Sixteen weeks [${passageWith(results[0], QUOTE)}: "${QUOTE}"]`,
    ];
    const w = await team({ url: await database(), script: (request) => replies.shift()(request) });
    const bob = w.person('bob');
    const [hit] = (await bob.json('search', 'automobile', '--path', 'docs')).hits;
    expect([hit.source, hit.stale]).toEqual(['docs/cars.md', undefined]);

    const citation = {
      supported: true,
      number: 1,
      source: 'docs/leave.md',
      lines: [1, 1],
      quote: QUOTE,
      excerpt: 'New parents get sixteen weeks of leave on full pay.',
    };
    const asked = await bob.json('ask', 'How long is leave?');
    expect([asked.citations, asked.unread]).toEqual([
      [citation],
      { unreadable: 0, partlyRead: 0, notIndexed: 0, changed: 0 },
    ]);
    expect((await bob.cli(['run', 'How long?', '--no-workspace', '--json'])).result.citations).toEqual([citation]);
  });

  test('a second checkout embeds only what differs, and drops only what it has had', async () => {
    const w = await team({ url: await database() });
    const { 'docs/desks.md': _, ...some } = FILES;
    const bob = w.person('bob', some);
    expect(await bob.json('index')).toMatchObject({ unchanged: 2, updated: 0, removed: 0, kept: 1 });
    expect(w.embedder.texts).toEqual([]);

    put(join(bob.cwd, 'docs/leave.md'), 'New parents get twenty weeks.');
    rmSync(join(bob.cwd, 'docs/cars.md'));
    expect((await w.listed(bob)).map(({ stale }) => stale)).toEqual(['deleted', null, 'changed']);
    expect((await w.listed(w.ann)).map(({ stale }) => stale)).toEqual([null, null, null]);
    expect(await bob.json('index')).toMatchObject({ updated: 1, removed: 1, kept: 1 });
    expect(w.embedder.texts).toEqual([expect.stringContaining('twenty')]);
    expect((await w.listed(w.ann)).map(({ stale }) => stale)).toEqual([null, 'changed']);
  });
}

describe('on SQLite', () => sharing(() => undefined));
describe('on Postgres', () => sharing(usePostgres().database));

test('index in an unrelated folder neither empties a collection nor adds to it unasked', async () => {
  const w = await team();
  const bob = w.person('bob', { 'docs/diary.md': 'Private thoughts.' });
  expect((await bob.cli(['index'])).stderr).toContain(`does not have the collection's files at "docs"`);
  expect(await w.names()).toEqual(ALL);
  expect((await bob.cli(['index', 'docs'])).stdout).toContain('Kept 3 files that this workspace does not have');
  expect((await bob.cli(['index', 'docs', '--prune'])).code).toBe(3);
  expect((await bob.cli(['index', 'docs', '--prune', '--yes'])).stdout).toContain('3 removed');
  expect(await w.names()).toEqual(['docs/diary.md']);
});

test('a path that someone else adds, around or inside yours, shares no more of your files', async () => {
  const w = await team();
  for (const path of ['diary.md', 'docs/.drafts/mine.md']) put(join(w.workspace, path), 'Private thoughts.');
  const bob = w.person('bob', { 'intro.md': 'Welcome.', 'docs/.drafts/plan.md': 'A plan.' });
  await bob.cli(['index', '.', 'docs/.drafts']);
  put(join(w.workspace, 'docs/new.md'), 'A new policy.');
  await w.ann.cli(['index']);
  expect(await w.names()).toEqual([...ALL, 'docs/new.md', 'docs/.drafts/plan.md', 'intro.md'].sort());
});

test('a folder that has just half of the files is not taken for a checkout', async () => {
  const w = await team();
  const files = { 'app/LICENSE.txt': 'The same everywhere.', 'app/README.md': 'Ours.' };
  await w.person('cat', files).cli(['index', 'app']);
  const bob = w.person('bob', { ...files, 'app/README.md': 'Another project.' });
  expect(await bob.json('index')).toMatchObject({ unchanged: 0, updated: 0 });
});

test('one folder that is empty here stays in the collection, though another has its files', async () => {
  const w = await team();
  put(join(w.workspace, 'notes/a.md'), 'A note.');
  await w.ann.cli(['index', 'notes']);
  for (const path of ALL) rmSync(join(w.workspace, path));
  expect(await w.ann.json('index')).toMatchObject({ removed: 0, kept: 3, passages: 4 });
});

test('an indexer whose files are all gone, or cannot be read by another, leaves them in the collection', async () => {
  const w = await team();
  const bob = w.person('bob', { ...FILES });
  put(join(bob.cwd, 'heddle.toml'), '[readers]\nmax_file_mb = 0.00001\n');
  const { stderr } = await bob.cli(['index', '--force', '--trust']);
  expect(stderr).toContain('docs/leave.md stays as it was indexed before');
  for (const path of ALL) rmSync(join(w.workspace, path));
  expect(await w.ann.json('index')).toMatchObject({ removed: 0, kept: 3, passages: 3 });
});

test("a collection's folder that is a link here is not followed, and a file outside is refused", async () => {
  const w = await team();
  const bob = w.person('bob');
  symlinkSync(join(w.person('other', { ...FILES, 'docs/diary.md': 'Private.' }).cwd, 'docs'), join(bob.cwd, 'docs'));
  await bob.cli(['index']);
  expect(await bob.cli(['index', '../other'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('outside the workspace'),
  });
  expect(await w.names()).toEqual(ALL);
});

test('a bad or unknown name is explained, and the known ones are listed', async () => {
  const w = await team();
  for (const command of [
    ['search', 'leave'],
    ['sources', 'list'],
  ])
    expect(await w.cli([...command, '--collection', 'teem'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('There is no collection "teem" in this store. Did you mean "team"?'),
    });
  expect((await w.cli(['index', '--collection', 'new'])).stderr).toContain('Name what to share');
  expect((await w.cli(['index', '.', '--collection', 'a/b'])).stderr).toContain('use up to 64');
  expect((await w.cli(['search', 'x'], { env: { HEDDLE_COLLECTION: 'x'.repeat(65) } })).code).toBe(2);
  expect((await w.cli(['sources', 'collections', '--json'])).json.collections).toEqual([
    { name: 'team', passages: 3, embedder: 'openai/meaning', paths: ['docs'] },
  ]);
});

test("a workspace's file names a collection only with trust", async () => {
  const w = await team();
  put(join(w.workspace, 'heddle.toml'), '[search]\ncollection = "team"\n');
  expect((await w.cli(['search', 'leave'])).stderr).toContain('search.collection applies only in a trusted workspace');
  expect((await w.cli(['search', 'leave', '--trust'])).stdout).toContain('docs/leave.md');
});

test("a reader with another embedder is told the collection's, and cannot replace it without consent", async () => {
  const w = await team();
  const other = { HEDDLE_EMBEDDER: 'openai/other' };
  expect(await w.person('bob').cli(['search', 'leave'], other)).toMatchObject({
    stdout: expect.stringContaining('docs/leave.md'),
    stderr: expect.stringContaining('Set models.embedder to openai/meaning.'),
  });
  expect((await w.ann.cli(['index', '--reembed'], other)).code).toBe(3);
});

test('a server serves the collection that it was given, and a client cannot name one', async () => {
  const w = await team();
  const flags = ['--workspace', w.person('bob').cwd];
  const server = await serve(w, flags, { env: { HEDDLE_COLLECTION: 'team' } });
  const search = async (body) => server.send('POST', '/v1/commands/search', { body: { query: 'leave', ...body } });
  expect(JSON.stringify((await search({ path: 'docs' })).body)).toContain('"source":"docs/leave.md"');
  expect((await search({ collection: 'team' })).status).toBeGreaterThanOrEqual(400);
});
