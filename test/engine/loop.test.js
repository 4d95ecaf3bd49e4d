import { setTimeout as sleep } from 'node:timers/promises';
import { definePack, produced } from 'heddle';
import { Prompt, provide } from 'heddle/pack';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { call } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { isJudge, isPlanner } from '../support/verification.js';
import { put, world } from '../support/world.js';

const list = call('list_files', {});

test('reads in one reply run at the same time, and everything else in order', async () => {
  const order = [];
  const both = Promise.withResolvers();
  const traced = (name, permission, work) =>
    tool(
      name,
      [permission],
      async ({ id }) => {
        order.push(`+${id}`);
        await work(id);
        order.push(`-${id}`);
        return produced(id);
      },
      { id: z.string() },
    );
  // The first read cannot end until the second has, so running them in turn would hang.
  const look = traced('peek', 'read', (id) => (id === 'a' ? both.promise : setImmediate(both.resolve)));
  const change = traced('change', 'write', () => sleep(10));
  const calls = Object.entries({ a: 'peek', b: 'peek', c: 'change', d: 'change', e: 'peek' }).map(([id, name]) => ({
    name,
    args: { id },
  }));
  const w = await world({ script: [{ calls }, 'done'] });
  await (await w.open({ packs: [definePack({ name: 'p', commands: [look, change] })] })).run('go');
  expect(order.join(' ')).toBe('+a +b -b -a +c -c +d -d +e -e');
  expect(w.requests[1].results).toEqual(['a', 'b', 'c', 'd', 'e']);
});

test.each([
  ['max_steps', 'MAX_STEPS', '--max-steps'],
  ['max_calls', 'MAX_CALLS', '--max-calls'],
])('%s takes effect from each source, and a stronger source wins', async (key, variable, flag) => {
  const w = await world({ script: [list] });
  const limitWith = async (flags = [], env = {}) => {
    w.requests.length = 0;
    const { result } = await w.cli(['run', 'go', '--json', ...flags], { env });
    expect(result).toMatchObject({ stop: 'budget_exhausted', cause: { code: key, limit: w.requests.length } });
    return w.requests.length;
  };
  put(`${w.home}/config.toml`, `[agent]\n${key} = 5\n`);
  expect(await limitWith()).toBe(5);
  put(`${w.workspace}/heddle.toml`, `[agent]\n${key} = 4\n`);
  expect(await limitWith()).toBe(4);
  expect(await limitWith([], { [`HEDDLE_${variable}`]: '3' })).toBe(3);
  expect(await limitWith([flag, '2'], { [`HEDDLE_${variable}`]: '3' })).toBe(2);
});

test('a run that sets no limit still ends, at 100 steps', async () => {
  const w = await world({ files: { a: 'a' }, script: [call('read_file', { path: 'a' })] });
  expect(await (await w.open()).run('go')).toMatchObject({
    stop: 'budget_exhausted',
    cause: { code: 'max_steps', limit: 100 },
  });
});

test('retries count as calls, and never pass the limit', async () => {
  const w = await world({ script: [{ status: 503, headers: { 'retry-after': '0' } }] });
  const { result } = await w.run('--max-calls', '3');
  expect(w.requests).toHaveLength(3);
  expect(result.cause.message).toMatch(/limit of 3 model calls.*HTTP 503/);
});

test('the third failure of one call brings a nudge, and a fourth is not run', async () => {
  let runs = 0;
  const flaky = tool(
    'flaky',
    ['read'],
    () => {
      runs++;
      throw new Error('no luck');
    },
    { a: z.int(), b: z.int() },
  );
  const again = call('flaky', { a: 1, b: 2 });
  const w = await world({
    script: [again, call('flaky', '{"b": 2, "a": 1}'), again, again, call('flaky', { a: 9, b: 9 }), 'done'],
  });
  const result = await (await w.open({ packs: [definePack({ name: 'p', commands: [flaky] })] })).run('go');
  expect(result.stop).toBe('answered');
  expect(w.requests[2].said).toEqual(['go']);
  expect(w.requests[3].said.at(-1)).toContain('failed 3 times in a row');
  expect(w.requests[4].results.at(-1)).toContain('Not run');
  expect(runs).toBe(4);
});

test('a failing call may be tried again after something has changed', async () => {
  const read = call('read_file', { path: 'a.txt' });
  const mend = { calls: [...call('write_file', { path: 'a.txt', content: 'there' }).calls, ...read.calls] };
  const w = await world({ script: [read, read, read, mend, 'done'] });
  const { result } = await w.run();
  expect(w.requests[4].results.at(-1)).toBe('there');
  expect(result.files).toEqual(['a.txt']);
});

test('each request extends the one before it', async () => {
  const w = await world({ files: { a: 'a' }, script: [list, {}, call('nope', {}), list, list] });
  await w.run('--max-steps', '6');
  for (const [index, { body }] of w.requests.slice(1).entries()) {
    const before = w.requests[index].body;
    expect(body.tools).toEqual(before.tools);
    expect(body.messages.slice(0, before.messages.length)).toEqual(before.messages);
  }
});

test('an answer that was cut off is asked for again, not taken as final', async () => {
  const w = await world({ script: [{ text: 'The answer is', finish: 'length' }, 'Four.'] });
  expect((await w.run()).result).toMatchObject({ stop: 'answered', answer: 'Four.' });
  expect(w.requests[1].said.at(-1)).toContain('cut off');
});

test('the model sees what a command observes, never what it renders', async () => {
  const both = { ...tool('both', ['read'], () => produced({ n: 1 })), render: () => 'for people' };
  const w = await world({ script: [call('both', {}), 'done'] });
  await (await w.open({ packs: [definePack({ name: 'p', commands: [both] })] })).run('go');
  expect(w.requests[1].results).toEqual(['{"n":1}']);
});

test("a tool's huge output is clipped to both ends, and never inside a character", async () => {
  const loud = tool('loud', ['read'], ({ pad }) => produced(`${'x'.repeat(pad)}${'😀'.repeat(100_000)}end`), {
    pad: z.int(),
  });
  const w = await world({ script: [{ calls: [0, 1].map((pad) => ({ name: 'loud', args: { pad } })) }, 'done'] });
  expect((await (await w.open({ packs: [definePack({ name: 'p', commands: [loud] })] })).run('go')).stop).toBe(
    'answered',
  );
  for (const text of w.requests[1].results) {
    expect(text.length).toBeLessThanOrEqual(30_000);
    expect(text).toMatch(/^x?😀+\n\[… \d+ characters left out …\]\n😀+end$/u);
  }
});

test('a pack replaces a prompt by name, and values go into prompts literally', async () => {
  const system = provide(Prompt, () => (values) => `Be brief. ${values.workspace}`, {
    name: 'agent.system',
    replaces: true,
  });
  const w = await world({ files: { "$& $' $$/a": '' } });
  const heddle = await w.open({ packs: [definePack({ name: 'p', provides: [system] })] });
  await heddle.run('go', { workspace: `${w.workspace}/$& $' $$` });
  expect(w.requests[0].system).toMatch(/^Be brief\. /);
  expect(w.requests[0].system).toContain(`${w.workspace}/$& $' $$`);
});

test('with default settings, an ordinary run is neither held nor sent back', async () => {
  const script = [call('read_file', { path: 'a.txt' }), call('write_file', { path: 'b.txt', content: 'b' }), 'done'];
  const w = await world({ files: { 'a.txt': 'a' }, script });
  expect((await w.run()).result).toMatchObject({ stop: 'answered', files: ['b.txt'] });
  const roleOf = (request) => (isPlanner(request) ? 'planner' : isJudge(request) ? 'judge' : 'agent');
  // The criteria are asked for beside the request that follows the first change.
  const roles = w.allRequests.map(roleOf);
  expect([roles.splice(2, 2).sort(), roles]).toEqual([
    ['agent', 'planner'],
    ['agent', 'agent', 'judge'],
  ]);
});
