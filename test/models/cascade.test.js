import { definePack, produced } from 'heddle';
import { Models } from 'heddle/pack';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../support/pack.js';
import { world } from '../support/world.js';

const files = { 'a.txt': 'alpha' };
const structured = { HEDDLE_TOOL_CALLING: 'structured' };
const readA = '{"tool":"read_file","args":{"path":"a.txt"}}';

test.each([
  [400, 'registry.ollama.ai/library/gemma:2b does not support tools'],
  [400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'],
  [404, 'No endpoints found that support tool use.'],
  [500, 'Unsupported param: tools'],
])('a server that refuses tools (%i %s) is driven in JSON, and sees their schemas', async (status, message) => {
  const w = await world({ files, script: [{ status, error: { message } }, readA, '{"answer":"alpha"}'] });
  expect((await w.run()).result).toMatchObject({ stop: 'answered', answer: 'alpha' });
  expect(w.requests.map(({ tools }) => tools.length > 0)).toEqual([true, false, false]);
  expect(w.requests[1].system).toContain('"offset":{"description":"First line to show, from 1","type":"integer"');
  expect(w.requests[2].said.at(-1)).toContain('Result of read_file:\n1\talpha');
});

test('each retry says what was wrong, and three failures end as no_decision with the prose as the attempt', async () => {
  const w = await world({ env: structured, script: ['{"verdict":1}', 'no JSON', 'It is probably alpha.'] });
  const { result } = await w.run();
  expect(result).toMatchObject({
    stop: 'no_decision',
    answer: 'It is probably alpha.',
    cause: { code: 'unusable_reply' },
  });
  expect(w.requests).toHaveLength(3);
  expect(w.requests[1].said.at(-1)).toContain('does not fit the schema');
  expect(w.requests[2].said.at(-1)).toContain('not one JSON value');
});

test.each(['"arguments":{"path":"a.txt"}', '"path":"a.txt"', '"args":{"path":"a.txt","limit":null}'])(
  'arguments given as %s still reach the tool',
  async (args) => {
    const w = await world({ files, env: structured, script: [`{"tool":"read_file",${args}}`, '{"answer":"x"}'] });
    await w.run();
    expect(w.requests[1].said.at(-1)).toContain('Result of read_file:\n1\talpha');
  },
);

test('a filtered reply is neither run nor retried', async () => {
  const w = await world({
    env: structured,
    script: [{ text: '{"tool":"write_file","args":{"path":"b","content":""}}', finish: 'filtered' }],
  });
  expect([(await w.run()).result.cause.code, w.requests.length, w.has('b')]).toEqual(['filtered', 1, false]);
});

test('a refused schema is not sent again in the same run', async () => {
  const w = await world({ files, env: structured, script: [{ status: 400 }, readA, '{"answer":"alpha"}'] });
  await w.run();
  expect(w.requests.map(({ schema }) => schema !== undefined)).toEqual([true, false, false]);
});

test.each([
  ['cut off', '{"tool":"write_file","args":{"path":"b.txt","content":"hel', 'cut off'],
  [
    'one of two',
    'Either {"tool":"write_file","args":{"path":"b.txt","content":"x"}} or {"answer":"no"}',
    'several JSON values',
  ],
])('a call that is %s is never rescued', async (_, text, problem) => {
  const w = await world({ env: structured, script: [{ status: 400 }, text, '{"answer":"gave up"}'] });
  expect((await w.run()).result.answer).toBe('gave up');
  expect(w.requests[2].said.at(-1)).toContain(problem);
  expect(w.has('b.txt')).toBe(false);
});

test('the schema stops offering a tool to a model that keeps repeating one call', async () => {
  const w = await world({ files, env: structured, script: [readA, readA, readA, '{"answer":"alpha"}'] });
  await w.run();
  const offered = w.requests.map(({ schema }) => (schema.anyOf ?? []).map(({ properties }) => properties.tool?.const));
  expect(offered.map((tools) => tools.includes('read_file'))).toEqual([true, true, false, false]);
  expect(offered.map((tools) => tools.includes('grep'))).toEqual([true, true, true, false]);
});

test("a pack gets a typed value from a role's own model, and a bad value is sent back", async () => {
  const schema = z.object({ legs: z.int() });
  const count = tool('count', ['read'], async (_, ctx) =>
    produced(
      await (await ctx.require(Models)).structured('fast', {
        system: '',
        messages: [{ role: 'user', text: 'Spider?' }],
        schema,
      }),
    ),
  );
  const w = await world({ script: ['{"legs":"eight"}', '{"legs":8}'] });
  const heddle = await w.open({
    packs: [definePack({ name: 'p', commands: [count] })],
    config: { models: { fast: 'compatible/small' } },
  });
  expect(await heddle.invoke('count')).toEqual(produced({ value: { legs: 8 }, tier: 'prompted' }));
  expect(w.requests.map(({ body }) => body.model)).toEqual(['small', 'small']);
  expect(w.requests[1].system).toContain('"legs":{"type":"integer"}');
  expect(w.requests[1].said.at(-1)).toMatch(/expected number.*legs/);
});
