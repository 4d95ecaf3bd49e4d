import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { built } from '../support/build.js';
import { call, hang } from '../support/model-server.js';
import { networkEnv, put, root, start, tempFolder, world } from '../support/world.js';

const SLOW = { timeout: 600_000 };
const script = ({ said: [goal], results }) =>
  goal === 'hang' ? hang : (results[0] ?? call('grep', { pattern: 'heron' }));
const npmEnv = { ...networkEnv, HOME: process.env.HOME, PATH: process.env.PATH };
const sh = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env: npmEnv, encoding: 'utf8', stdio: 'pipe' });

/** A PATH that has Node 20 first. */
function oldNodePath() {
  const folder = join(root, 'node_modules/.cache/node-20');
  put(join(folder, 'package.json'), '{"dependencies":{"node":"20"},"allowScripts":{"node":true}}');
  sh(folder, 'npm', 'install', '--prefer-offline');
  return [join(folder, 'node_modules/.bin'), process.env.PATH].join(delimiter);
}

/** The project as it stands, committed to a repository of its own. */
function freshRepository() {
  const folder = tempFolder();
  const files = sh(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((file) => file && statSync(join(root, file), { throwIfNoEntry: false })))
    cpSync(join(root, file), join(folder, file));
  sh(folder, 'git', 'init', '-q');
  sh(folder, 'git', 'add', '.');
  sh(
    folder,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-qm',
    'all',
  );
  return folder;
}

async function install(specifier, PATH) {
  const w = await world({ script, files: { 'note.txt': 'heron' }, env: { ...npmEnv, PATH } });
  const app = join(w.folder, 'app');
  put(join(app, 'package.json'), '{"type":"module"}');
  execFileSync('npm', ['install', '--prefer-offline', specifier], {
    cwd: app,
    env: { ...npmEnv, PATH },
    stdio: 'pipe',
  });
  const heddle = (args, env) =>
    start(join(app, 'node_modules/.bin/heddle'), args, { cwd: w.workspace, env: { ...w.env, ...env } });
  return { ...w, app, heddle };
}

async function expectItRunsOnBothNodes({ heddle, app }) {
  const newNode = { PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) };
  expect(await heddle(['run', 'find', '--quiet'], newNode).done).toMatchObject({
    code: 0,
    stdout: 'note.txt:1: heron\n',
    stderr: '',
  });
  const first = await heddle(['run', 'find', '--quiet']).done;
  expect(first).toMatchObject({
    code: 0,
    stdout: 'note.txt:1: heron\n',
    stderr: expect.stringMatching(/this is v20.*Fetching Node 24/),
  });
  expect((await heddle(['run', 'find', '--quiet']).done).stderr).toBe('');
  expect(Number.parseInt(sh(app, 'du', '-sk', 'node_modules'), 10)).toBeLessThan(100_000);
}

test(
  'a packed package runs a goal on Node 20 and 24, and its launcher passes signals and deaths on',
  SLOW,
  async () => {
    const folder = tempFolder();
    // Packed from a copy, because packing in place would rebuild the bundle under the other tests.
    for (const name of ['bin', 'dist', 'types', 'package.json'])
      cpSync(join(built('notices', 'types'), name), join(folder, name), { recursive: true });
    sh(folder, 'npm', 'pkg', 'delete', 'scripts.prepare');
    const w = await install(join(folder, sh(folder, 'npm', 'pack', '--silent').trim()), oldNodePath());
    await expectItRunsOnBothNodes(w);
    const installed = readdirSync(join(w.app, 'node_modules/heddle'), { recursive: true });
    expect(installed).toContain('dist/THIRD-PARTY-NOTICES.txt');
    expect(installed.filter((path) => /^(src|dist\/\.)/.test(path))).toEqual([]);
    expect((await w.heddle(['run', '--bad']).done).code).toBe(2);

    for (const [signal, code] of [
      ['SIGTERM', 130],
      ['SIGKILL', null],
    ]) {
      const before = w.requests.length;
      const { child, done } = w.heddle(['run', 'hang', '--json']);
      await expect.poll(() => w.requests.length, { timeout: 20_000 }).toBe(before + 1);
      child.kill(signal);
      // This settles only when the newer Node has closed the pipes too.
      const ended = await done;
      expect([ended.code, ended.result.stop]).toEqual([code, 'cancelled']);
    }

    put(
      join(w.app, 'use.ts'),
      `import { defineCommand, open, produced } from 'heddle';
     import { Prompt, provide } from 'heddle/pack';
     import * as z from 'zod';
     const input = z.object({ n: z.number() });
     const twice = defineCommand({ name: 'twice', description: 'x', permissions: ['read'], input, run: ({ n }) => produced(n * 2), render: (n) => n.toFixed() });
     const provides = [provide(Prompt, () => ({ date }) => date ?? '', { name: 'agent.system', replaces: true })];
     await using heddle = await open({ packs: [{ name: 'p', commands: [twice], provides }] });
     export const answer: string = (await heddle.run('go', { maxSteps: 1 })).answer;
     // @ts-expect-error
     await heddle.run('go', { maxSteps: 'one' });`,
    );
    const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
    expect(
      sh(
        w.app,
        join(root, 'node_modules/.bin/tsc'),
        '--noEmit',
        '--strict',
        '--module',
        'nodenext',
        '--target',
        'esnext',
        ...types,
        'use.ts',
      ),
    ).toBe('');
  },
);

test('an install from a git URL runs a goal on Node 20 and 24', SLOW, async () => {
  await expectItRunsOnBothNodes(await install(`git+file://${freshRepository()}`, oldNodePath()));
});

test('npm start installs, builds and runs in a fresh clone on Node 20, and builds only once', SLOW, async () => {
  const clone = freshRepository();
  const w = await world({
    script,
    files: { 'note.txt': 'heron' },
    env: { ...npmEnv, PATH: oldNodePath(), npm_config_prefer_offline: 'true' },
  });
  const npmStart = () =>
    start('npm', ['--prefix', clone, 'start', '--', 'find'], { cwd: w.workspace, env: w.env }).done;
  expect(await npmStart()).toMatchObject({ code: 0, stdout: expect.stringMatching(/note\.txt:1: heron\n$/) });
  const builtAt = statSync(join(clone, 'dist/cli.js')).mtimeMs;
  expect((await npmStart()).stderr).not.toMatch(/building|Fetching/i);
  expect(statSync(join(clone, 'dist/cli.js')).mtimeMs).toBe(builtAt);
});
