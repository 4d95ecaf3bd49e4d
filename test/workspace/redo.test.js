import { chmodSync, closeSync, openSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { beforeEach, describe, expect, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { during, gitIn, initRepository, sh, stepping, treeOf } from '../support/steps.js';
import { hasProgram, put, requires, requiresSandbox, start, world } from '../support/world.js';

beforeEach(requiresSandbox);

const write = (path, content) => call('write_file', { path, content });
const save = (path, content) => (w) => put(join(w.workspace, path), content);
const undo = (w, ...flags) => w.cli(['runs', 'undo', 'last', ...flags]);
const redo = (w) => w.cli(['runs', 'redo', 'last']);

describe("a person's work during a command", () => {
  test('comes back with a redo, and their repository is never deleted', async () => {
    function work(w) {
      save('notes', 'mine')(w);
      save('side/idea', 'an idea')(w);
      initRepository(join(w.workspace, 'side'));
    }
    const w = await stepping([during(work, { after: 'echo run > a' })], { files: { a: 'old', notes: 'draft' } });
    await w.run();
    const after = treeOf(w.workspace);
    const { code, stdout, stderr } = await undo(w);
    expect([code, stdout]).toEqual([0, 'Took back 2 files: a, notes\nKept whole, as repositories: side\n']);
    expect(stderr).toMatch(/heddle runs redo \w+/);
    expect(treeOf(w.workspace).side).toEqual(after.side);
    expect(gitIn(join(w.workspace, 'side'))('show', 'HEAD:idea')).toBe('an idea');
    expect((await redo(w)).stdout).toBe('Brought back 2 files: a, notes\n');
    expect(treeOf(w.workspace)).toEqual(after);
  });

  test('is shown at a terminal, which asks first, and --keep leaves it', async () => {
    const steps = [write('b', 'new'), during(save('notes', 'mine'))];
    const w = await stepping(steps, { files: { notes: 'draft' } });
    await w.run();
    const refused = w.terminal(['runs', 'undo', 'last']);
    await expect.poll(refused.output).toContain('Go ahead?');
    expect(refused.output()).toMatch(/restore {2}notes {2}\(changed during a command\)\s+remove {3}b\s/);
    refused.child.stdin.write('n\n');
    expect([(await refused.done).code > 0, w.read('notes'), w.has('b')]).toEqual([true, 'mine', true]);

    const { code, stdout } = await w.terminal(['runs', 'undo', 'last', '--keep', 'notes']).done;
    expect([code, w.read('notes'), w.has('b')]).toEqual([0, 'mine', false]);
    expect(stdout).toMatch(/This undo will:\s+remove {3}b\s.*Took back 1 file/s);
    expect((await undo(w, '--keep', 'nots')).stderr).toContain('did not change nots');
  });

  test('is not lost when they save again while the question is open', async () => {
    const w = await stepping([sh('echo run > a')], { files: { a: 'old' } });
    await w.run();
    const asking = w.terminal(['runs', 'undo', 'last']);
    await expect.poll(asking.output).toContain('Go ahead?');
    save('a', 'mine')(w);
    asking.child.stdin.write('y\n');
    expect([(await asking.done).code, w.read('a')]).toEqual([1, 'mine']);
  });

  test('can be recovered although the same command replaced it', async () => {
    async function work(w) {
      save('a', 'mine')(w);
      using db = new DatabaseSync(join(w.home, 'snapshots', readdirSync(join(w.home, 'snapshots')).sort()[0]));
      await expect.poll(() => db.prepare("SELECT 1 FROM interim WHERE path = 'a'").get()).toBeDefined();
    }
    const w = await stepping([during(work, { after: 'echo run > a' })], { files: { a: 'old' } });
    await w.run();
    expect((await w.cli(['runs', 'recover', 'a'])).stdout).toMatch(
      /^1 .* before step 1 .*\n2 .* during step 1 .*\n3 .* after step 1/,
    );
    await w.cli(['runs', 'recover', 'a', '2']);
    expect([w.read('a.v2'), w.read('a')]).toEqual(['mine', 'run\n']);
    expect((await w.cli(['runs', 'recover', 'a', '1', '--out', 'a'])).stderr).toContain('exists already');
    expect((await w.cli(['runs', 'recover', 'a', '4'])).stderr).toContain('versions 1 to 3');
  });
});

test('a redo leaves what was changed after the undo, and a dry run changes nothing', async () => {
  const w = await stepping([sh('echo 1 > a; echo 1 > b'), sh('echo 2 > b; rm c')], {
    files: { a: '0', b: '0', c: '0' },
  });
  await w.run();
  expect((await undo(w, '--dry-run', '--json')).json).toMatchObject({ restored: ['a', 'b', 'c'], removed: [] });
  expect(w.has('c')).toBe(false);
  await undo(w);
  save('a', 'mine')(w);
  expect(await redo(w)).toMatchObject({ code: 1 });
  expect([w.read('a'), w.read('b'), w.has('c')]).toEqual(['mine', '2\n', false]);
});

test('/undo goes back turn by turn, and /redo forward again', async () => {
  const w = await world({ script: [write('a', '1'), 'done', write('a', '2'), 'done'], files: { a: '0' } });
  const lines = ['/redo', 'One', 'Two', '/undo', '/undo', '!cp a zero', '/redo', '!cp a one', '/redo', '/redo'];
  const { stderr } = await w.cli(['chat'], { input: `${lines.join('\n')}\n` });
  expect([w.read('zero'), w.read('one'), w.read('a')]).toEqual(['0', '1', '2']);
  expect(stderr.match(/No turn of this session is undone/g)).toHaveLength(2);
});

test('/undo names the way past a turn that it cannot take back, and tells the model of no undo', async () => {
  const w = await world({ script: [write('a', '1'), 'done', write('b', '1'), 'done', 'done'] });
  const { stderr } = await w.cli(['chat'], { input: 'One\nTwo\n!echo mine > b\n/undo\nThree\n' });
  expect(stderr).toMatch(/To go on to the turn before: \/undo \w+/);
  expect(w.requests.at(-1).raw).not.toContain('has undone');
});

describe('a database', () => {
  const open = (w) => new DatabaseSync(join(w.workspace, 'app.db'));
  const insert = (db, rows) =>
    db.exec(
      `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows}) INSERT INTO t SELECT randomblob(500) FROM n`,
    );
  const state = (db) => [
    db.prepare('PRAGMA integrity_check').get().integrity_check,
    db.prepare('SELECT count(*) AS n FROM t').get().n,
  ];

  /** The user's app, which has the database open. It is a process of its own, so that it can die without closing. */
  async function app(w) {
    const program = `const db = new (require('node:sqlite').DatabaseSync)('app.db');
      require('node:readline').createInterface({ input: process.stdin }).on('line', (sql) => console.log(db.exec(sql)));`;
    const started = start(process.execPath, ['--no-warnings', '-e', program], { cwd: w.workspace, input: null });
    async function exec(sql) {
      const seen = started.output().length;
      started.child.stdin.write(`${sql}\n`);
      await expect.poll(() => started.output().length, { interval: 5 }).toBeGreaterThan(seen);
    }
    await exec('PRAGMA journal_mode = WAL; CREATE TABLE t (b); CREATE INDEX i ON t (b)');
    const kill = () => started.child.kill('SIGKILL') && started.done;
    return { exec, insert: (rows) => insert({ exec: (sql) => exec(sql) }, rows), kill };
  }

  test('that its app has open is left whole, and goes back whole once it is closed', async () => {
    const work = async () => {
      await mine.insert(300);
      await mine.exec('PRAGMA wal_checkpoint(RESTART)');
      await mine.insert(5);
    };
    const w = await stepping([during(work, { after: 'echo run > a' })]);
    const mine = await app(w);
    await mine.insert(100);
    await w.run();
    const { code, stdout } = await undo(w);
    expect([code, w.has('a')]).toEqual([1, false]);
    expect(stdout).toContain('a program has app.db open');

    await mine.kill();
    expect((await undo(w)).code).toBe(0);
    const copy = join(w.folder, 'copy');
    for (const name of ['app.db', 'app.db-wal']) put(join(copy, name), w.read(name, null));
    using undone = open({ workspace: copy });
    expect(state(undone)).toEqual(['ok', 100]);
    await redo(w);
    using redone = open(w);
    expect(state(redone)).toEqual(['ok', 405]);
  });

  test('of which any file has changed since is left whole', async () => {
    const w = await stepping([during(() => mine.exec('PRAGMA wal_checkpoint(FULL)'))]);
    const mine = await app(w);
    await mine.insert(100);
    await w.run();
    // The command saw only the main file change, and this changes only the log.
    await mine.insert(7);
    await mine.kill();
    expect((await undo(w)).stdout).toMatch(
      /Conflict: app\.db .*app\.db-wal cannot go along, and the database app\.db must stay whole/,
    );
    using db = open(w);
    expect(state(db)).toEqual(['ok', 107]);
  });

  test('whose main file a command deleted is not put beside a later log', async () => {
    const w = await stepping([sh('rm app.db')]);
    const mine = await app(w);
    await mine.insert(50);
    await w.run();
    expect((await undo(w)).stdout).toContain('a program has app.db open');
    await mine.exec('PRAGMA wal_checkpoint(RESTART)');
    await mine.insert(5);
    await mine.kill();
    expect([(await undo(w)).code, w.has('app.db')]).toEqual([1, false]);
  });

  test.each([
    ['is known by its files', { 'data/PG_VERSION': '18', 'data/global/x': '' }],
    ['git ignores', { '.gitignore': 'data' }],
  ])('in a folder that %s is left whole while it is open, or if any of it is newer', async (_, files) => {
    const w = await stepping([during(save('data/table', '2'), { after: 'echo run > a' })], {
      files: { ...files, 'data/table': '1', 'data/log': '1' },
    });
    initRepository(w.workspace);
    await w.run();
    const file = openSync(join(w.workspace, 'data/log'), 'a');
    await undo(w);
    expect([w.has('a'), w.read('data/table')]).toEqual([false, '2']);
    closeSync(file);
    await undo(w);
    expect(w.read('data/table')).toBe('1');
    await redo(w);
    save('data/log', '2')(w);
    await undo(w);
    expect(w.read('data/table')).toBe('2');
  });

  test('that a command deleted comes back with its log', async () => {
    const w = await stepping([sh('rm app.db*')]);
    const mine = await app(w);
    await mine.insert(50);
    await mine.kill();
    await w.run();
    await undo(w);
    using db = open(w);
    expect(state(db)).toEqual(['ok', 50]);
  });
});

describe('a large file', () => {
  const byGoal = ({ said: [goal], results }) => results[0] ?? sh(goal);
  const size = (w, path) => statSync(join(w.workspace, path), { throwIfNoEntry: false })?.size;

  test('that an earlier run made comes back after a command deletes it', async () => {
    const w = await world({ script: byGoal });
    await w.cli(['run', 'yes | head -c 150000000 > data']);
    await w.cli(['run', 'rm data']);
    expect(size(w, 'data')).toBe(undefined);
    expect([(await undo(w)).code, size(w, 'data')]).toEqual([0, 150_000_000]);
  });

  test('is read-only to a later run if there is no room to keep it', async () => {
    const w = await world({ script: byGoal });
    put(join(w.home, 'config.toml'), '[snapshots]\nmax_file_mb = 0.001\nmax_total_mb = 0.002');
    await w.cli(['run', 'seq 1 1000 > data']);
    await w.cli(['run', 'rm data']);
    expect(w.read('data')).toMatch(/\n1000\n$/);
  });

  test('that undo removes comes back with a redo', async () => {
    const w = await stepping([during(save('download', 'x'.repeat(5000)))]);
    put(join(w.home, 'config.toml'), '[snapshots]\nmax_file_mb = 0.001');
    await w.run();
    for (const _ of [1, 2]) {
      expect([(await undo(w)).code, w.has('download')]).toEqual([0, false]);
      expect([(await redo(w)).code, size(w, 'download')]).toEqual([0, 5000]);
    }
  });
});

describe('kill -9', () => {
  /** Runs Heddle, and kills it as it enters one of these system calls for the nth time. */
  const killedAt = (w, calls, nth, args) =>
    start(
      'strace',
      [
        '-o/dev/null',
        `-etrace=${calls}`,
        `-einject=${calls}:signal=KILL:when=${nth}`,
        process.execPath,
        launcher(),
        ...args,
      ],
      { cwd: w.workspace, env: w.env },
    ).done;
  beforeEach((context) => requires(context, hasProgram('strace'), 'apt-get install strace'));

  test('during an edit leaves no temporary file behind for long', async () => {
    const w = await stepping([write('d/a', 'new')], { files: { 'd/a': 'old' } });
    await w.cli(['doctor']);
    await killedAt(w, 'rename,renameat,renameat2', 1, ['run', 'go']);
    expect(readdirSync(join(w.workspace, 'd'))).toEqual([expect.stringMatching(/^\.heddle-/), 'a']);
    await w.resume();
    await undo(w);
    expect([readdirSync(join(w.workspace, 'd')), w.read('d/a')]).toEqual([['a'], 'old']);
  });

  test('at any point of an undo lets a retry finish, or a redo', async () => {
    const change = 'rm -r d f; echo x > d; mkdir f; echo x > f/g; chmod 500 f; echo 1 > a; chmod 700 m; echo 1 > m/n';
    const w = await stepping([sh(change), sh('echo 2 > a')], { files: { a: '0', 'd/e/b': 'b', f: 'f', 'm/n': '0' } });
    chmodSync(join(w.workspace, 'd/e'), 0o750);
    const before = treeOf(w.workspace);
    await w.run();
    const after = treeOf(w.workspace);
    const heddle = await w.open();
    const finish = async (verb, tree) => {
      expect((await heddle.invoke(`runs ${verb}`, { run: 'last' })).value.conflicts).toEqual([]);
      expect(treeOf(w.workspace)).toEqual(tree);
    };
    let kills = 0;
    for (const calls of ['rename,renameat,renameat2', 'chmod,fchmodat', 'rmdir']) {
      for (let nth = 1; (await killedAt(w, calls, nth, ['runs', 'undo', 'last'])).code !== 0; nth++) {
        if (kills++ % 3 !== 0) await finish('undo', before);
        await finish('redo', after);
      }
      await finish('redo', after);
    }
    expect(kills).toBeGreaterThan(7);
  });
});

test('damaged snapshots are named with the repair, and do not block the shell', async () => {
  const w = await world({
    script: ({ said: [goal], results }) => results[0] ?? sh(goal),
    files: { a: 'x'.repeat(50_000) },
  });
  await w.cli(['run', 'echo 1 > a']);
  const path = join(w.home, 'snapshots', readdirSync(join(w.home, 'snapshots'))[0]);
  truncateSync(path, 10_000);
  const doctor = await w.cli(['doctor']);
  expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringMatching(/PROBLEM +snapshots .*damaged.*delete it/)]);
  expect((await undo(w)).stderr).toContain(`are damaged (${path})`);

  const { stderr } = await w.cli(['run', 'echo 2 > a']);
  expect([stderr.includes(`kept the old file as ${path}.damaged`), w.read('a')]).toEqual([true, '2\n']);
  await undo(w);
  expect([w.read('a'), (await w.cli(['doctor'])).stdout]).toEqual(['1\n', expect.stringMatching(/ok +snapshots/)]);
});

test('deleting a session that changed nothing leaves no copy of its workspace', async () => {
  const w = await stepping([sh('true')], { files: { a: 'a rare phrase' } });
  await w.run();
  const copies = () =>
    readdirSync(join(w.home, 'snapshots')).filter((name) =>
      readFileSync(join(w.home, 'snapshots', name)).includes('a rare phrase'),
    );
  expect(copies()).toHaveLength(1);
  await w.cli(['sessions', 'delete', 'last', '--yes']);
  expect(copies()).toEqual([]);
});
