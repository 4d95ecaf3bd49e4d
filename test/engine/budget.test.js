import { expect, test } from 'vitest';
import { apply, begin } from '../../src/engine/fold.ts';
import { call, hang, sse } from '../support/model-server.js';
import { testPack } from '../support/pack.js';
import { put, world } from '../support/world.js';

const files = { a: 'a' };
const read = call('read_file', { path: 'a' });
const answersWhenTold = ({ body }) => (body.tool_choice === 'none' ? 'My best so far.' : read);
const priced = { models: { catalog: { 'compatible/scripted': { input: 1, output: 0 } } } };
const aDollarEach = (request) => ({
  ...(request.body.tool_choice === 'none' ? { text: 'Best.' } : read),
  usage: { input: 1_000_000 },
});

test('at 80% the model is told to wrap up, and the last call is kept for an answer', async () => {
  const w = await world({ files, script: answersWhenTold });
  expect((await w.run('--max-steps', '10')).result).toMatchObject({
    stop: 'budget_exhausted',
    answer: 'My best so far.',
    verdict: 'unchecked',
  });
  expect(w.requests.map(({ said }) => said.length)).toEqual([1, 1, 1, 1, 1, 1, 1, 1, 2, 3]);
  expect(w.requests[8].said[1]).toContain('Finish what is essential');
});

test('spending carries across resumes, and only a higher limit buys more', async () => {
  const w = await world({
    files,
    script: (request, index) => (index === 6 ? 'Whole.' : answersWhenTold(request)),
  });
  const first = await w.run('--max-steps', '3');
  expect([(await w.resume()).result, w.requests.length]).toEqual([first.result, 3]);
  expect((await w.resume('--max-calls', '500')).result).toMatchObject({
    stop: 'budget_exhausted',
    usage: { modelCalls: 3 },
  });
  expect((await w.resume('--max-steps', '5')).result).toMatchObject({
    stop: 'budget_exhausted',
    usage: { modelCalls: 5 },
    cause: { limit: 5 },
  });
  expect(w.requests[3].said.at(-1)).toContain('has resumed this run');
  expect((await w.resume('--max-steps', '50')).result).toMatchObject({
    stop: 'answered',
    answer: 'Whole.',
    usage: { modelCalls: 7 },
  });
});

test('a limit in dollars holds, with its last call kept for an answer', async () => {
  const w = await world({ files, script: aDollarEach });
  const heddle = await w.open({ config: priced });
  const result = await heddle.run('go', { maxCost: 4.5 });
  expect(result).toMatchObject({
    stop: 'budget_exhausted',
    answer: 'Best.',
    cause: { code: 'max_cost', limit: 4.5 },
    usage: { costUsd: 4 },
  });
  expect((await heddle.resume(result.runId)).usage.costUsd).toBe(4);
  expect((await heddle.resume(result.runId, { maxCost: 7.5 })).usage.costUsd).toBe(7);
});

test('a cheap request for criteria that ends last does not make the next decision look cheap', () => {
  const finished = (role, costUsd) => ({ type: 'model.finished', role, model: 'm', ms: 1, costUsd, usage: {} });
  const expected = (...events) =>
    events.reduce(apply, begin({ type: 'run.started', goal: 'go', guards: {}, limits: {} })).spending.next.costUsd;
  expect(expected(finished('agent', 1), finished('plan', 0.01))).toBe(1);
  expect(expected(finished('agent', 1), finished('plan', 2))).toBe(2);
  expect(expected(finished('plan', 2), finished('agent', 1))).toBe(1);
});

test('a limit in dollars is refused for an unknown price, and estimated if the server reports no usage', async () => {
  const w = await world({
    files,
    script: [{ ...read, raw: (response, events) => response.end(sse(events.slice(0, -1))) }],
  });
  expect(await w.run('--max-cost', '1')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('[models.catalog."compatible/scripted"]'),
  });
  expect(w.allRequests).toHaveLength(0);
  const result = await (await w.open({ config: priced })).run('go', { maxCost: 0.003 });
  expect(result).toMatchObject({ cause: { code: 'max_cost' }, usage: { costUsd: null } });
  expect(w.requests).not.toHaveLength(0);
});

test('a request that would pass the limit in dollars is not made, and a reply that was cut is charged', async () => {
  const cut = { text: 'Half', raw: (response, events) => response.end(sse(events.slice(0, 1))) };
  const w = await world({ files: { a: 'word '.repeat(5000) }, script: [cut, { ...read, usage: { input: 1000 } }] });
  const { cause, usage } = await (await w.open({ config: priced })).run('go', { maxCost: 0.005 });
  expect([cause.code, w.requests.length]).toEqual(['max_cost', 2]);
  expect(usage.costUsd).toBeGreaterThan(0.001);
});

const dear = '[models.catalog."MODEL"]\ninput = 10\noutput = 100\ncache_read = 1\noutput_tokens = 20000\n';
/** Writes as much as it is let. */
const wordy = ({ maxTokens = 20_000 }) => ({
  text: 'On and',
  finish: 'length',
  usage: { input: 1000, output: maxTokens },
});

async function dearWorld(options) {
  const w = await world({ files, ...options });
  put(`${w.home}/config.toml`, dear.replace('MODEL', w.env.HEDDLE_MODEL));
  return w;
}

test('a first request that would pass the limit in dollars is not made, until the limit is raised', async () => {
  const w = await dearWorld();
  const { code, result } = await w.cli(['run', '-', '--json', '--max-cost', '0.1'], { input: 'word '.repeat(10_000) });
  expect([code, result.stop, result.cause.code, w.allRequests.length]).toEqual([1, 'budget_exhausted', 'max_cost', 0]);
  expect((await w.resume('--max-cost', '1')).result.stop).toBe('answered');
});

test.for(['chat', 'anthropic', 'responses', 'gemini'])('a long reply cannot pass it, over %s', async (format) => {
  const w = await dearWorld({ format, script: wordy });
  const { result } = await w.run('--max-cost', '0.5');
  expect([result.stop, result.cause.code, w.model.refused]).toEqual(['budget_exhausted', 'max_cost', []]);
  expect(result.usage.costUsd).toBeGreaterThan(0.45);
  expect(result.usage.costUsd).toBeLessThanOrEqual(0.5);
});

test("nor can it where the server takes only OpenAI's newer field", async () => {
  const message =
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
  const refuse = { status: 400, error: { message } };
  const w = await dearWorld({ script: (request) => (request.body.max_tokens ? refuse : wordy(request)) });
  const { usage } = (await w.run('--max-cost', '0.5')).result;
  expect(usage.costUsd).toBeGreaterThan(0.45);
  expect(usage.costUsd).toBeLessThanOrEqual(0.5);
});

test('nor can the long replies of helpers that work side by side', async () => {
  const calls = ['a', 'b', 'c'].flatMap((task) => call('delegate', { task, mode: 'find' }).calls);
  const w = await dearWorld({ script: (request, index) => (index === 0 ? { calls } : wordy(request)) });
  const { usage } = (await w.run('--max-cost', '3')).result;
  expect(usage.costUsd).toBeGreaterThan(2);
  expect(usage.costUsd).toBeLessThanOrEqual(3);
});

test('a prompt that is in the cache is priced so, and a reply is not limited while there is money', async () => {
  const usage = { input: 100_000, output: 10, cacheRead: 99_000 };
  const w = await dearWorld({
    script: [
      { ...read, usage },
      { text: 'done', usage },
    ],
  });
  expect((await w.run('--max-cost', '2.5')).result.stop).toBe('answered');
  expect(w.requests.map(({ maxTokens }) => maxTokens)).toEqual([undefined, undefined]);
});

test('a wait for consent costs no time, and a call that is interrupted in it is asked about again', async () => {
  const controller = new AbortController();
  const answers = [
    () => new Promise(() => controller.abort()),
    () => new Promise((resolve) => setTimeout(resolve, 2500, true)),
  ];
  const w = await world({ files, script: [call('shred', { path: 'a' }), 'done'] });
  const heddle = await w.open({ packs: [testPack], approve: () => answers.shift()() });
  const { runId } = await heddle.run('go', { signal: controller.signal, timeout: 2.4 });
  expect([(await heddle.resume(runId)).stop, w.requests[1].results]).toEqual(['answered', ['shredded']]);
});

test('a time limit ends a run that hangs, and the time spent carries over', async () => {
  const w = await world({ files, script: [{ text: 'Half.', ...read }, hang, 'Whole.'] });
  put(`${w.workspace}/heddle.toml`, '[agent]\ntimeout = "3s"');
  expect((await w.run()).result).toMatchObject({
    stop: 'budget_exhausted',
    answer: 'Half.',
    cause: { code: 'timeout', limit: 3 },
  });
  expect([(await w.resume('--timeout', '2')).result.stop, w.requests.length]).toEqual(['budget_exhausted', 2]);
  expect((await w.resume('--timeout', '5m')).result.answer).toBe('Whole.');
  expect((await w.run('--timeout', 'soon')).stderr).toContain('such as 90s');
});

test.each([
  ['maxCalls', 7],
  ['maxSteps', 7],
])('runs that share a budget never pass its %s together', async (limit, most) => {
  const w = await world({ files, script: answersWhenTold });
  const heddle = await w.open();
  const budget = { [limit]: most };
  const results = await Promise.all([1, 2, 3].map(() => heddle.run('go', { budget })));
  expect(results.map(({ stop }) => stop)).toEqual(Array(3).fill('budget_exhausted'));
  expect(results.map(({ answer }) => answer)).toEqual(Array(3).fill('My best so far.'));
  expect([w.requests.length, budget.spent.calls]).toEqual([most, most]);
  expect((await heddle.run('go', { budget })).usage.modelCalls).toBe(0);
  await expect(heddle.run('go', { budget: { maxCall: 1 } })).rejects.toThrow('Did you mean "maxCalls"?');
});

test('the ledger prices cache reads and writes apart, for a run and for its session', async () => {
  const usage = { input: 1_000_000, cacheRead: 600_000, cacheWrite: 300_000, output: 100_000 };
  const w = await world({
    format: 'anthropic',
    env: { HEDDLE_MODEL: 'anthropic/claude-haiku-4-5-20251001' },
    script: [{ text: 'a', usage }],
  });
  // 0.1 × $1 fresh + 0.6 × $0.10 read + 0.3 × $1.25 written + 0.1 × $5 output
  expect((await w.run('--session', 's')).result.usage).toEqual({
    modelCalls: 1,
    inputTokens: 1_000_000,
    outputTokens: 100_000,
    costUsd: 1.035,
  });
  const row = {
    model: 'anthropic/claude-haiku-4-5-20251001',
    role: 'agent',
    calls: 1,
    cacheReadTokens: 600_000,
    cacheWriteTokens: 300_000,
    costUsd: 1.035,
  };
  expect((await w.cli(['runs', 'show', '--json'])).json.ledger).toMatchObject([row]);

  put(`${w.home}/config.toml`, '[models.catalog."anthropic/claude-haiku-4-5-20251001"]\noutput = 15');
  await w.run('--session', 's');
  expect((await w.run('--session', 's', '--model', 'anthropic/unlisted')).result.usage.costUsd).toBeNull();
  expect((await w.cli(['sessions', 'show', 's', '--json'])).json.ledger).toMatchObject([
    { calls: 2, costUsd: 3.07 },
    { model: 'anthropic/unlisted', costUsd: null },
  ]);
  expect((await w.cli(['models'])).stdout).toMatch(/claude-haiku-4-5-20251001 +200,000 +1 +15 .*as of \d{4}-/s);
});

test("Anthropic's cache breakpoints mark the system prompt and the ends of the last two requests", async () => {
  const w = await world({ files, format: 'anthropic', script: [read, read, read, 'done'] });
  await w.run();
  const { system, messages } = w.requests[3].body;
  expect(system.at(-1).cache_control).toEqual({ type: 'ephemeral' });
  expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? [index] : []))).toEqual([4, 6]);
});
