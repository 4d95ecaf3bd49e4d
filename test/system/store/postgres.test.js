import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { journalSuite } from 'heddle/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MIGRATIONS } from '../../../src/store/postgres/schema.ts';
import { usePostgres } from '../../support/database.js';
import { call, hang, listen } from '../../support/model-server.js';
import { PASSWORD, sql } from '../../support/postgres.js';
import { team } from '../../support/team.js';
import { put, root, world } from '../../support/world.js';

const { database, server } = usePostgres();

describe("Postgres's journal", () =>
  journalSuite(test, async () => ({ config: { store: { database_url: await database() } } })));

const on = (url, options) => world({ ...options, env: { HEDDLE_DATABASE_URL: url } });

test('processes that start at once on an empty database all get it ready', async () => {
  const url = await database();
  const worlds = await Promise.all([1, 2, 3, 4].map(() => on(url)));
  const ended = await Promise.all(worlds.map((w) => w.run('--queue', '--no-workspace')));
  expect(ended.map(({ result }) => result.reason ?? result.type)).toEqual(Array(4).fill('run.queued'));
});

test('a run that was killed goes on at once from Postgres, and the home holds no journal', async () => {
  const w = await on(await database(), { script: [call('write_file', { path: 'a', content: 'x' }), hang, 'done'] });
  const { child, done } = w.spawn(['run', 'the goal']);
  await w.untilRequests(2);
  child.kill('SIGKILL');
  await done;
  expect((await w.cli(['runs', 'list', '--json'])).json.runs).toMatchObject([
    { status: 'interrupted', verdict: 'unchecked' },
  ]);
  expect((await w.resume()).result).toMatchObject({ stop: 'answered', files: ['a'] });
  expect((await w.cli(['runs', 'list', '--json'], { env: { HEDDLE_DATABASE_URL: '' } })).json.runs).toEqual([]);
  expect((await w.cli(['doctor'])).stdout).toMatch(/ok +store +Postgres [\d.]+ with pgvector/);
});

test('a write whose reply was lost is stored once', async () => {
  const { port } = await server();
  let cuts = 0;
  const proxy = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    let isCut = false;
    client.on('data', (data) => {
      isCut = data.includes('INSERT INTO heddle.events') && data.includes('tool.') && ++cuts > 0;
      upstream.write(data);
    });
    upstream.on('data', (data) => (isCut ? client.destroy() : client.write(data)));
    client.on('error', () => {}).on('close', () => upstream.end());
    upstream.on('error', () => {});
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  const url = (await database()).replace(`:${port}`, `:${proxy.address().port}`);
  const w = await on(url, { script: [call('write_file', { path: 'a', content: 'x' }), 'done'] });
  const { events, result } = await w.run();
  expect([result.stop, cuts, events.filter(({ type }) => type === 'tool.finished').length]).toEqual(['answered', 2, 1]);
});

test('a database that cannot be used is named with the cause, and never with its password', async () => {
  const { port, urlOf } = await server();
  const plain = await database();
  await sql(
    plain,
    `CREATE USER guest PASSWORD '${PASSWORD}'; ALTER DATABASE ${plain.split('/').at(-1)} OWNER TO guest`,
  );
  await sql(plain, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const newer = await database();
  await (await on(newer)).cli(['runs', 'list']);
  await sql(newer, 'UPDATE heddle.format SET version = 99');
  const closed = await listen(() => {});
  closed.close();

  const w = await world();
  for (const [url, code, words] of [
    [`mysql://heddle:${PASSWORD}@127.0.0.1/d`, 2, 'must have the form postgres://'],
    [`postgres://heddle:12/${PASSWORD}@127.0.0.1:${port}/d`, 2, 'write / as %2F'],
    [`postgres://heddle:${PASSWORD}#x@127.0.0.1:${port}/d`, 2, '# as %23'],
    [`postgres://heddle:${PASSWORD}@127.0.0.1:port/d`, 2, 'cannot be read'],
    [plain.replace(PASSWORD, `${PASSWORD}x`), 2, 'Check the user and the password'],
    [plain.replace(`:${PASSWORD}`, ''), 2, 'Check the user and the password'],
    [`${plain}?sslmode=verify-full`, 2, 'Check sslmode'],
    [urlOf('absent'), 2, '"absent" does not exist. Create it'],
    [urlOf('latin'), 2, 'is in LATIN1'],
    [plain.replace('heddle:', 'guest:'), 2, 'lacks the extension pgvector. Have a superuser run'],
    [`${plain}?options=-c extension_control_path=/nowhere`, 2, 'lacks the extension pgvector. Install'],
    [newer, 2, 'newer Heddle (format 99'],
    [plain.replace(`127.0.0.1:${port}`, new URL(closed.url).host), 1, 'Check that it is running'],
  ]) {
    const ended = await w.cli(['run', 'the goal'], { env: { HEDDLE_DATABASE_URL: url } });
    expect([ended.code, ended.stderr]).toEqual([code, expect.stringContaining(words)]);
    expect(ended.stdout + ended.stderr).not.toContain(PASSWORD);
  }
  expect(w.allRequests).toEqual([]);

  await sql(plain, 'CREATE EXTENSION vector');
  const asGuest = { env: { HEDDLE_DATABASE_URL: plain.replace('heddle:', 'guest:') } };
  expect((await w.cli(['run', 'the goal', '--queue', '--no-workspace'], asGuest)).code).toBe(0);
});

test('the URL is kept from commands, the journal and the settings that are shown', async () => {
  const url = await database();
  const script = [call('shell', { command: 'env; cat secret' }), 'done'];
  const w = await on(url, { script, files: { secret: `${url} ${PASSWORD}` } });
  await w.run('--sandbox', 'none');
  expect(w.requests[1].results[0]).toMatch(/PATH=.*secret hidden/s);
  const shown = [w.requests[1].raw, await sql(url, 'TABLE heddle.events'), (await w.cli(['config'])).stdout];
  expect(JSON.stringify(shown)).not.toContain(PASSWORD);
});

test('a workspace can name a database only once it is trusted', async () => {
  const url = await database();
  const w = await world({ files: { 'heddle.toml': `[store]\ndatabase_url = "${url}"\n` } });
  expect(await w.cli(['runs', 'list'])).toMatchObject({ code: 2, stderr: expect.stringContaining('heddle trust') });
  await w.run('--trust');
  expect(await sql(url, 'SELECT stop FROM heddle.runs')).toEqual([{ stop: 'answered' }]);
});

test('without a database, none of its code is loaded', async () => {
  const w = await world();
  const hook = join(w.folder, 'hook.mjs');
  const tell = `if (/SCRAM-SHA-256|heddle_queue|heddle\\.runs/.test(loaded.source ?? '')) console.error('LOADED')`;
  put(
    hook,
    `import { registerHooks } from 'node:module';
    registerHooks({ load(url, context, next) { const loaded = next(url, context); ${tell}; return loaded; } });`,
  );
  const loads = async (env) =>
    (await w.cli(['run', 'go'], { env: { NODE_OPTIONS: `--import ${hook}`, ...env } })).stderr.includes('LOADED');
  expect([await loads({}), await loads({ HEDDLE_DATABASE_URL: await database() })]).toEqual([false, true]);
});

// The dump is never edited. A new format adds its own.
test.each(MIGRATIONS.map((_, index) => index + 1))('a database of format %i opens whole', async (version) => {
  const url = await database();
  await sql(url, readFileSync(join(root, `test/stores/postgres-${version}.sql`), 'utf8'));
  const t = await team(url);
  const [first, second] = (await t.cli(['sessions', 'show', 'stored', '--json'])).json.turns;
  expect(await t.patched(first.runId)).toEqual({ 'a.txt': 'two\n' });
  await t.worker();
  expect((await t.cli(['resume', second.runId, '--answer', '2'])).stdout).toBe('done\n');
  expect(t.requests[0].results.at(-1)).toBe('blue');
  const { hits } = (await t.cli(['search', 'flamingos', '--collection', 'team', '--json'])).json;
  expect(hits).toMatchObject([{ source: 'birds.md', section: 'Birds' }]);
});

test('runs list gives verdicts from Postgres', async () => {
  const w = await on(await database(), { script: () => 'done\0' });
  await w.run('--no-verify');
  await w.run('--check', 'false');
  expect((await w.cli(['sessions', 'fork'])).code).toBe(0);
  expect((await w.cli(['runs', 'list', '--json'])).json.runs.map(({ verdict }) => verdict)).toEqual(['rejected', null]);
});
