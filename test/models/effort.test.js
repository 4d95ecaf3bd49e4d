import { expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { put, world } from '../support/world.js';

const files = { 'a.txt': 'alpha' };
const read = { reasoning: 'Look first.', ...call('read_file', { path: 'a.txt' }) };
const gemini = (thinkingConfig) => ({ generationConfig: { thinkingConfig } });

test.for([
  ['anthropic', 'anthropic/claude-sonnet-5-5', 'max', { output_config: { effort: 'max' } }],
  [
    'anthropic',
    'anthropic/claude-opus-4-7',
    'low',
    { output_config: { effort: 'low' }, thinking: { type: 'adaptive' } },
  ],
  ['anthropic', 'anthropic/claude-haiku-4-5', 'medium', { max_tokens: 64_000, thinking: { budget_tokens: 8192 } }],
  ['responses', 'openai/gpt-5.1', 'max', { reasoning: { effort: 'high', summary: 'auto' } }],
  ['responses', 'openai/gpt-5.2', 'max', { reasoning: { effort: 'xhigh' } }],
  ['gemini', 'google/gemini-3.8-flash', 'max', gemini({ thinkingLevel: 'high' })],
  ['gemini', 'google/gemini-2.5-flash', 'max', gemini({ thinkingBudget: 24_576 })],
  ['openrouter', 'openrouter/anthropic/claude-sonnet-5.5', 'low', { reasoning: { effort: 'low' } }],
  ['ollama', 'ollama/levels:20b', 'max', { think: 'high' }],
  ['chat', 'compatible/scripted', 'HIGH', { reasoning_effort: 'high' }],
])('%s: %s takes --effort %s in its own terms, and its thinking is streamed', async ([format, model, effort, sent]) => {
  const w = await world({ format, files, script: [read, 'done'] });
  const { events, result } = await w.run('--model', model, '--effort', effort);
  expect([result.answer, w.model.refused.map(({ message }) => message)]).toEqual(['done', []]);
  expect(w.requests[1].body).toMatchObject(sent);
  expect(events.flatMap(({ type, text }) => (type === 'reasoning.delta' ? text : [])).join('')).toBe('Look first.');
});

test('a resume keeps the effort or changes it, and a turn with none sends none', async () => {
  const outage = { status: 400 };
  const script = [read, outage, outage, 'done'];
  const w = await world({ format: 'anthropic', files, script, env: { HEDDLE_MODEL: 'anthropic/claude-opus-5-5' } });
  await w.run('--effort', 'low');
  await w.resume();
  expect((await w.resume('--effort', 'max')).result.answer).toBe('done');
  await w.run('--session', 'last');
  expect(w.requests.map(({ body }) => body.output_config?.effort)).toEqual(['low', 'low', 'low', 'max', undefined]);
  expect(w.model.refused).toEqual([]);
});

test('a server that refuses an effort is asked without it, and the person is told once', async () => {
  const replies = [read, 'done'];
  const refusal = { status: 400, error: { message: 'Unrecognized request argument: reasoning_effort' } };
  const w = await world({ files, script: ({ body }) => (body.reasoning_effort ? refusal : replies.shift()) });
  put(`${w.home}/config.toml`, '[models]\nagent_effort = "high"\n');
  const { stdout, stderr } = await w.cli(['run', 'go']);
  expect([stdout, w.requests.length, stderr.match(/no setting for effort/g).length]).toEqual(['done\n', 3, 1]);
});
