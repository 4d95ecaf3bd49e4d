import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { beforeEach, expect, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { gitIn, sh, stepping, treeOf } from '../support/steps.js';
import { put, requires, requiresSandbox, root, start, tempFolder, world } from '../support/world.js';

beforeEach(requiresSandbox);

const write = (path, content) => call('write_file', { path, content });
const user = (path, content) => (w) => put(join(w.workspace, path), content);
const undo = (w, ...flags) => w.cli(['runs', 'undo', 'last', ...flags]);

test('undo restores the exact tree, whatever the steps did', { timeout: 180_000 }, async () => {
  const path = fc.constantFrom('a', '.env', 'd', 'd/b', 'd/e', 'd/e/c', 'empty', 'link', 'sp ace', 'new/deep/f');
  const command = fc.oneof(
    fc
      .tuple(path, fc.constantFrom('1', '2', '\\000\\377'))
      .map(([p, text]) => `mkdir -p "$(dirname '${p}')"; printf '${text}' > '${p}'`),
    path.map((p) => `rm -rf '${p}'`),
    path.map((p) => `rm -rf '${p}'; mkdir -p '${p}'`),
    fc.tuple(path, fc.constantFrom('700', '755', '711')).map(([p, mode]) => `chmod ${mode} '${p}'`),
    fc.tuple(path, path).map(([p, q]) => `mv '${p}' '${q}'`),
    fc.tuple(path, path).map(([p, q]) => `rm -rf '${q}'; ln -s '${p}' '${q}'`),
  );
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.array(command, { minLength: 1, maxLength: 3 }).map((lines) => sh(lines.join('; '))) },
    path.map((p) => write(p, 'tool')),
  );
  let changed = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 5 }), async (steps) => {
    const w = await stepping(steps, {
      files: { a: '1', '.gitignore': '.env', '.env': 'KEY', 'd/b': 'x\r\n', 'd/e/c': '2', 'sp ace': '' },
    });
    chmodSync(join(w.workspace, '.env'), 0o600);
    mkdirSync(join(w.workspace, 'empty'));
    symlinkSync('d/b', join(w.workspace, 'link'));
    const before = treeOf(w.workspace);
    const heddle = await w.open();
    const { runId, files } = await heddle.run('go');
    changed += Number(files.length > 0);
    expect((await heddle.invoke('runs undo', { run: runId })).value).toMatchObject({
      conflicts: [],
      kept: [],
      uncertain: [],
    });
    expect(treeOf(w.workspace)).toEqual(before);
    await heddle.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
  expect(changed).toBeGreaterThan(25);
});

test("the user's work after the run survives an undo, and a conflict is named", async () => {
  const w = await stepping([sh('echo run > a; echo run > b; mkdir made; echo run > made/c')], {
    files: { a: 'old', b: 'old' },
  });
  expect((await w.run()).result.files.toSorted()).toEqual(['a', 'b', 'made/c']);
  put(join(w.workspace, 'b'), 'mine');
  put(join(w.workspace, 'made/mine'), 'mine');
  expect(await undo(w)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Took back 2 files: a, made\/c\nConflict: b .*someone else after step 1/),
  });
  expect([w.read('a'), w.read('b'), readdirSync(join(w.workspace, 'made'))]).toEqual(['old', 'mine', ['mine']]);
});

test('what the user or another run changes between steps is neither attributed nor undone', async () => {
  const other = (w) => w.cli(['call', 'write_file', 'other', '--content', 'theirs']);
  const w = await stepping([sh('echo 1 > a'), user('mine', 'mine'), user('b', 'mine\n'), other, sh('echo run >> b')], {
    files: { b: 'old\n' },
  });
  expect((await w.run()).result.files).toEqual(['a', 'b']);
  expect((await w.cli(['runs', 'diff'])).stdout).toMatch(/\+1\n.* mine\n\+run\n$/s);
  expect((await undo(w)).code).toBe(0);
  expect([w.has('a'), w.read('b'), w.read('mine'), w.read('other')]).toEqual([false, 'mine\n', 'mine', 'theirs']);
});

test('two runs in one workspace take turns at writing, so each owns only its own changes', async () => {
  const script = ({ said: [name], results }) =>
    results.length < 3 ? sh(`echo x > ${name}${results.length}; sleep 0.1`) : 'done';
  const w = await world({ script });
  const [a, b] = await Promise.all(['a', 'b'].map(async (name) => (await w.cli(['run', name, '--json'])).result));
  expect([a.files, b.files]).toEqual([
    ['a0', 'a1', 'a2'],
    ['b0', 'b1', 'b2'],
  ]);
  await w.cli(['runs', 'undo', a.runId]);
  expect(readdirSync(w.workspace)).toEqual(['b0', 'b1', 'b2']);
});

test('--to keeps the earlier steps, a second undo goes on, and the diff is a patch that git applies', async () => {
  const files = { a: '1\n', gone: 'x\n', 'node_modules/p/i.js': 'old\n' };
  const w = await stepping(
    [
      write('a', '2\n'),
      write('node_modules/p/i.js', 'new\n'),
      sh('echo 3 > a; rm gone; printf end > "n w"; chmod +x "n w"'),
    ],
    { files },
  );
  await w.run();
  const after = treeOf(w.workspace);
  put(join(w.folder, 'run.patch'), (await w.cli(['runs', 'diff', 'last'])).stdout);
  await undo(w, '--to', '1');
  expect([w.read('a'), w.has('gone'), w.read('node_modules/p/i.js')]).toEqual(['2\n', true, 'old\n']);
  await undo(w);
  expect([w.read('a'), (await undo(w)).stdout]).toEqual(['1\n', 'No file was taken back.\n']);
  gitIn(w.workspace)('apply', '../run.patch');
  expect(treeOf(w.workspace)).toEqual(after);
});

test('undo never writes through a link that now stands where a folder was', async () => {
  const w = await stepping([sh('rm d/a')], { files: { 'd/a': 'a' } });
  await w.run();
  const elsewhere = tempFolder();
  rmSync(join(w.workspace, 'd'), { recursive: true });
  symlinkSync(elsewhere, join(w.workspace, 'd'));
  expect([(await undo(w)).code, readdirSync(elsewhere)]).toEqual([1, []]);
});

test("a background job's changes between steps are uncertain, and are taken back only on request", async () => {
  const release = async (w) => {
    put(join(w.workspace, 'go'), '');
    await expect.poll(() => w.has('precious'), { timeout: 20_000 }).toBe(false);
  };
  const w = await stepping([sh('(until test -e go; do sleep 0.02; done; rm precious) &'), release, write('b', 'b')], {
    files: { precious: 'kept' },
  });
  await w.run();
  expect((await undo(w)).stderr).toMatch(/may or may not have changed them: .*precious.*--uncertain/);
  expect([w.has('b'), w.has('precious')]).toEqual([false, false]);
  await undo(w, '--uncertain');
  expect(w.read('precious')).toBe('kept');
});

test("a conversation's /diff and /undo take --uncertain, and blame nobody for what a kill left uncertain", async () => {
  const w = await stepping([write('log', 'one\n'), sh('echo two >> log; touch began; sleep 600')]);
  const { child, done } = w.spawn(['run', 'go']);
  await expect.poll(() => w.has('began'), { timeout: 20_000, interval: 10 }).toBe(true);
  child.kill('SIGKILL');
  await done;
  const input = '/undo\n/diff --uncertain\n/undo --uncertain\n';
  const { stdout, stderr } = await w.cli(['chat', '--resume', 'last'], { input });
  expect(stdout).toMatch(/log is not fully taken back, because a later change .*\+two.*Took back 2 files/s);
  expect(stderr.match(/Pass --uncertain/g)).toHaveLength(1);
  expect(w.has('log')).toBe(false);
});

test('a step that a kill cut short can still be taken back', async () => {
  const w = await stepping([sh('rm precious; sleep 600')], { files: { precious: 'kept' } });
  const { child, done } = w.spawn(['run', 'go']);
  await expect.poll(() => w.has('precious'), { timeout: 20_000 }).toBe(false);
  expect((await undo(w)).stderr).toContain('still going');
  child.kill('SIGKILL');
  await done;
  await undo(w, '--uncertain');
  expect(w.read('precious')).toBe('kept');
});

test.each([
  ['max_total_mb = 0.001', /add up to over/],
  ['max_files = 1', /over 1 files/],
])('past %s a shell step counts as overwrite, while an edit of one file does not', async (limit, cause) => {
  const steps = [
    sh('rm big'),
    write('small', 'new'),
    { raw: (response) => response.destroy() },
    sh('rm big; git init -q'),
  ];
  const w = await stepping(steps, { files: { big: 'x'.repeat(2000), small: '' } });
  put(join(w.home, 'config.toml'), `[models]\nretries = 0\n[snapshots]\n${limit}`);
  await w.run();
  expect(w.results()[0]).toMatch(cause);
  expect([w.results()[0].includes('consent (overwrite)'), w.has('big'), w.read('small')]).toEqual([true, true, 'new']);
  await w.run('--allow', 'overwrite');
  expect([w.has('big'), w.has('.git')]).toEqual([false, false]);
});

test('old snapshots are pruned, and undo then says so', async () => {
  const w = await world({
    files: { a: 'ancient content' },
    script: ({ said: [goal], results }) => (results.length ? 'done' : sh(`echo ${goal} > a`)),
  });
  const { runId } = (await w.cli(['run', 'one', '--json'])).result;
  const open = () => new DatabaseSync(join(w.home, 'snapshots', readdirSync(join(w.home, 'snapshots'))[0]));
  const db = open();
  db.exec("UPDATE changes SET at = 1; DELETE FROM marks WHERE name = 'pruned'");
  await w.cli(['run', 'two']);
  expect(
    db
      .prepare('SELECT cast(bytes AS TEXT) AS text FROM contents ORDER BY 1')
      .all()
      .map(({ text }) => text),
  ).toEqual(['one\n', 'two\n']);
  db.close();
  expect((await w.cli(['runs', 'undo', runId])).stderr).toContain('they were pruned');
  await undo(w);
  expect(w.read('a')).toBe('one\n');
});

test('a full filesystem loses nothing: not in a write, an undo, or a snapshot', async (context) => {
  const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', tempFolder()]).status === 0;
  requires(context, canMount, 'on Linux, apt-get install util-linux and allow user namespaces');
  const replies = { grow: write('a', 'y'.repeat(900_000)), shrink: write('a', 'small'), wipe: sh('rm -r ./*') };
  const w = await world({ script: ({ said: [goal], results }) => results[0] ?? replies[goal] });
  const shell = `mount -t tmpfs -o size=600k none "$PWD" && cd "$PWD" && yes | head -c 400000 > a
    "$@" run grow --quiet; ls -A; wc -c < a
    "$@" run shrink --quiet; yes | head -c 500000 > filler; "$@" runs undo last; cat a; echo
    rm filler; "$@" runs undo last; wc -c < a
    export HEDDLE_HOME="$HEDDLE_HOME-small"; mkdir "$HEDDLE_HOME"; mount -t tmpfs -o size=500k none "$HEDDLE_HOME"
    "$@" run wipe --quiet 2>&1; wc -c < a`;
  const args = ['-rm', 'sh', '-c', shell, 'sh', process.execPath, launcher()];
  const { stdout } = await start('unshare', args, { cwd: w.workspace, env: w.env }).done;
  expect(stdout).toMatch(
    /^Error: .*disk is full. It is unchanged\.\na\n400000\n.*Conflict: a .*disk is full.*\nsmall\nTook back 1 file: a\n400000\n.*is full.*\n400000\n$/s,
  );
});

test('a moved repository stays whole where it is, if it is to be kept', async () => {
  const w = await stepping([sh('mv p q')], { files: { 'p/.git/HEAD': 'x', 'p/a': 'a' } });
  await w.run();
  const after = treeOf(w.workspace);
  expect((await undo(w, '--dry-run')).stdout).toContain('q/.git → p/.git');
  expect((await undo(w, '--keep', '../q')).stderr).toContain('did not change ../q');
  await undo(w, '--keep', 'q');
  expect(treeOf(w.workspace)).toEqual(after);
});

test('a moved folder comes back with its repository, and source in a folder named venv is covered', async () => {
  const w = await stepping([sh('mv p q; rm -r src'), sh('mv q r')], {
    files: { 'p/.git/HEAD': 'x', 'p/a': 'a', 'src/venv/f': 'f' },
  });
  const before = treeOf(w.workspace);
  await w.run();
  const after = treeOf(w.workspace);
  expect([(await undo(w)).stdout.includes('Kept'), treeOf(w.workspace)]).toEqual([false, before]);
  await w.cli(['runs', 'redo', 'last']);
  expect(treeOf(w.workspace)).toEqual(after);
});

test("a large file that one run built does not hold the next run's shell up", async () => {
  const w = await world({ script: ({ said: [goal], results }) => results[0] ?? sh(goal) });
  put(join(w.home, 'config.toml'), '[snapshots]\nmax_file_mb = 0.001');
  await w.cli(['run', 'seq 1 1000 > big']);
  await w.cli(['run', 'rm big']);
  expect(w.has('big')).toBe(false);
});

test("an idle Python interpreter does not make the user's changes uncertain", async () => {
  const w = await stepping([
    call('python', { code: 'import pickle\ndef f(): pass\nlen(pickle.dumps(f)) > 0' }),
    user('heddle.toml', '# mine'),
    write('a', 'a'),
  ]);
  await w.run();
  expect([w.results()[0], w.has('heddle.toml'), (await undo(w, '--json')).json.uncertain]).toEqual(['True', true, []]);
});

// Each file is a dump of a folder's snapshots in that format, and is never edited.
test.each([1, 2])('snapshots of format %i still diff, undo and redo', async (version) => {
  const w = await stepping([write('other', '')], { files: { a: 'new\n', made: 'x\n' } });
  const { runId } = (await w.run()).result;
  for (const name of ['a', 'made']) chmodSync(join(w.workspace, name), 0o644);
  const vault = join(w.home, 'snapshots', readdirSync(join(w.home, 'snapshots'))[0]);
  rmSync(vault);
  const db = new DatabaseSync(vault);
  db.exec(readFileSync(join(root, `test/stores/snapshots-${version}.sql`), 'utf8').replaceAll('RUN_ID', runId));
  db.close();
  expect((await w.cli(['runs', 'diff'])).stdout).toMatch(/-old\n\+new\n.*\+x\n$/s);
  expect([(await undo(w)).code, w.read('a'), w.has('made')]).toEqual([0, 'old\n', false]);
  expect([(await w.cli(['runs', 'redo', 'last'])).code, w.read('a'), w.read('made')]).toEqual([0, 'new\n', 'x\n']);
});

test('a run that the released version stored, with its snapshots, shows, diffs and is undone', async () => {
  const w = await world({ files: { a: 'new\n', b: 'two\n', 'made/d': 'x\n' } });
  for (const [path, mode] of Object.entries({ a: 0o644, b: 0o644, made: 0o755, 'made/d': 0o644 }))
    chmodSync(join(w.workspace, path), mode);
  symlinkSync('a', join(w.workspace, 'link'));
  mkdirSync(join(w.home, 'snapshots'), { recursive: true });
  const vault = `snapshots/${hash('sha256', w.workspace).slice(0, 24)}.db`;
  for (const [file, dump] of [
    ['heddle.db', 'format-2-changed'],
    [vault, 'snapshots-1-changed'],
  ]) {
    using db = new DatabaseSync(join(w.home, file), { enableForeignKeyConstraints: false });
    db.exec(readFileSync(join(root, `test/stores/${dump}.sql`), 'utf8').replaceAll('@WORKSPACE@', w.workspace));
  }
  expect((await w.cli(['runs', 'show', 'last'])).stdout).toMatch(/Change the files.*edit_file.*shell.*Done\./s);
  const { files, patch } = (await w.cli(['runs', 'diff', '--json'])).json;
  expect(files.map(({ path }) => path)).toEqual(['a', 'b', 'gone/c', 'link', 'made/d']);
  expect(patch).toContain('-one\n+two\n');
  expect((await undo(w)).code).toBe(0);
  expect([readdirSync(w.workspace), w.read('a'), w.read('b'), w.read('gone/c')]).toEqual([
    ['a', 'b', 'gone'],
    'old\n',
    'one\n',
    'kept\n',
  ]);
});

test("a run's background job stays its own while another run comes and goes", async () => {
  const script = ({ said: [goal], results }) =>
    results.length === 0 ? sh(goal) : goal === 'sleep 600 &' ? 'done' : later.promise;
  const later = Promise.withResolvers();
  const w = await world({ script, files: { precious: 'kept' } });
  const first = w.cli(['run', '(until test -e go; do sleep 0.02; done; rm go precious) &', '--json']);
  await w.untilRequests(2);
  await w.cli(['run', 'sleep 600 &']);
  put(join(w.workspace, 'go'), '');
  await expect.poll(() => w.has('precious')).toBe(false);
  later.resolve('done');
  await w.cli(['runs', 'undo', (await first).result.runId, '--uncertain']);
  expect(w.read('precious')).toBe('kept');
});
