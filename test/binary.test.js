// The real `heddle`: the launcher and the bundle, in a process of their own. Nearly every other test runs the source.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { definePack, produced } from 'heddle';
import { expect, test } from 'vitest';
import { call, hang } from './support/model-server.js';
import { tool } from './support/pack.js';
import { sh } from './support/steps.js';
import { root, world } from './support/world.js';

test.for([[['--help']], [['runs', 'show', '--help']], [['rnu']], [['run', '--bad', '--json']], [['runs', 'list']]])(
  'it answers %j as the source does in process',
  async ([args]) => {
    const w = await world();
    const outputOf = ({ code, stdout, stderr }) => ({ code, stdout, stderr });
    expect(outputOf(await w.spawn(args).done)).toEqual(outputOf(await w.cli(args)));
  },
);

test('it finds its own programs and data: the supervisor, the readers and the catalogue', async () => {
  const w = await world({
    binary: true,
    format: 'anthropic',
    env: { HEDDLE_MODEL: 'anthropic/claude-haiku-4-5', HEDDLE_EMBEDDER: 'none' },
    files: { 'birds.md': '# Birds\n\nThe heron wades.' },
    script: [sh('echo from the shell'), call('read_file', { path: 'birds.md' }), 'done'],
  });
  const { code, result } = await w.run();
  expect([code, result.answer]).toEqual([0, 'done']);
  expect(w.requests.at(-1).results).toEqual([
    expect.stringContaining('from the shell'),
    expect.stringContaining('wades'),
  ]);
  expect(result.usage.costUsd).toBeGreaterThan(0);
  await w.cli(['index', 'birds.md']);
  expect((await w.cli(['search', 'heron'])).stdout).toContain('The heron wades.');
});

test('a signal ends its run, which is stored as cancelled', async () => {
  const w = await world({ script: [hang] });
  const { child, done } = w.spawn(['run', 'go', '--json']);
  await w.untilRequests(1);
  child.kill('SIGTERM');
  expect(await done).toMatchObject({ code: 130, result: { stop: 'cancelled' } });
  expect((await w.cli(['runs', 'list', '--json'])).json.runs).toMatchObject([{ status: 'cancelled' }]);
});

test('compiled code is cached by the kind of command, in a folder of this user alone', async () => {
  const w = await world({ binary: true });
  const env = { TMPDIR: w.user };
  const folder = join(w.user, `heddle-compiled-${process.getuid()}`);
  await w.cli(['run', '--help'], { env });
  expect([readdirSync(folder), statSync(folder).mode & 0o777]).toEqual([['other'], 0o700]);
  await w.cli(['run', 'go'], { env });
  expect(readdirSync(folder).sort()).toEqual(['other', 'run']);
});

test('in process, by contrast, a stack trace points into src/', async () => {
  const packs = [definePack({ name: 'p', commands: [tool('trace', ['read'], () => produced(new Error().stack))] })];
  const heddle = await (await world()).open({ packs });
  expect((await heddle.invoke('trace', {})).value).toMatch(new RegExp(`${root}src/kernel/[\\w/-]+\\.ts:\\d+:\\d+`));
});
