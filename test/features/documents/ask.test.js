import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { hasProgram, requires, world } from '../../support/world.js';

const ask = (question, choices) => call('ask_user', { question, choices });

test('unattended, a question pauses the run, and any process goes on with it in its own workspace', async () => {
  const w = await world({
    files: { a: 'alpha' },
    script: [ask('Which?', ['red', 'blue']), call('read_file', { path: 'a' }), ask('Sure?'), 'Blue.'],
  });
  const paused = await w.run();
  expect(paused.code).toBe(4);
  expect(paused.result).toMatchObject({
    stop: 'waiting',
    cause: null,
    question: { text: 'Which?', choices: ['red', 'blue'] },
    answer: 'Which?\n  1. red\n  2. blue',
  });
  expect([(await w.resume()).result, w.requests.length]).toEqual([paused.result, 1]);

  const elsewhere = (answer) => w.cli(['resume', paused.result.runId.slice(0, 5), '--answer', answer], { cwd: w.user });
  expect(await elsewhere('2')).toMatchObject({
    code: 4,
    stdout: 'Sure?\n',
    stderr: expect.stringContaining('--answer'),
  });
  expect(await elsewhere('yes')).toMatchObject({ code: 0, stdout: 'Blue.\n' });
  expect(w.requests[3].results).toEqual(['blue', 'alpha', 'yes']);
  expect(w.requests[3].body.messages.slice(0, 2)).toEqual(w.requests[0].body.messages);
  expect(await elsewhere('more')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not waiting for an answer'),
  });
  expect([(await w.resume()).result.answer, w.requests.length]).toEqual(['Blue.', 4]);
});

test.each([
  ['before', (a, b) => [a, b]],
  ['after', (a, b) => [b, a]],
])('a line that one reply appends %s its question is appended once', async (_, order) => {
  const w = await world({
    pack: true,
    script: [{ calls: order(call('append', { line: 'x' }).calls[0], ask('Go?').calls[0]) }, 'done'],
  });
  expect((await w.run()).code).toBe(4);
  expect(w.read('log.txt')).toBe('x\n');
  expect((await w.resume('--answer', 'go')).code).toBe(0);
  expect(w.read('log.txt')).toBe('x\n');
});

test('a fourth question is refused, across resumes', async () => {
  const w = await world({ script: [ask('1?'), ask('2?'), ask('3?', ['10', '1']), ask('4?'), 'Decided.'] });
  const heddle = await w.open();
  let result = await heddle.run('go');
  for (const answer of ['a', 'b', '1']) result = await heddle.resume(result.runId, { answer });
  expect(result.answer).toBe('Decided.');
  expect(w.requests[4].results).toEqual(['a', 'b', '1', expect.stringContaining('which is the limit')]);
});

test('--no-ask withholds the tool, and a resume keeps every guard of the start', async () => {
  const w = await world({
    script: [{ status: 400 }, ask('Hm?'), call('write_file', { path: 'a', content: '' }), 'done'],
  });
  await w.run('--no-ask', '--read-only');
  expect((await w.resume()).result.stop).toBe('answered');
  for (const { tools } of w.requests)
    expect(tools.filter((name) => /ask_user|write_file|read_file/.test(name))).toEqual(['read_file']);
  expect(w.requests[3].results).toEqual([expect.stringContaining('refused'), expect.stringContaining('read-only')]);
});

test('a resume keeps the model, --require-verified, and a guard that an earlier resume added', async () => {
  const w = await world({ script: [ask('Which?'), 'done'] });
  await w.run('--require-verified');
  expect((await w.resume('--read-only')).code).toBe(4);
  expect((await w.cli(['resume', 'last', '--answer', 'x'], { env: { HEDDLE_MODEL: '' } })).code).toBe(5);
  expect(w.requests[1].tools).not.toContain('write_file');
});

test('a question is shown even when an earlier answer is the best attempt', async () => {
  const w = await world({ script: ['Forced.', ask('Which one?')] });
  await w.run('--max-steps', '1');
  expect(await w.cli(['resume', 'last', '--max-steps', '9', '--quiet'])).toMatchObject({
    code: 4,
    stdout: 'Forced.\n',
    stderr: 'Which one?\n',
  });
});

test('a resume that cannot begin loses nothing', async () => {
  const w = await world({ script: [ask('Which?'), 'done'] });
  const { runId } = (await w.run()).result;
  const resume = (...flags) => w.cli(['resume', runId, '--answer', 'x', ...flags], { cwd: w.user });
  expect((await resume('--model', 'openai/any')).code).toBe(2);
  renameSync(w.workspace, `${w.workspace}2`);
  expect((await resume()).stderr).toContain('is gone');
  renameSync(`${w.workspace}2`, w.workspace);
  expect((await resume()).code).toBe(0);
});

test('at a terminal it asks in place, warms a connection meanwhile, and Enter leaves the run waiting', async (context) => {
  requires(context, hasProgram('script'), 'apt-get install bsdutils');
  const w = await world({
    env: { HEDDLE_API_KEY: 'the-secret-key' },
    script: [ask('Which?', ['red', 'blue']), ask('Why?')],
  });
  const { child, done, output } = w.terminal(['run', 'go']);
  await expect.poll(output, { timeout: 20_000 }).toMatch(/2\. blue.*your own answer/s);
  await expect.poll(() => w.model.heads).toHaveLength(1);
  expect(w.model.heads[0].authorization).toBeUndefined();
  child.stdin.write('1\r');
  await expect.poll(output, { timeout: 20_000 }).toMatch(/Why\?.*Your answer/s);
  child.stdin.write('\r');
  expect([(await done).code, w.requests[1].results]).toEqual([4, ['red']]);
});
