import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { world } from '../../support/world.js';

test('runs list gives the verdict that stands, and none for a run that changed nothing and was not assessed', async () => {
  let replies;
  const w = await world({ script: () => replies.shift() ?? 'done' });
  const run = (script, ...flags) => {
    replies = script;
    return w.run(...flags);
  };
  const write = (path) => call('write_file', { path, content: 'x' });
  await run(['{"type":"assessed","verdict":"verified","files":["a"]}'], '--no-verify');
  await run([write('a.txt')], '--no-verify');
  await run([write('b.txt')], '--check', 'test -f c.txt');
  // The work goes on after a rejection, and is cut short.
  await run(['done', write('d.txt'), { status: 401 }], '--check', 'test -f c.txt');

  const { runs } = (await w.cli(['runs', 'list', '--json'])).json;
  expect(runs.map(({ verdict }) => verdict)).toEqual(['unchecked', 'rejected', 'unchecked', null]);
  expect((await w.cli(['runs', 'list'])).stdout).toMatch(/VERDICT +GOAL\n.*\n.*answered +rejected +the goal\n/);
});
