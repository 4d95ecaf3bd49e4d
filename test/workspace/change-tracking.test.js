import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { during, gitIn, initRepository, sh, stepping, treeOf } from '../support/steps.js';
import { hasProgram, put, requires, requiresSandbox, start, world } from '../support/world.js';

beforeEach(requiresSandbox);

const undo = (w, ...flags) => w.cli(['runs', 'undo', 'last', ...flags]);
const save = (path, content) => (w) => put(join(w.workspace, path), content);
const byGoal = ({ said: [goal], results }) => (results.length > 0 ? 'done' : sh(goal));

/** Enough files that a step goes by the watcher, and the first snapshot by git. */
const MANY = Object.fromEntries(Array.from({ length: 1100 }, (_, i) => [`many/${i % 10}/${i}`, `file ${i}\n`]));

/** The number of rows in a table of the snapshots. */
function rowsOf(w, table) {
  const name =
    existsSync(join(w.home, 'snapshots')) &&
    readdirSync(join(w.home, 'snapshots')).find((file) => file.endsWith('.db'));
  using db = name ? new DatabaseSync(join(w.home, 'snapshots', name), { readOnly: true }) : undefined;
  return db?.prepare(`SELECT count(*) AS n FROM ${table}`).get().n ?? 0;
}

describe('in a large tree', () => {
  test('a step looks only at what changed', async (context) => {
    requires(context, hasProgram('strace'), 'apt-get install strace');
    const looks = async (steps) => {
      const w = await stepping(
        Array.from({ length: steps }, (_, i) => sh(`echo ${i} > a`)),
        { files: MANY },
      );
      const log = join(w.folder, 'log');
      const args = [`-o${log}`, '-etrace=%file', process.execPath, launcher(), 'run', 'go'];
      await start('strace', args, { cwd: w.workspace, env: w.env }).done;
      expect(w.read('a')).toBe(`${steps - 1}\n`);
      const count = (pattern) => readFileSync(log, 'utf8').match(pattern).length;
      return { files: count(/workspace\/many\/\d\/\d/g), folders: count(/workspace\/many\/\d".*O_DIRECTORY/g) };
    };
    // The first snapshot may be begun twice, but neither a scan nor a listing of the folders is made for each step.
    const [few, more] = [await looks(2), await looks(62)];
    expect((more.files - few.files) / 1100).toBeLessThan(10);
    expect((more.folders - few.folders) / 10).toBeLessThan(30);
  });

  test('undo is exact, whatever is moved, replaced or made again', async () => {
    const path = fc.constantFrom('a', 'd', 'd/e', 'd/e/c', 'many/1', 'many/1/11', 'new/deep/f');
    const command = fc.oneof(
      fc.tuple(path, fc.nat(9)).map(([p, n]) => `mkdir -p "$(dirname ${p})"; echo ${n} >> ${p}`),
      path.map((p) => `rm -rf ${p}`),
      path.map((p) => `rm -rf ${p}; mkdir -p ${p}`),
      path.map((p) => `chmod 700 ${p}`),
      fc.tuple(path, path).map(([p, q]) => `mv ${p} ${q}`),
      fc.tuple(path, path).map(([p, q]) => `rm -rf ${q}; ln -s ${p} ${q}`),
      path.map((p) => `for f in ${p}/*; do test -f $f && echo more >> $f; done`),
    );
    const steps = [];
    const script = () => steps.shift() ?? 'done';
    const w = await world({ script, files: { ...MANY, 'more/x': '', a: '1', 'd/e/c': '2' } });
    for (let i = 0; i < 200; i++) put(join(w.workspace, `more/${i}`), '');
    const [before, heddle] = [treeOf(w.workspace), await w.open()];
    const runs = fc.array(fc.array(command, { minLength: 1, maxLength: 3 }), { minLength: 4, maxLength: 8 });
    const property = fc.asyncProperty(runs, async (lines) => {
      steps.push(...lines.map((line) => sh(line.join('; '))));
      const { runId } = await heddle.run('go');
      expect((await heddle.invoke('runs undo', { run: runId })).value).toMatchObject({ conflicts: [], uncertain: [] });
      expect(treeOf(w.workspace)).toEqual(before);
    });
    await fc.assert(property, { seed: 2, numRuns: 12, endOnFailure: true });
  });

  test('a change is found although more events came than the queue holds', async () => {
    const limit = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
    // Heddle runs in this process, so it hears nothing while this blocks.
    const flood = (w) =>
      execFileSync(
        'sh',
        ['-c', `exec 3>x 4>y; for i in $(seq ${limit}); do echo >&3; echo >&4; done; rm x y; echo late > many/3/3`],
        { cwd: w.workspace },
      );
    const w = await stepping([sh('true'), during(flood)], { files: MANY });
    expect((await (await w.open()).run('go')).files).toEqual(['many/3/3']);
  });

  test('a write through a hard link is found', async () => {
    const steps = [sh('echo 1 >> node_modules/link'), sh('ln many/2/2 two; echo 2 >> two')];
    const w = await stepping(steps, { files: { ...MANY, 'node_modules/x': '' } });
    linkSync(join(w.workspace, 'many/1/1'), join(w.workspace, 'node_modules/link'));
    expect((await w.run()).result.files.sort()).toEqual(['many/1/1', 'many/2/2', 'two']);
  });

  test('a write that brings no event is found when the run ends', async () => {
    const map = `python3 -c "import mmap; f = open('many/5/5', 'r+b'); mmap.mmap(f.fileno(), 0)[:4] = b'FILE'"`;
    const w = await stepping([sh(map), save('mine', 'mine')], { files: MANY });
    await w.run();
    expect([w.read('many/5/5'), (await undo(w)).stderr]).toEqual([
      'FILE 5\n',
      expect.stringContaining('them: many/5/5. '),
    ]);
    await undo(w, '--uncertain');
    expect([w.read('many/5/5'), w.read('mine')]).toEqual(['file 5\n', 'mine']);
  });

  test('a repository that the user makes between steps is protected', async () => {
    const w = await stepping(
      [sh('true'), (w) => void initRepository(join(w.workspace, 'many/4')), sh('rm -rf many/4/.git')],
      { files: MANY },
    );
    await w.run();
    expect(gitIn(join(w.workspace, 'many/4'))('log', '--format=%s')).toBe('First');
  });

  test('what git stores is not copied, and is safe when git lets go of it', async () => {
    const w = await world({ script: byGoal, files: { ...MANY, '.gitattributes': 'dos eol=crlf', dos: 'a\r\n' } });
    const git = initRepository(w.workspace);
    put(join(w.workspace, 'many/0/0'), 'not committed');
    await w.cli(['run', 'true']);
    expect(rowsOf(w, 'contents')).toBe(2);

    git('rm', '-rq', '--cached', 'many/1');
    git('commit', '-q', '--amend', '-m', 'Without');
    git('reflog', 'expire', '--expire=now', '--all');
    git('gc', '-q', '--prune=now');
    const { '.git': _, ...before } = treeOf(w.workspace);
    await w.cli(['run', 'rm -r many dos']);
    rmSync(join(w.workspace, '.git'), { recursive: true });
    expect([(await undo(w)).code, treeOf(w.workspace)]).toEqual([0, before]);
  });

  test('the first snapshot is taken while the model thinks', async () => {
    const think = async (w) => void (await expect.poll(() => rowsOf(w, 'entries')).toBe(1111));
    const w = await stepping([think, save('many/0/0', 'mine'), sh('rm many/0/0')], { files: MANY });
    await w.run();
    await undo(w);
    expect(w.read('many/0/0')).toBe('mine');
  });
});

describe('in folders that tools make again', () => {
  test('tracked files are covered, and other changes are named', async () => {
    const tracked = { 'Cargo.toml': '', 'target/notes.md': 'notes', 'test/fixtures/node_modules/a/index.js': 'a' };
    const steps = [sh('rm -rf target; cd test/fixtures/node_modules; echo run | tee a/index.js > a/other.js')];
    const w = await stepping(steps, { files: tracked });
    initRepository(w.workspace);
    for (const path of ['target/debug/app', 'test/fixtures/node_modules/a/other.js', 'node_modules/b/index.js'])
      save(path, 'built')(w);
    const changed = ['target/notes.md', 'test/fixtures/node_modules/a/index.js'];
    expect((await w.run()).result.files.sort()).toEqual(changed);
    expect((await w.cli(['runs', 'diff'])).stderr).toContain(
      'what changed in target, test/fixtures/node_modules, which',
    );
    expect((await undo(w)).stdout).toMatch(
      /^Took back 2 files.*\nCannot be taken back: what changed in target, test\/fixtures\/node_modules, other/,
    );
    expect([...changed.map((path) => w.read(path)), w.has('target/debug')]).toEqual(['notes', 'a', false]);
  });

  test('a change to tracked files alone is not named as beyond undo, nor is a cache', async () => {
    const w = await stepping([sh('echo run > node_modules/a; mkdir __pycache__ node_modules/b/__pycache__')], {
      files: { 'node_modules/a': 'a' },
    });
    initRepository(w.workspace);
    // Heddle itself replaces a link to a package cache with a copy.
    for (const path of ['cache/c', 'workspace/node_modules/b/b']) put(join(w.folder, path), '');
    linkSync(join(w.folder, 'cache/c'), join(w.workspace, 'node_modules/b/c'));
    await w.run();
    expect((await undo(w)).stdout).toBe('Took back 1 file: node_modules/a\n');
  });

  test('a repository that the user puts there in mid-run is covered, and a renamed folder is not removed', async () => {
    const clone = (w) =>
      void [save('node_modules/mine/a', 'a')(w), initRepository(join(w.workspace, 'node_modules/mine'))];
    const w = await stepping([sh('true'), clone, sh('rm -r node_modules; mv .next old')], {
      files: { 'node_modules/x': '', '.next/y': '' },
    });
    await w.run();
    await undo(w);
    expect([gitIn(join(w.workspace, 'node_modules/mine'))('log', '--format=%s'), w.has('old/y')]).toEqual([
      'First',
      true,
    ]);
  });

  test('a repository is covered whole, with its history', async () => {
    const w = await stepping([sh('rm -rf .venv')], { files: { '.venv/src/lib/a.py': 'a', '.venv/lib/b.py': 'b' } });
    const git = initRepository(join(w.workspace, '.venv/src/lib'));
    save('.venv/src/lib/draft.py', 'not committed')(w);
    expect((await w.run()).result.files.sort()).toEqual(['.venv/src/lib/a.py', '.venv/src/lib/draft.py']);
    await undo(w);
    expect([git('log', '--format=%s'), git('status', '--short'), git('fsck')]).toEqual(['First', '?? draft.py', '']);
  });
});

describe('output that git ignores', () => {
  const files = {
    '.gitignore': 'dist\ncoverage/\n.env\n*.log',
    'a.js': 'old\n',
    'dist/a.js': 'old\n',
    '.env': 'A=1\n',
  };

  test('is undone, but is not shown as the work of the run', async () => {
    const build = 'echo new | tee a.js dist/a.js .env > test.log; mkdir coverage; seq 999 > coverage/lcov';
    const w = await stepping([sh(build), call('write_file', { path: 'dist/note', content: 'x' })], { files });
    initRepository(w.workspace);
    expect((await w.run()).result.files.sort()).toEqual(['.env', 'a.js', 'dist/note']);
    const diff = await w.cli(['runs', 'diff', '--json']);
    expect(diff.json.files.map(({ path }) => path)).toEqual(['.env', 'a.js', 'dist/note']);
    expect((await w.cli(['runs', 'diff'])).stderr).toContain('Not shown: 3 git-ignored files');
    expect((await w.cli(['runs', 'diff', '--ignored', '--json'])).json.files).toHaveLength(6);

    save('test.log', 'run again by the user')(w);
    const { code, stdout } = await undo(w);
    expect([code, w.read('dist/a.js'), w.has('coverage')]).toEqual([0, 'old\n', false]);
    expect(stdout).toContain(
      'Took back 2 git-ignored files (coverage/, dist/)\nLeft whole, as changed since or in use: 1 git-ignored file (test.log)',
    );
  });

  test('is named when a command removes it, and a file of rules cannot hide itself', async () => {
    const w = await stepping([sh('rm -r dist; mkdir hid; echo "*" > hid/.gitignore; touch hid/x')], { files });
    initRepository(w.workspace);
    const { result, events } = await w.run();
    expect(result.files.sort()).toEqual(['hid/.gitignore', 'hid/x']);
    expect(events.map(({ message }) => message)).toContain(
      'That removed 1 git-ignored file (dist/). Undo can bring that back.',
    );
  });

  test('is left out of the verdict', async () => {
    const check = 'echo built > dist/a.test.js; grep -q new *.js';
    const w = await stepping([sh(`echo new > a.js; echo stale > dist/a.test.js`)], {
      files: { ...files, 'a.test.js': 'test', 'dist/a.test.js': '' },
    });
    initRepository(w.workspace);
    const { result } = await w.run('--check', check);
    expect([result.receipt.altered, result.receipt.checks[0].passed, result.files]).toEqual([[], true, ['a.js']]);
  });
});

describe('runs in folders that nest', () => {
  const sub = (w, name, goal) => w.spawn(['run', goal, '--workspace', name]);

  test('take turns, so that each owns its changes', async () => {
    let other;
    async function startOther() {
      other = sub(w, 'sub', 'echo b > b');
      await expect.poll(other.output).toContain('Waiting for another run');
    }
    function script({ said: [goal], results }) {
      if (results.length > 0) return 'done';
      return goal === 'the goal' ? during(startOther, { after: 'echo a > a' })(w) : sh(goal);
    }
    const w = await world({ script, files: { 'sub/x': '' } });
    const { result } = await w.run();
    await other.done;
    await w.cli(['runs', 'undo', result.runId]);
    expect([result.files, w.has('a'), w.read('sub/b')]).toEqual([['a'], false, 'b\n']);
  });

  test('do not wait for each other when they are side by side', async () => {
    const w = await world({ script: byGoal, files: { 'p/x': '', 'q/x': '' } });
    const waiting = sub(w, 'p', 'touch began; until test -e go; do sleep 0.02; done');
    await expect.poll(() => w.has('p/began')).toBe(true);
    await sub(w, 'q', 'touch done').done;
    save('p/go', '')(w);
    expect([w.has('q/done'), (await waiting.done).code]).toEqual([true, 0]);
  });
});
