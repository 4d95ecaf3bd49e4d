import { expect, test } from 'vitest';
import { world } from '../support/world.js';

const read = { name: 'read_file', args: { path: 'a.txt' } };
const withOllama = (options) => world({ format: 'ollama', files: { 'a.txt': 'alpha' }, ...options });

test('a goal that is longer than the default window arrives whole, and calls and thinking go back', async () => {
  const w = await withOllama({
    script: [{ reasoning: 'Look first.', calls: [read, read] }, 'Größe 🙂'],
  });
  const goal = `Start. ${'word '.repeat(5000)}End.`;
  const { result } = await w.cli(['run', goal, '--json']);
  expect([result.answer, result.usage.outputTokens, w.model.refused]).toEqual(['Größe 🙂', 20, []]);
  expect(w.requests[1].said[0]).toContain(goal);
  expect(w.requests[1].body).toMatchObject({ truncate: false, options: { num_ctx: 32_768 } });
  expect(w.requests[1].body.messages.slice(-3)).toMatchObject([
    { thinking: 'Look first.', tool_calls: Array(2).fill({ function: { name: read.name, arguments: read.args } }) },
    ...Array(2).fill({ role: 'tool', tool_name: read.name, content: expect.stringContaining('alpha') }),
  ]);
});

test.for([
  ['a model that was trained for less', 'short:1b', '', 8192],
  ['a server that gives more by itself', 'roomy:8b', '', 131_072],
  ['a machine that is short of memory', 'heavy:70b', '', 16_384],
  ['a hosted model', 'big:cloud', '', 262_144],
  ["the user's own choice", 'roomy:8b', '12000', 12_000],
  ['a choice beyond what the model has', 'short:1b', '50000', 8192],
])('the window suits %s', async ([, model, chosen, tokens]) => {
  const w = await withOllama({ env: { HEDDLE_MODEL: `ollama/${model}`, HEDDLE_CONTEXT_TOKENS: chosen } });
  expect((await w.run()).code).toBe(0);
  expect(w.requests[0].body.options.num_ctx).toBe(tokens);
});

test('a conversation is kept within the window that was given, and is never refused for its length', async () => {
  const reads = Array.from({ length: 8 }, (_, i) => ({ calls: [{ name: 'read_file', args: { path: `${i}.txt` } }] }));
  const files = Object.fromEntries(reads.map((_, i) => [`${i}.txt`, `line of file ${i}\n`.repeat(700)]));
  const script = ({ tools }) => (tools.length > 0 && reads.shift()) || 'done';
  const w = await withOllama({ files, script, env: { HEDDLE_MODEL: 'ollama/heavy:70b' } });
  expect((await w.run()).result.answer).toBe('done');
  expect([reads, w.model.refused]).toEqual([[], []]);
});

test('a model without tools decides by a schema from the first request', async () => {
  const w = await withOllama({ script: ['{"answer":"done"}'], env: { HEDDLE_MODEL: 'ollama/plain:2b' } });
  expect((await w.run()).result.answer).toBe('done');
  expect(w.requests).toMatchObject([{ tools: [], schema: expect.any(Object) }]);
});

test('a server that is busy at the start does not end the run', async () => {
  const w = await withOllama({ env: { HEDDLE_MODEL: 'ollama/busy' } });
  expect((await w.run()).result.answer).toBe('done');
  expect(w.requests[0].body.options.num_ctx).toBe(32_768);
});

test('a model that is not there is named, and the next of the chain answers', async () => {
  const w = await withOllama({ env: { HEDDLE_MODEL: 'ollama/absent,ollama/there' } });
  const { code, stderr } = await w.cli(['run', 'go']);
  expect([code, w.requests[0].model]).toEqual([0, 'there']);
  expect(stderr).toContain("HTTP 404: model 'absent' not found");
});

test.for([
  ['reports an error', '{"error":"the runner stopped"}\n'],
  ['ends early', ''],
  ['is cut inside a line', '{"message":{"cont'],
])('a stream that %s is asked for again', async ([, ending]) => {
  const raw = (response) => response.end(`{"message":{"content":"Half"}}\n${ending}`);
  const w = await withOllama({ script: [{ raw }, 'whole'] });
  expect((await w.run()).result.answer).toBe('whole');
});
