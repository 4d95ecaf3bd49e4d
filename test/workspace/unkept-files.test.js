import { chmodSync, chownSync, linkSync, mkdirSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../support/model-server.js';
import { initRepository, sh, stepping, uniqueSleep } from '../support/steps.js';
import { cliAsUser } from '../support/unprivileged.js';
import { put, requiresSandbox } from '../support/world.js';

const LARGE = 101e6;
const HELD = 'Read-only to commands, because undo cannot keep what is too large or unreadable';
const MAKE = 'mkdir -p out; truncate -s 101M out/app.tmp; mv out/app.tmp out/app; echo more >> out/app; echo built';
const endOfRun = () => ({ calls: [], text: 'done' });

/** The file is sparse, so it takes no room. */
function putLarge({ workspace }, path) {
  put(join(workspace, path), 'precious');
  truncateSync(join(workspace, path), LARGE);
}

const sizeOf = ({ workspace }, path) => statSync(join(workspace, path)).size;
const limit = ({ home }, setting) => put(join(home, 'config.toml'), `[snapshots]\n${setting}`);

test.for(['this user', 'one who is not root'])(
  'for %s, commands run beside a large ignored file, and none can harm it',
  async (who, context) => {
    requiresSandbox(context);
    const harms = [
      'echo x >> data/raw/big.bin',
      ': > data/raw/big.bin',
      'rm data/raw/big.bin; true',
      'mv data/raw/big.bin moved',
      'echo x > new; mv new data/raw/big.bin',
      'ln data/raw/big.bin alias && echo x > alias',
      'chmod 0 data/raw/big.bin',
      'mv data/raw data/old',
      'mv data old',
      'rm -rf data',
    ];
    const w = await stepping(
      [
        sh('ls; wc -c < data/raw/big.bin; echo new > data/raw/notes; echo two > a'),
        call('commit', { message: 'Change', include: ['a'] }),
        call('python', { code: 'open("data/raw/big.bin", "w")' }),
        ...harms.map((harm) => sh(harm)),
      ],
      { files: { '.gitignore': 'data\n', a: 'one\n', 'data/small': 'small' } },
    );
    initRepository(w.workspace);
    putLarge(w, 'data/raw/big.bin');
    const cli = (...args) => (who === 'this user' ? w.cli(args) : cliAsUser(context, w, args));
    await cli('run', 'the goal');
    const [listed, committed, ...refused] = w.results();
    expect([listed, committed]).toEqual([`a\ndata\n${LARGE}`, expect.stringContaining('Committed 1 file')]);
    expect(refused).toEqual(Array(harms.length + 1).fill(expect.stringContaining(`${HELD}: data/raw/big.bin.`)));
    expect((await cli('runs', 'undo', 'last')).code).toBe(0);
    expect([sizeOf(w, 'data/raw/big.bin'), w.read('data/small'), w.read('a'), w.has('moved')]).toEqual([
      LARGE,
      'small',
      'one\n',
      false,
    ]);
  },
);

test('a folder or file that the user cannot read holds nothing up, and cannot be opened or moved', async (context) => {
  requiresSandbox(context);
  const files = { 'db/pg/data': 'rows', 'blind/file': 'x', key: 'key' };
  const w = await stepping(
    [
      sh('ls'),
      sh('chmod 700 db/pg; rm -rf db/pg'),
      sh('mv db gone'),
      sh('rm -f key'),
      sh('chmod 700 blind'),
      sh('mkdir mine; chmod 0 mine'),
      sh('chmod 700 mine; rmdir mine; echo cleaned'),
      endOfRun,
    ],
    { files },
  );
  const modes = { 'db/pg': 0, blind: 0o400, key: 0 };
  const setModes = (mode) => Object.keys(modes).map((path) => chmodSync(join(w.workspace, path), mode ?? modes[path]));
  setModes();
  onTestFinished(() => void setModes(0o700));
  await cliAsUser(context, w, ['run', 'the goal']);
  const held = (path) => expect.stringContaining(`${HELD}: ${path}.`);
  expect(w.results()).toEqual([
    'blind\ndb\nkey',
    held('db/pg'),
    held('db/pg'),
    held('key'),
    held('blind'),
    '[Exit code 0.]',
    'cleaned',
  ]);
  const { result } = await cliAsUser(context, w, ['run', 'the goal', '--json', '--read-only', '--check', 'ls']);
  expect(result.receipt.checks).toMatchObject([{ passed: true }]);
  setModes(0o700);
  expect(Object.keys(files).map((path) => w.read(path))).toEqual(Object.values(files));
});

test("a large file in another user's private folder does not keep root's sandbox from starting", async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('ls'), sh('mv pg gone')]);
  putLarge(w, 'pg/base/table');
  if (process.getuid() === 0) chownSync(join(w.workspace, 'pg'), 999, 999);
  chmodSync(join(w.workspace, 'pg'), 0o700);
  await w.run();
  expect(w.results()).toEqual(['pg', expect.stringContaining(HELD)]);
});

test('overwrite asks the user, and frees that one call', async (context) => {
  requiresSandbox(context);
  const w = await stepping([
    sh('rm a', { overwrite: true }),
    endOfRun,
    sh('rm a; mv b c', { overwrite: true }),
    sh('rm c'),
    endOfRun,
    sh('rm c'),
  ]);
  putLarge(w, 'a');
  putLarge(w, 'b');
  await w.run();
  expect([w.results()[0], w.has('a')]).toEqual([expect.stringContaining('consent (overwrite)'), true]);

  const asked = [];
  const heddle = await w.open({ approve: ({ permissions }) => asked.push(permissions) > 0 });
  await heddle.invoke('run', { goal: 'the goal' });
  expect([asked, w.has('a'), w.results()[1]]).toEqual([[['overwrite']], false, expect.stringContaining(`${HELD}: c.`)]);

  await w.run('--allow', 'overwrite');
  expect(w.has('c')).toBe(false);
});

test('a tool that no sandbox confines still needs consent', async () => {
  const w = await stepping([call('write_file', { path: 'big', content: '' })]);
  putLarge(w, 'big');
  await w.run();
  expect([w.results()[0], sizeOf(w, 'big')]).toEqual([
    expect.stringMatching(/consent \(overwrite\).*big is too large/),
    LARGE,
  ]);
});

test('with a sandbox that cannot start, a command still needs consent', async () => {
  const w = await stepping([sh('rm big')]);
  put(join(w.folder, 'bin/bwrap'), '#!/bin/sh\necho "bwrap: No permissions to create a new namespace" >&2; exit 1');
  chmodSync(join(w.folder, 'bin/bwrap'), 0o755);
  putLarge(w, 'big');
  await w.cli(['run', 'the goal'], { env: { PATH: `${w.folder}/bin:${w.env.PATH}`, HEDDLE_SANDBOX: 'auto' } });
  expect([w.results()[0], w.has('big')]).toEqual([expect.stringContaining("needs a person's consent"), true]);
});

test('a check cannot harm a large file either, and says why', async (context) => {
  requiresSandbox(context);
  const w = await stepping([]);
  putLarge(w, 'big');
  const { result } = await w.run('--check', 'rm big');
  expect([result.receipt.checks[0].output, w.has('big')]).toEqual([expect.stringContaining(HELD), true]);
});

test('what a run builds can be built again, in the background and by the next run, until the user replaces it', async (context) => {
  requiresSandbox(context);
  const w = await stepping(
    [
      sh(`until [ -e go ]; do sleep 0.05; done; ${MAKE}`, { background: true }),
      ({ workspace }) => put(join(workspace, 'go'), ''),
      call('job', { id: 1, waitSeconds: 60 }),
      sh(MAKE),
      sh('truncate -s 101M small'),
      endOfRun,
      sh(`${MAKE}; mv small grown`),
      sh('rm grown; echo gone'),
      () => putLarge(w, 'out/app'),
      sh('rm out/app'),
    ],
    { files: { small: 'kept' } },
  );
  await w.run();
  expect(w.results()[2]).toBe('built');
  await w.run();
  expect(w.results()).toEqual(['built', 'gone', expect.stringContaining(HELD)]);
});

test('large files in rebuildable folders stay writable', async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('rm -r target .venv; echo cleaned')], { files: { 'Cargo.toml': '' } });
  putLarge(w, 'target/debug/app');
  putLarge(w, '.venv/lib/torch.so');
  await w.run();
  expect(w.results()).toEqual(['cleaned']);
});

test('a large file that the user adds or replaces during a run is held, and jobs end only then', async (context) => {
  requiresSandbox(context);
  const w = await stepping([
    sh('true'),
    () => putLarge(w, 'added'),
    sh('rm added'),
    sh(uniqueSleep(), { background: true }),
    sh('true'),
    call('job', { id: 3 }),
    () => {
      putLarge(w, 'next');
      renameSync(join(w.workspace, 'next'), join(w.workspace, 'added'));
    },
    sh('rm added'),
  ]);
  const { events } = await w.run();
  expect([w.results()[1], w.results()[4], w.results()[5]]).toEqual([
    expect.stringContaining(HELD),
    '[Job 3 is running.]',
    expect.stringContaining(HELD),
  ]);
  expect(events.filter(({ message }) => message?.includes('restarted'))).toHaveLength(1);
});

test('thousands of large files are held by their folder, and the rest stays writable', async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('echo x > src/a; echo x > data/notes; echo written'), sh('rm data/scans/7/scan')], {
    files: { 'src/a': '' },
  });
  putLarge(w, 'src/model.bin');
  for (let index = 0; index < 4000; index++) {
    mkdirSync(join(w.workspace, `data/scans/${index}`), { recursive: true });
    linkSync(join(w.workspace, 'src/model.bin'), join(w.workspace, `data/scans/${index}/scan`));
  }
  await w.run();
  expect(w.results()).toEqual(['written', expect.stringContaining(`${HELD}: data/scans.`)]);
});

test.for(['max_files = 50', 'max_total_mb = 0.05'])(
  'past %s the data folder is held, and the source beside it is covered',
  async (setting, context) => {
    requiresSandbox(context);
    const images = Array.from({ length: 80 }, (_, index) => [`ml/images/${index % 8}/${index}`, 'x'.repeat(1000)]);
    const w = await stepping([sh('echo two > ml/train.py; echo written'), sh('rm -r ml/images')], {
      files: { 'ml/train.py': 'one', ...Object.fromEntries(images) },
    });
    limit(w, setting);
    await w.run();
    expect(w.results()).toEqual(['written', expect.stringContaining(`${HELD}: ml/images.`)]);
    expect((await w.cli(['runs', 'undo', 'last'])).code).toBe(0);
    expect([w.read('ml/train.py'), images.every(([path]) => w.has(path))]).toEqual(['one', true]);
  },
);

test('a build that takes the workspace over a limit can be repeated, and its other changes undone', async (context) => {
  requiresSandbox(context);
  const build = sh('mkdir -p out; for n in $(seq 80); do echo $RANDOM > out/$n; done; echo two > a; echo built');
  const w = await stepping([build, build], { files: { a: 'one' } });
  limit(w, 'max_files = 50');
  const { stderr } = await w.cli(['run', 'the goal']);
  expect([w.results(), stderr]).toEqual([['built', 'built'], expect.stringContaining('undo will not remove')]);
  await w.cli(['runs', 'undo', 'last']);
  expect(w.read('a')).toBe('one');
});

test.runIf(process.platform === 'linux')('a name that is not valid Unicode is held by its folder', async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('touch a; echo made'), sh('rm old/*')], { files: { 'old/plain': '' } });
  writeFileSync(Buffer.from(`${w.workspace}/old/caf\xe9`, 'latin1'), 'x');
  await w.run();
  expect(w.results()).toEqual(['made', expect.stringContaining(`${HELD}: old.`)]);
});
