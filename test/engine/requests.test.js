import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { encode } from 'fast-png';
import { defineCommand, definePack, produced } from 'heddle';
import { Models } from 'heddle/pack';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { conversing, expectAccepted, expectGrowth, openWithEnv } from '../support/conversation.js';
import { call } from '../support/model-server.js';
import { isPlanner } from '../support/proof.js';
import { FORMATS } from '../support/wire.js';
import { put, root, world } from '../support/world.js';

const CLAUDE = 'anthropic/claude-sonnet-5-5';
const files = { 'a.txt': 'alpha\n' };
const read = call('read_file', { path: 'a.txt' });
const answered = { stop: 'answered' };
const talk = (format, model, env) => conversing({ format, files, env: { HEDDLE_MODEL: model, ...env } });
const refusal = (message) => ({ status: 400, error: { message } });

/** Runs one goal, with the agent's replies alone. */
async function once(format, model, script, { config = '', verify } = {}) {
  const w = await world({ format, files, script, verify, env: { HEDDLE_MODEL: model } });
  put(join(w.home, 'config.toml'), config);
  const events = [];
  const result = await (await openWithEnv(w)).run('Go.', { onEvent: (event) => events.push(event) });
  return { ...w, result, events };
}

/** Has a pack's command ask the model for a typed value. */
async function structured(format, model, request, reply, config = '') {
  const w = await world({ format, script: [reply], env: { HEDDLE_MODEL: model } });
  put(join(w.home, 'config.toml'), config);
  const ask = defineCommand({
    name: 'typed',
    description: 'Ask for a value.',
    permissions: ['read'],
    input: z.strictObject({}),
    run: async (_, ctx) => produced(await (await ctx.require(Models)).structured('agent', request)),
  });
  const heddle = await openWithEnv(w, { packs: [definePack({ name: 'typed', commands: [ask] })] });
  return { ...w, outcome: await heddle.invoke('typed') };
}

test('a stored session that was refused for its thinking blocks goes on', async () => {
  const w = await talk('anthropic', CLAUDE);
  mkdirSync(w.home);
  const db = new DatabaseSync(join(w.home, 'heddle.db'));
  const dump = readFileSync(join(root, 'test/stores/format-2-thinking.sql'), 'utf8');
  db.exec(dump.replaceAll('@WORKSPACE@', w.workspace));
  db.close();
  expect(await w.goOn('2f89d25e583f', {}, [read, 'ALPHA'])).toMatchObject({ ...answered, answer: 'ALPHA' });
  expect(await w.say('And backwards?', ['ahpla'], { session: 'stored' })).toMatchObject(answered);
  const requests = w.agentRequests();
  expect(requests[0].raw).toContain('It says alpha.');
  expect(requests.at(-1).raw).toContain('Thought 1.');
  expectAccepted(w);
  expectGrowth(requests);
});

test('Claude is asked to drop a thinking block that it finds unbound, and to show a summary', async () => {
  const { requests, events } = await once('anthropic', CLAUDE, [{ reasoning: 'Let me see.', text: 'Done.' }]);
  expect(requests[0].body.thinking).toMatchObject({ block_binding: { prefix_mismatch_behavior: 'drop_block' } });
  expect(requests[0].headers['anthropic-beta']).toContain('thinking-binding-controls');
  expect(events).toContainEqual(expect.objectContaining({ type: 'reasoning.delta', text: 'Let me see.' }));
});

test.each([
  ['responses', 'openai/gpt-6.2-sol'],
  ['gemini', 'google/gemini-3.8-flash'],
])('%s is asked for a summary of its thinking', async (format, model) => {
  const { events } = await once(format, model, [{ reasoning: 'Let me see.', text: 'Done.' }]);
  expect(events).toContainEqual(expect.objectContaining({ type: 'reasoning.delta', text: 'Let me see.' }));
});

test('an earlier Claude is not sent settings for thinking that it would refuse', async () => {
  const w = await once('anthropic', 'anthropic/claude-haiku-4-5', ['Done.']);
  expect(w.result).toMatchObject(answered);
  expectAccepted(w);
});

test.each([
  ['responses', 'openai/gpt-6.2-sol', '"summary":"auto"', 'You must be verified to generate reasoning summaries.'],
  ['responses', 'openai/gpt-6.2-sol', 'prompt_cache_key', "Unknown parameter: 'prompt_cache_key'."],
  ['anthropic', CLAUDE, 'block_binding', 'thinking.block_binding: Extra inputs are not permitted'],
  ['anthropic', CLAUDE, '"signature"', 'messages.1.content.0: Invalid `signature` in `thinking` block.'],
  ['anthropic', CLAUDE, 'tool_addition', "messages.3.content.0: Input tag 'tool_addition' does not match"],
  ['chat', 'compatible/any', 'reasoning_content', "property 'reasoning_content' is unsupported"],
  ['chat', 'compatible/any', 'stream_options', 'stream_options: Extra inputs are not permitted'],
  ['responses', 'openai/gpt-4o-mini', 'additional_tools', 'Invalid input: input[3] has an unknown item type'],
  ['anthropic', CLAUDE, 'tool_addition', 'Bad request'],
  ['responses', 'openai/gpt-6.2-sol', '"encrypted_content":', 'The encrypted content gAAA could not be verified.'],
  ['openrouter', 'openrouter/google/gemini-3.8-flash', 'reasoning_details', 'Corrupted thought signature.'],
])('%s: if the server of %s refuses %s, the run goes on without it', async (format, model, part, message) => {
  const steps = [call('load_tools', { group: 'image' }), read, read, { text: 'Done.' }];
  const script = ({ raw }) => (raw.includes(part) ? refusal(message) : { reasoning: 'Hm.', ...steps.shift() });
  const w = await once(format, model, script);
  expect(w.result).toMatchObject({ ...answered, usage: { modelCalls: 4 } });
  expect(w.requests.slice(0, -2).some(({ raw }) => raw.includes(part))).toBe(true);
  expect(w.requests.slice(-2).some(({ raw }) => raw.includes(part))).toBe(false);
  expect(w.requests.at(-1).raw).toContain('view_image');
  expectAccepted(w);
});

test.each([
  ['responses', 'openai/gpt-6.2-sol', 'encrypted reasoning comes back unchanged'],
  ['gemini', 'google/gemini-3.8-flash', 'a signature is genuine'],
])('%s: a session goes on with a key that cannot verify its reasoning', async (format, model, rule) => {
  const w = await talk(format, model);
  await w.say('One.', [{ ...read, signature: 'for-the-first-key' }]);
  const other = await world({
    format,
    script: [{ reasoning: 'Hm.', ...read }, 'Again.'],
    env: { HEDDLE_MODEL: model },
  });
  const env = { ...other.env, HEDDLE_HOME: w.home };
  const heddle = await openWithEnv({ env, workspace: w.workspace });
  expect(await heddle.run('Two.', { session: 'talk' })).toMatchObject({ answer: 'Again.' });
  expect(other.model.refused).toMatchObject([{ rule }]);
  expect(other.requests[0].results).toEqual([expect.stringContaining('alpha')]);
});

test.each([
  ['once through call_tool if it adds tools', call('load_tools', { group: 'image' }), 'Bad request', [true, false]],
  ['no more if it adds none', read, 'Bad request', [false]],
  ['no more if the cause is known', call('load_tools', { group: 'image' }), 'The prompt was flagged', [true]],
])('a refused request is tried %s', async (_, first, message, native) => {
  const w = await once('responses', 'openai/gpt-6.2-sol', [first, refusal(message)]);
  expect(w.requests.slice(1).map(({ raw }) => raw.includes('additional_tools'))).toEqual(native);
  expect(JSON.stringify(w.result)).toContain(message);
});

test.each([
  ['anthropic', CLAUDE],
  ['openrouter', 'openrouter/anthropic/claude-sonnet-5.5'],
])('%s: each request reads all of the one before from the cache', async (format, model) => {
  const w = await talk(format, model);
  await w.say('One.', [read, call('load_tools', { group: 'image' })]);
  await w.say('Two.', [read]);
  const usages = w.agentRequests().map(({ usage }) => usage);
  // The server shares a request's tokens out by length, so its counts are only near.
  for (const [at, { cacheRead }] of usages.slice(1).entries())
    expect(cacheRead / usages[at].input).toBeGreaterThan(0.98);
});

test("OpenRouter's reasoning details go back whole, and the cost that it reports is the run's", async () => {
  const script = [
    { reasoning: 'I should read it.', ...read, usage: { cost: 0.25 } },
    { text: 'Done.', usage: { cost: 0.5 } },
  ];
  const w = await once('openrouter', 'openrouter/anthropic/claude-sonnet-5.5', script);
  expect(w.requests[1].body.messages.find(({ role }) => role === 'assistant').reasoning_details).toEqual([
    expect.objectContaining({ type: 'reasoning.text', text: 'I should read it.', signature: expect.any(String) }),
  ]);
  expect(w.result.usage.costUsd).toBe(0.75);
  expectAccepted(w);
});

test.each([
  ['deepseek', 'compatible/deepseek-v4-pro'],
  ['kimi', 'compatible/kimi-k2.6'],
])('%s gets its reasoning back, and the field for it where there was none', async (format, model) => {
  const w = await once(format, model, [{ reasoning: 'First.', ...read }, read, 'Done.']);
  const steps = w.requests[2].body.messages.filter(({ role }) => role === 'assistant');
  expect(steps.map((step) => step.reasoning_content)).toEqual(['First.', '']);
  expectAccepted(w);
});

test('OpenAI takes the schema of the criteria at the first try, and one cache key for each session', async () => {
  const w = await talk('responses', 'openai/gpt-6.2-sol');
  const write = (path) => [call('write_file', { path, content: path })];
  await w.say('One.', write('1.txt'));
  await w.say('Two.', write('2.txt'));
  await w.say('Three.', write('3.txt'), { session: 'my private project' });
  expect(w.requests.filter(isPlanner).map(({ body }) => body.text.format.strict)).toEqual([true, true, true]);
  const keys = w.agentRequests().map(({ body }) => body.prompt_cache_key);
  const [one, three] = [keys[0], keys.at(-1)];
  expect(keys).toEqual([one, one, one, one, three, expect.stringMatching(/^[\da-f]{32}$/)]);
  expect(three).not.toBe(one);
  expectAccepted(w);
});

test.each([
  ['an optional key', z.object({ a: z.string(), b: z.string().optional() }), { a: 'x' }],
  ['keys of any name', z.object({ a: z.record(z.string(), z.number()) }), { a: { x: 1 } }],
  ['a format of its own', z.object({ a: z.url() }), { a: 'https://example.com/' }],
  ['a choice at the top', z.union([z.object({ a: z.int() }), z.object({ b: z.int() })]), { b: 1 }],
])('OpenAI takes a schema with %s at the first try', async (_, schema, value) => {
  const request = { system: '', messages: [{ role: 'user', text: 'Go.' }], schema };
  const w = await structured('responses', 'openai/gpt-6.2-sol', request, JSON.stringify(value));
  expect(w.outcome.value.value).toEqual(value);
  expect(w.requests).toHaveLength(1);
  expectAccepted(w);
});

test.each(Object.keys(FORMATS))("%s: a user's message that follows a picture is sent", async (format) => {
  const bytes = encode({ width: 1, height: 1, channels: 3, data: new Uint8Array(3) });
  const messages = [
    { role: 'user', text: 'Here it is.', pictures: [{ mediaType: 'image/png', bytes }] },
    { role: 'user', text: 'What colour?' },
  ];
  const request = { system: '', messages, schema: z.object({ colour: z.string() }) };
  const { requests } = await structured(format, `${FORMATS[format].provider}/any`, request, '{"colour":"black"}');
  expect(requests[0].pictures).toHaveLength(1);
  expect(requests[0].said.join(' ')).toMatch(/Here it is\.\s+What colour\?/);
});

const PIXEL = {
  type: 'picture',
  mediaType: 'image/png',
  bytes: encode({ width: 1, height: 1, channels: 3, data: new Uint8Array(3) }),
};
const says = (text) => ({ type: 'text', text });
const asked = { role: 'user', parts: [says('Look.')] };
const looks = { role: 'assistant', parts: [{ type: 'call', id: 'call_1', name: 'look', args: '{}' }] };
const gave = (failed) => ({
  role: 'tool',
  parts: [{ type: 'result', callId: 'call_1', failed, parts: [says('Seen.'), PIXEL] }],
});

/** The keys and roles that lead to each copy of some bytes in a request. */
function placesOf(bytes, value, path = []) {
  if (typeof value === 'string') return value.endsWith(Buffer.from(bytes).toString('base64')) ? [path.join(' ')] : [];
  const here = [...path, value?.role ?? [], value?.type ?? []].flat();
  return Object.entries(value ?? {}).flatMap(([key, inner]) =>
    placesOf(bytes, inner, Array.isArray(value) ? here : [...here, key]),
  );
}

const FROM_USER = {
  anthropic: /^messages user content image /,
  responses: /^input user content input_image /,
  gemini: /^contents user parts inlineData /,
  chat: /^messages user content image_url /,
  ollama: /^messages user images$/,
};
const FROM_TOOL = {
  ...FROM_USER,
  anthropic: /tool_result content image /,
  responses: /function_call_output output input_image /,
  gemini: /^contents user parts (functionResponse parts )?inlineData /,
};
const MODELS = { anthropic: 'anthropic', responses: 'openai', gemini: 'google', chat: 'compatible', ollama: 'ollama' };

test.each(
  Object.keys(MODELS).flatMap((format) => [
    [format, 'the user', [{ role: 'user', parts: [PIXEL, says('Look.')] }], FROM_USER[format]],
    [format, 'a tool', [asked, looks, gave(false)], FROM_TOOL[format]],
    [
      format,
      'a tool that failed',
      [asked, looks, gave(true)],
      (format === 'anthropic' ? FROM_USER : FROM_TOOL)[format],
    ],
    [
      format,
      'the model',
      [asked, { role: 'assistant', parts: [PIXEL] }, asked],
      format === 'gemini' ? /^contents model parts inlineData / : FROM_USER[format],
    ],
  ]),
)('%s: a picture from %s is sent', async (format, _, messages, place) => {
  const request = { system: '', messages, schema: z.object({}) };
  const { requests } = await structured(format, `${MODELS[format]}/any`, request, '{}');
  expect(placesOf(PIXEL.bytes, requests[0].body)).toEqual([expect.stringMatching(place)]);
  if (messages.includes(looks)) expect(requests[0].raw).toContain('Seen.');
});

test.each(Object.keys(MODELS))(
  '%s: a file is sent, or refused at once if the protocol has no place for it',
  async (format) => {
    const file = { type: 'file', mediaType: 'application/pdf', name: 'a.pdf', bytes: Buffer.from('%PDF-1.4') };
    const request = { system: '', messages: [{ role: 'user', parts: [file, says('Read.')] }], schema: z.object({}) };
    const { requests, outcome } = await structured(format, `${MODELS[format]}/any`, request, '{}');
    if (format === 'ollama') expect(outcome.reason).toContain('cannot be sent a file of type application/pdf');
    else expect(placesOf(file.bytes, requests[0].body)).toHaveLength(1);
  },
);

const LONG = 'word '.repeat(6000).trim();

test("a model of Anthropic's protocol under another name may write up to its own limit", async () => {
  const config = '[models.catalog."anthropic/other"]\noutput_tokens = 90000\ncontext_tokens = 200000\n';
  const w = await once('anthropic', 'anthropic/other', [LONG], { config });
  expect(w.requests.map(({ maxTokens }) => maxTokens)).toEqual([90_000]);
  expect(w.result.answer).toBe(LONG);
});

test('a limit that is the whole window leaves room for the request', async () => {
  const config = '[models.catalog."anthropic/other"]\noutput_tokens = 50000\ncontext_tokens = 50000\n';
  const [{ maxTokens, usage }] = (await once('anthropic', 'anthropic/other', ['Done.'], { config })).requests;
  expect(maxTokens + usage.input).toBeLessThanOrEqual(50_000);
  expect(maxTokens).toBeGreaterThan(45_000);
});

test("a picture's bytes do not use up the room for the reply", async () => {
  const data = new Uint8Array(randomBytes(300_000));
  const pictures = [{ mediaType: 'image/png', bytes: encode({ width: 500, height: 200, channels: 3, data }) }];
  const request = { system: '', messages: [{ role: 'user', text: 'What?', pictures }], schema: z.object({}) };
  const config = '[models.catalog."anthropic/other"]\noutput_tokens = 50000\ncontext_tokens = 50000\n';
  const [{ maxTokens }] = (await structured('anthropic', 'anthropic/other', request, '{}', config)).requests;
  expect(maxTokens).toBeGreaterThan(47_000);
  expect(maxTokens).toBeLessThan(50_000 - 1600);
});

test.each([
  ['other', 32_000],
  ['claude-team-default', 128_000],
])('the limit of %s, which is not known, is learned from the refusal', async (name, first) => {
  const tooMany = refusal('Invalid max_tokens value, the valid range of max_tokens is [1, 8192]');
  const w = await once('anthropic', `anthropic/${name}`, ({ maxTokens }) => (maxTokens > 8192 ? tooMany : LONG));
  expect(w.requests.map(({ maxTokens }) => maxTokens)).toEqual([first, 8192]);
  expect(w.result.answer).toBe(LONG);
});

test.each([
  ['as a string', { name: 'view_image', arguments: '{"path":"gone.png"}' }],
  ['beside the name', { name: 'view_image', path: 'gone.png' }],
])('call_tool takes arguments %s, and people see the call itself', async (_, args) => {
  const script = [call('load_tools', { group: 'image' }), call('call_tool', args), 'Done.'];
  const { events } = await once('chat', 'compatible/any', script);
  const started = events.filter(({ type }) => type === 'tool.started');
  expect(started.at(-1)).toMatchObject({ name: 'view_image', input: { path: 'gone.png' } });
});

test('a key in the rules does not have them told again at every step', async () => {
  const w = await talk('anthropic', CLAUDE);
  put(join(w.workspace, 'AGENTS.md'), `Use ${w.env.ANTHROPIC_API_KEY} for tests.\n`);
  await w.say('One.', [read, read]);
  expect(
    w
      .agentRequests()
      .at(-1)
      .raw.match(/for tests/g),
  ).toHaveLength(1);
});

test('rules that are deleted, and checks of an earlier turn, are said to hold no longer', async () => {
  const w = await talk('chat', 'compatible/any', { HEDDLE_SANDBOX: 'none' });
  put(join(w.workspace, 'AGENTS.md'), 'Indent with tabs.\n');
  await w.say('One.', [], { check: ['true'] });
  put(join(w.workspace, 'AGENTS.md'), '');
  await w.say('Two.');
  const [first, last] = w.agentRequests();
  const update = last.said.at(-1);
  expect(update.match(/no longer hold/g)).toHaveLength(1);
  // The checks were listed with what verification always says, which is given again without them.
  expect(update).toMatch(/in place of the instructions that began "When you answer[^"]*":\nWhen you answer after/);
  expect([first.system, update].map((text) => text.includes('runs these checks'))).toEqual([true, false]);
  expectGrowth(w.agentRequests());
});
