import { expect, test } from 'vitest';
import * as z from 'zod';
import { call } from '../support/model-server.js';
import { world } from '../support/world.js';

const schema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
const files = { 'schema.json': `\uFEFF${JSON.stringify(schema)}\r\n` };
const run = (w, file = 'schema.json') => w.cli(['run', 'Count them', '--output-schema', file]);

test('a fenced answer that fits is all of stdout, and costs one request', async () => {
  const w = await world({ files, script: ['Here it is:\n```json\n{"count": 3}\n```'] });
  expect(await run(w)).toMatchObject({ code: 0, stdout: '{"count": 3}\n' });
  expect(w.allRequests.map(({ said }) => said.join('').includes(JSON.stringify(schema)))).toEqual([true]);
});

test('an answer that never fits is not printed, and a resume keeps the schema', async () => {
  const w = await world({ files, script: ['Three.', '{"count": "3"}', '{}', '{"count": 3}'] });
  const { code, stdout, stderr } = await run(w);
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toContain("must have required property 'count'");
  expect(w.requests[2].said.join('')).toContain('/count must be integer');
  expect((await w.resume()).result).toMatchObject({ stop: 'answered', output: { count: 3 } });
});

test.for([
  ['{"type": "text"}', '/type must be equal to one of'],
  ['{"$ref": "#/$defs/absent"}', "can't resolve reference"],
  ['{"$async": true}', '$async'],
  ['[]', 'must be a JSON object'],
  ['type: object', 'is not JSON'],
])('the schema %s is refused before any request', async ([text, why]) => {
  const w = await world({ files: { 'bad.json': text } });
  expect(await run(w, 'bad.json')).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  expect(w.allRequests).toEqual([]);
});

test('the library takes a zod schema, and citations and the verdict stand beside the output', async () => {
  const output = { ids: [1], why: 'It is blue [sky.md: "The sky is blue"].' };
  const w = await world({
    files: { 'sky.md': 'The sky is blue.\n' },
    script: [call('read_file', { path: 'sky.md' }), JSON.stringify(output)],
  });
  const outputSchema = z.object({ ids: z.array(z.int()), why: z.string() });
  const result = await (await w.open()).run('Which colour?', { outputSchema, check: ['true'] });
  expect(result).toMatchObject({ output, citations: [{ supported: true }], verdict: 'verified' });
  expect(w.requests).toHaveLength(2);
});
