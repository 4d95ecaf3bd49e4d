import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { Database } from '../../src/store/sqlite/database.ts';
import { MIGRATIONS } from '../../src/store/sqlite/schema.ts';
import { call } from '../support/model-server.js';
import { CRITERIA, isPlanner, proving } from '../support/proof.js';
import { put, root, tempFolder, world } from '../support/world.js';

function sql(home, statements) {
  mkdirSync(home, { recursive: true });
  const db = new DatabaseSync(join(home, 'heddle.db'));
  db.exec(statements);
  db.close();
}

// Each file is a dump of a store of that format, and is never edited. A new format adds its own.
const dump = (version) => readFileSync(join(root, `test/stores/format-${version}.sql`), 'utf8');

test.each(MIGRATIONS.map((_, index) => index + 1))(
  'a store of format %i opens whole, and its waiting run goes on',
  async (version) => {
    const w = await world();
    sql(w.home, dump(version));
    const { json: session } = await w.cli(['sessions', 'show', 'stored', '--json']);
    expect(session.turns).toMatchObject([
      { goal: 'First turn', status: 'answered', answer: 'First answer.' },
      { goal: 'Second turn', status: 'waiting', answer: 'Which?\n  1. red\n  2. blue' },
    ]);
    expect((await w.cli(['resume', session.turns[1].runId, '--answer', '2'])).stdout).toBe('done\n');
    expect(w.requests[0]).toMatchObject({
      said: ['First turn', 'Second turn'],
      results: [expect.stringContaining('no tool "nope"'), 'blue'],
    });
  },
);

test('a stored run keeps its receipt and its child, and one that waits keeps its criteria', async () => {
  const w = await proving([]);
  sql(w.home, dump('1-judged'));
  const [first, second] = (await w.cli(['sessions', 'show', 'judged', '--json'])).json.turns;
  const { verdict, receipt, steps } = (await w.cli(['runs', 'show', first.runId, '--json'])).json;
  const { runs } = (await w.cli(['runs', 'list', '--all', '--json'])).json;
  expect(runs.map((run) => run.verdict)).toEqual([null, verdict]);
  expect([receipt.criteria[0], steps[0].calls[0].delegated]).toMatchObject([
    { text: 'The work is done.', status: 'met', steps: [1, 2] },
    [{ name: 'nope' }],
  ]);
  const { result } = await w.cli(['resume', second.runId, '--answer', 'red', '--json']);
  // It changes nothing, so they are not judged.
  expect([w.requests.some(isPlanner), result.receipt.criteria]).toMatchObject([
    false,
    CRITERIA.map((text) => ({ text, status: 'unproven' })),
  ]);
  expect(w.requests[0].said.join()).toContain(CRITERIA[1]);
});

test('a stored index of documents is searched with its places, and lists its problems', async () => {
  const w = await world();
  await w.cli(['index', '--no-embed']);
  const path = join(w.home, 'indexes', readdirSync(join(w.home, 'indexes'))[0]);
  rmSync(path);
  const db = new DatabaseSync(path);
  db.exec(readFileSync(join(root, 'test/stores/documents-1.sql'), 'utf8').replaceAll('@WORKSPACE@', w.workspace));
  // Empty files stand for the documents, as unchanged since then, so every passage can only come from the dump.
  for (const { name } of db.prepare('SELECT name FROM sources').all()) {
    put(name, '');
    const { size, mtimeNs, ctimeNs } = statSync(name, { bigint: true });
    const restamp = "UPDATE sources SET facts = json_set(facts, '$.stamp', ?) WHERE name = ?";
    db.prepare(restamp).run(`${size} ${mtimeNs} ${ctimeNs}`, name);
  }
  db.close();
  const { hits } = (await w.cli(['search', 'flamingos, elephants and hippos', '--json'])).json;
  expect(hits.sort((a, b) => a.id - b.id)).toMatchObject([
    { source: 'a.md', lines: [1, 3], section: 'Birds' },
    { source: 'b.pdf', page: 2 },
    { source: 'c.xlsx', sheet: 'Stock', rows: [1, 2] },
  ]);
  expect((await w.cli(['sources', 'list', 'd.docx', '--json'])).json.sources).toMatchObject([
    { problem: { code: 'corrupt' } },
  ]);
});

test('a migration keeps the data, and one that fails leaves the store as it was', async () => {
  const home = tempFolder();
  sql(home, dump(1));
  const addColumn = 'ALTER TABLE runs ADD COLUMN extra INTEGER DEFAULT 7';
  await expect(Database.open(join(home, 'heddle.db'), [...MIGRATIONS, addColumn, 'NOT SQL'])).rejects.toThrow(
    /Cannot use .*heddle\.db/,
  );
  await using store = await Database.open(join(home, 'heddle.db'), [...MIGRATIONS, addColumn]);
  expect(store.query('SELECT goal, extra FROM runs')).toMatchObject([{ goal: 'First turn', extra: 7 }, { extra: 7 }]);
  expect(store.query('PRAGMA user_version')).toMatchObject([{ user_version: MIGRATIONS.length + 1 }]);
});

test.each([
  [
    'from a newer release',
    (home) => sql(home, 'CREATE TABLE future (x); PRAGMA user_version = 99'),
    /newer Heddle \(format 99.*Upgrade/,
  ],
  [
    'that is no database',
    (home) => put(join(home, 'heddle.db'), 'nonsense '.repeat(99)),
    /not a database.*HEDDLE_HOME/,
  ],
])('a store %s is refused, untouched', async (_, make, message) => {
  const w = await world();
  make(w.home);
  const before = readFileSync(join(w.home, 'heddle.db'));
  expect((await w.cli(['run', 'go'])).stderr).toMatch(message);
  expect([readFileSync(join(w.home, 'heddle.db')).equals(before), readdirSync(w.home), w.requests]).toEqual([
    true,
    ['heddle.db'],
    [],
  ]);
});

test('files are private, and a key reaches neither the journal nor the output, from a file, a goal or an error', async () => {
  const key = 'sk-live-0123456789abcdef';
  let modes;
  const script = ({ results }) => {
    modes = Object.fromEntries(
      ['', ...readdirSync(w.home, { recursive: true })].map((name) => [
        name,
        statSync(join(w.home, name)).mode & 0o077,
      ]),
    );
    if (results.length === 0) return call('read_file', { path: '.env' });
    if (results.length === 1) return call('write_file', { path: '.env', content: `${results[0]}\nMORE=1` });
    return { status: 401, error: { message: `Incorrect API key: ${key}` } };
  };
  const w = await world({ script, files: { '.env': `KEY=${key}` }, env: { HEDDLE_API_KEY: key } });
  const { stdout, stderr } = await w.cli(['run', `Use ${key}`, '--json']);
  expect(Object.keys(modes)).toEqual(expect.arrayContaining(['heddle.db', 'heddle.db-wal', 'snapshots']));
  expect(new Set(Object.values(modes))).toEqual(new Set([0]));
  const stored = [readFileSync(join(w.home, 'heddle.db'), 'latin1')];
  expect([stdout, stderr, ...stored, ...w.allRequests.map(({ raw }) => raw)].join()).not.toContain(key);
  expect(w.read('.env')).toBe(`KEY=${key}\nMORE=1`);
});

test('eight runs at once on one new home all finish', async () => {
  const script = ({ said: [goal], results }) =>
    results.length < 20 ? call('write_file', { path: goal, content: `${results.length}` }) : goal;
  const w = await world({ script });
  const goals = Array.from({ length: 8 }, (_, index) => `goal-${index}`);
  const ended = await Promise.all(goals.map((goal) => w.cli(['run', goal, '--quiet'])));
  expect(ended).toMatchObject(goals.map((goal) => ({ code: 0, stdout: `${goal}\n`, stderr: '' })));
  expect((await w.cli(['runs', 'list', '--json'])).json.runs.map(({ status }) => status)).toEqual(
    Array(8).fill('answered'),
  );
});
