import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { definePack, produced } from 'heddle';
import { CurrentRun, copies, Runner, shellArgv } from 'heddle/pack';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { commit, git } from '../support/repository.js';
import { put, requiresSandbox, world } from '../support/world.js';

beforeEach(requiresSandbox);

const FILES = { 'a.txt': 'one\n', 'src/b.txt': 'two\n', 'node_modules/dep/index.js': 'a package\n' };
const file = (text) => ({ kind: 'file', mode: 0o644, content: Buffer.from(text) });

/** Has a run's tool do `work` with a copy, and with a function that runs a command on it. */
async function withCopy(w, work, config) {
  let outcome;
  async function run(_input, ctx) {
    await using copy = await (await ctx.require(copies)).copyWorkspace(ctx);
    async function sh(command) {
      const chunks = [];
      const onOutput = (data) => chunks.push(data);
      await (await (await copy.ctx.require(Runner)).spawn({ argv: shellArgv(command), onOutput })).exited;
      return chunks.join('');
    }
    [outcome] = await Promise.allSettled([work(copy, sh, ctx.bound(CurrentRun))]);
    return produced('done');
  }
  const packs = [definePack({ name: 'copying', commands: [tool('work', ['read'], run)] })];
  await (await w.open({ packs, config })).run('go');
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

const copying = (files = FILES) => world({ files, script: [call('work', {}), 'done'] });

test("commands see a copy at the workspace's own path, and can change nothing real", async () => {
  const w = await copying();
  commit(w.workspace, { '.gitignore': 'node_modules\n' });
  const head = git(w.workspace, ['rev-parse', 'HEAD']);
  const output = await withCopy(w, (_copy, sh) =>
    sh(`pwd; git rev-parse HEAD; echo new > ${w.workspace}/a.txt; echo new > node_modules/dep/index.js
      cat a.txt node_modules/dep/index.js; rm -r src; touch .git/planted 2>/dev/null || echo refused`),
  );
  expect(output).toBe(`${w.workspace}\n${head}\nnew\nnew\nrefused\n`);
  expect(Object.keys(FILES).map((path) => w.read(path))).toEqual(Object.values(FILES));
});

test('a copy stays as it was while a person goes on editing', async () => {
  const w = await copying();
  const output = await withCopy(w, (_copy, sh) => {
    put(join(w.workspace, 'a.txt'), 'edited\n');
    put(join(w.workspace, 'c.txt'), 'added\n');
    return sh('cat *.txt');
  });
  expect(output).toBe('one\n');
});

test('a reset takes back what commands did, and writes through no link that they left', async () => {
  const w = await copying();
  put(join(w.folder, 'outside/b.txt'), 'not yours\n');
  const outputs = await withCopy(w, async (copy, sh) => {
    await sh(`echo junk > a.txt; mkdir out; touch out/x; rm -r src; ln -s ${w.folder}/outside src`);
    copy.reset(
      new Map([
        ['src/b.txt', file('old\n')],
        ['new/c.txt', file('new\n')],
        ['a.txt', undefined],
      ]),
    );
    const list = 'grep -r --exclude-dir=node_modules . . | sort; ls -d out new src 2>/dev/null';
    const replaced = await sh(list);
    copy.reset(new Map());
    return [replaced, await sh(list)];
  });
  expect(outputs).toEqual(['./new/c.txt:new\n./src/b.txt:old\nnew\nsrc\n', './a.txt:one\n./src/b.txt:two\nsrc\n']);
  expect(w.read('../outside/b.txt')).toBe('not yours\n');
});

test("Heddle's own folder stays hidden in a copy, even among the installed packages", async () => {
  const w = await copying();
  const home = join(w.workspace, 'node_modules/home');
  put(join(home, 'private.txt'), 'private');
  symlinkSync(home, w.home);
  expect(await withCopy(w, (_copy, sh) => sh('cat node_modules/home/private.txt 2>/dev/null; echo end'))).toBe('end\n');
});

test("a copy's changes are applied as one step, which undo takes back", async () => {
  const w = await copying();
  const applied = await withCopy(w, async (copy, sh, run) => {
    await sh('echo new > a.txt; rm src/b.txt; mkdir lib; echo added > lib/c.txt');
    put(join(w.workspace, 'mine.txt'), 'mine');
    return copy.apply(run);
  });
  expect(applied.sort()).toEqual(['a.txt', 'lib/c.txt', 'src/b.txt']);
  expect([w.read('a.txt'), w.has('src/b.txt'), w.read('lib/c.txt')]).toEqual(['new\n', false, 'added\n']);
  await w.cli(['runs', 'undo', 'last']);
  expect([w.read('a.txt'), w.read('src/b.txt'), w.has('lib'), w.read('mine.txt')]).toEqual([
    'one\n',
    'two\n',
    false,
    'mine',
  ]);
});

test.for([
  ['a person has changed one of its files too', 'echo theirs > src/b.txt', /has changed src\/b\.txt too/],
  ['it holds a file that makes programs run', 'touch heddle.toml', /heddle\.toml is read-only/],
])('nothing is applied if %s', async ([, command, message]) => {
  const w = await copying();
  const applying = withCopy(w, async (copy, sh, run) => {
    await sh(`echo new > a.txt; ${command}`);
    put(join(w.workspace, 'src/b.txt'), 'mine\n');
    return copy.apply(run);
  });
  await expect(applying).rejects.toThrow(message);
  expect([w.read('a.txt'), w.read('src/b.txt')]).toEqual(['one\n', 'mine\n']);
});

test('with no sandbox the copy is at a path of its own, and links to the installed packages', async () => {
  const w = await copying();
  const work = async (copy, sh) => [copy.isInPlace, await sh('echo new > a.txt; pwd; cat node_modules/dep/index.js')];
  expect(await withCopy(w, work, { sandbox: { mode: 'none' } })).toEqual([
    false,
    expect.stringMatching(/heddle-copy-.*\na package\n$/),
  ]);
  expect(w.read('a.txt')).toBe('one\n');
});
