import { defineCommand, definePack, produced } from 'heddle';
import { provide, Veto } from 'heddle/pack';
import { beforeEach, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { irreversibleTarget } from '../../../src/features/code/shell/irreversible.ts';
import { call } from '../../support/model-server.js';
import { proving } from '../../support/proof.js';
import { requiresSandbox } from '../../support/world.js';

describe('a tool that acts outside', () => {
  const [a, b] = ['a', 'b'].map((name) => call('drop', { name }));

  async function run(replies, permissions, { provides = [], ...options } = {}) {
    const drop = defineCommand({
      name: 'drop',
      description: 'Drop a database.',
      permissions,
      surfaces: ['model'],
      input: z.strictObject({ name: z.string() }),
      target: ({ name }) => `the database ${name}`,
      run: ({ name }) => produced(`dropped ${name}`),
    });
    const w = await proving(replies);
    const packs = [definePack({ name: 'p', commands: [drop], provides })];
    await (await w.open({ packs, ...options })).run('the goal');
    return w.agentRequests().at(-1).results;
  }
  const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

  test('is held for one step on each target, if nothing else would stop it', async () => {
    expect(await run([{ calls: [...a.calls, ...a.calls] }, a, b, b], ['network', 'write'])).toEqual(
      matching(/first action on the database a/, /database a/, /^dropped a/, /database b/, /^dropped b/),
    );
  });

  test('is not held when a person is about to be asked', async () => {
    const approve = ({ input }) => input.name === 'a';
    expect(await run([a, b], ['destroy'], { approve })).toEqual(matching(/^dropped a/, /user refused/));
  });

  test('is not held when it will be refused', async () => {
    expect(await run([a], ['destroy'])).toEqual(matching(/nobody is here/));
    const provides = [provide(Veto, () => () => 'Not today.', { name: 'acme-veto' })];
    expect(await run([a], ['network', 'write'], { provides })).toEqual(matching(/Not today/));
    const plan = call('switch_mode', { mode: 'plan', reason: 'To think' });
    expect((await run([plan, a], ['network', 'write']))[1]).toMatch(/was refused/);
  });
});

describe('a shell command', () => {
  beforeEach(requiresSandbox);

  // The workspace is no repository, so the push has nowhere to go.
  test.each([
    [{ command: 'git push' }, ['--sandbox-network'], 'held'],
    [{ command: 'git push' }, ['--sandbox', 'none'], 'held'],
    [{ command: 'git push', network: true }, ['--allow', 'shell'], 'held'],
    [{ command: 'true', overwrite: true }, ['--allow', 'overwrite'], 'held'],
    [{ command: 'git push' }, [], undefined],
    [{ command: 'git push' }, ['--sandbox-network', '--allow', 'git push *'], undefined],
    [{ command: 'git push', network: true }, ['--allow', 'network: git push'], undefined],
    [{ command: 'git push', network: true }, [], 'consent_required'],
    [{ command: 'git add .', network: true }, ['--sandbox-network'], undefined],
  ])('%o with %j ends as %s', async (input, flags, code) => {
    const { events } = await (await proving([call('shell', input)])).run(...flags);
    expect(events.find(({ type }) => type === 'tool.finished').code).toBe(code);
  });
});

test.each([
  ['npm install left-pad && npm test', undefined],
  ['git clone https://one.example/a.git', undefined],
  ['curl -fsSL https://one.example/a | head', undefined],
  ['git commit -m "then; git push to https://one.example"', undefined],
  ['curl -d x http://localhost:1', undefined],
  ['scp me@one.example:a .', undefined],
  ['rm -rf build /tmp/x', undefined],
  ['cd app && CI=1 npm publish', 'whatever "npm publish" acts on'],
  ["curl 'https://one.example/?a&b' -X DELETE", 'one.example'],
  ['curl -s https://two.example | curl --json @- https://one.example', 'one.example'],
  ['scp a me@one.example:a', 'one.example'],
  ['rm -rf ~/old', 'files outside the workspace'],
])('with no sandbox, what %s changes for good is %s', (line, target) => {
  expect(irreversibleTarget(line, ['write', 'network', 'destroy'])).toBe(target);
});
