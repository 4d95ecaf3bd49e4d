import { join } from 'node:path';
import { expect, test } from 'vitest';
import { built } from './support/build.js';
import { call, hang } from './support/model-server.js';
import { put, start, world } from './support/world.js';

const readName = call('read_file', { path: 'name.txt' });

test('two runs at once in one process keep their own workspaces and budgets', async () => {
  const arrived = new Set();
  const together = Promise.withResolvers();
  const w = await world({
    files: { 'one/name.txt': 'first', 'two/name.txt': 'second' },
    async script({ said: [goal], results }) {
      if (arrived.add(goal).size === 2) together.resolve();
      await together.promise;
      if (results.length === 0) return call('write_file', { path: `${goal}.txt`, content: goal });
      return results.length < 5 ? readName : `${goal} saw ${results.at(-1)}`;
    },
    verify: false,
  });
  const heddle = await w.open();
  const seen = { a: [], b: [] };
  const runIn = (goal, folder, maxSteps) =>
    heddle.run(goal, { workspace: join(w.workspace, folder), maxSteps, onEvent: (event) => seen[goal].push(event) });
  const [a, b] = await Promise.all([runIn('a', 'one', 3), runIn('b', 'two', 20)]);

  expect(a).toMatchObject({ stop: 'budget_exhausted', files: ['a.txt'], usage: { modelCalls: 3 } });
  expect(b).toMatchObject({ stop: 'answered', answer: 'b saw second', files: ['b.txt'], usage: { modelCalls: 6 } });
  expect(w.requests.findLast(({ said }) => said[0] === 'a').results.at(-1)).toBe('first');
  expect(['one/a.txt', 'two/b.txt', 'one/b.txt', 'two/a.txt'].map(w.has)).toEqual([true, true, false, false]);
  expect(new Set(seen.a.map(({ runId }) => runId))).toEqual(new Set([a.runId]));
  expect(new Set(seen.b.map(({ runId }) => runId))).toEqual(new Set([b.runId]));
});

test('a stream gives the events in order, and the result last', async () => {
  const w = await world({ files: { 'name.txt': 'Ada' }, script: [readName, 'It is Ada.'] });
  const events = await Array.fromAsync((await w.open()).stream('Who?'));
  expect(events.map(({ type }) => type)).toEqual([
    'run.started',
    'step',
    'tool.started',
    'tool.finished',
    'text.delta',
    'text.delta',
    'step',
    'result',
  ]);
  expect(events.map(({ seq }) => seq)).toEqual(events.map(({ seq }) => seq).toSorted((a, b) => a - b));
  expect(events.at(-1)).toEqual({
    type: 'result',
    runId: events[0].runId,
    seq: expect.any(Number),
    sessionId: events[0].sessionId,
    stop: 'answered',
    answer: 'It is Ada.',
    verdict: 'unchecked',
    cause: null,
    question: null,
    receipt: { reason: 'There was nothing to verify.', criteria: [], checks: [], commands: [], altered: [] },
    files: [],
    traceId: null,
    usage: { modelCalls: 2, inputTokens: expect.any(Number), outputTokens: 20, costUsd: null },
  });
});

test('leaving a stream early cancels the run quietly', async () => {
  const heddle = await (await world({ script: [hang] })).open();
  for await (const _ of heddle.stream('wait')) break;
  expect((await heddle.invoke('runs list')).value.runs).toMatchObject([{ status: 'cancelled' }]);
});

test('closing cancels what is running, and later calls are refused', async () => {
  const w = await world({ script: [hang] });
  const heddle = await w.open();
  const running = heddle.run('wait');
  await expect.poll(() => w.requests.length).toBe(1);
  await heddle.close();
  expect((await running).stop).toBe('cancelled');
  await expect(heddle.run('again')).rejects.toThrow(/closed/);
});

test('a run that cannot start rejects with the cause, in a stream too', async () => {
  const heddle = await (await world()).open();
  await expect(heddle.run('go', { model: 'anthropic/any' })).rejects.toMatchObject({ code: 'not_ready' });
  await expect(Array.fromAsync(heddle.stream('go', { maxStep: 1 }))).rejects.toThrow('Did you mean "maxSteps"?');
});

test('open() refuses an option that it would ignore', async () => {
  await expect((await world()).open({ readOnly: true })).rejects.toThrow(/no option "readOnly".*options of run/);
});

test('a listener that throws ends the run as failed, with its error as the cause', async () => {
  const w = await world({ script: [{ text: 'Thinking.', ...readName }, 'never'] });
  const onEvent = ({ type }) => {
    if (type === 'step') throw new Error('my renderer broke');
  };
  expect(await (await w.open()).run('go', { onEvent })).toMatchObject({
    stop: 'failed',
    answer: 'Thinking.',
    cause: { message: 'my renderer broke' },
  });
});

test('the library prints nothing, handles no signal, and takes open({ config }) over the environment', async () => {
  const w = await world({ env: { HEDDLE_MODEL: 'openai/ambient', HEDDLE_API_KEY: 'ambient-key' } });
  const config = { models: { default: 'compatible/given' }, providers: { compatible: { base_url: w.model.url } } };
  put(
    join(w.folder, 'embed.mjs'),
    `import { open } from ${JSON.stringify(join(built('bundle'), 'dist/index.js'))};
     const heddle = await open({ config: ${JSON.stringify(config)} });
     const { answer } = await heddle.run('go');
     await heddle.close();
     console.log(answer, process.listenerCount('SIGINT') + process.listenerCount('SIGTERM'));`,
  );
  const { code, stdout, stderr } = await start(process.execPath, ['../embed.mjs'], { cwd: w.workspace, env: w.env })
    .done;
  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: 'done 0\n', stderr: '' });
  expect([w.requests[0].body.model, w.requests[0].headers.authorization]).toEqual(['given', undefined]);
});
