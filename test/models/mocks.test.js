// The scripted model is what every other test trusts, so it is checked here with hand-made requests, without Heddle.
import { encode } from 'fast-png';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call, startModel } from '../support/model-server.js';
import { addProtocol, PROTOCOLS } from '../support/wire.js';

const OPUS = 'claude-opus-5-5';
const ROUTED_OPUS = 'anthropic/claude-opus-5.5';
const BINDING = 'thinking-binding-controls-2026-08-01';
const TOOL_CHANGES = 'mid-conversation-tool-changes-2026-07-01';
const LONG = 'word '.repeat(2000);

const user = (...content) => ({ role: 'user', content: content.map(block) });
const assistant = (...content) => ({ role: 'assistant', content: content.map(block) });
const system = (...content) => ({ role: 'system', content: content.map(block) });
const block = (text) => (typeof text === 'string' ? { type: 'text', text } : text);
const marked = (content) => ({ ...block(content), cache_control: { type: 'ephemeral' } });
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const closed = (properties = {}, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});
const strings = (count) => Object.fromEntries(times(count, (i) => [`p${i}`, { type: 'string' }]));
const png = (width) =>
  Buffer.from(encode({ width, height: 1, channels: 1, data: new Uint8Array(width) })).toString('base64');

const DEFAULTS = {
  anthropic: ['/v1/messages', { max_tokens: 2000, messages: [user('hi')] }],
  responses: ['/v1/responses', { store: false, input: [user('hi')] }],
  gemini: [
    '/v1beta/models/MODEL:streamGenerateContent?alt=sse',
    { contents: [{ role: 'user', parts: [{ text: 'hi' }] }] },
  ],
  chat: ['/v1/chat/completions', { messages: [user('hi')] }],
};

async function serve(format, script = [{ reasoning: 'Hm.', text: 'Yes.' }]) {
  const server = await startModel(script, { format });
  onTestFinished(server.close);
  const [path, defaults] = DEFAULTS[format] ?? DEFAULTS.chat;
  async function send({ model = 'scripted', beta = '', ...fields } = {}) {
    const response = await fetch(server.url + path.replace('MODEL', model), {
      method: 'POST',
      headers: { 'anthropic-beta': beta },
      body: JSON.stringify({ model, ...defaults, ...fields }),
    });
    const text = await response.text();
    if (!response.ok) return { ...server.refused.at(-1), status: response.status, error: JSON.parse(text) };
    const events = [...text.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
    return { ...server.requests.at(-1), status: response.status, events };
  }
  return { ...server, send };
}

// Anthropic's pieces.
const tool = (name, more) => ({ name, input_schema: closed(), ...more });
const deferred = [tool('a'), tool('b', { defer_loading: true })];
const use = (id) => ({ type: 'tool_use', id, name: 'a', input: {} });
const result = (tool_use_id, content = 'ok') => ({ type: 'tool_result', tool_use_id, content });
const change = (type, name) => ({ type, tool: { type: 'tool_reference', name } });
const image = (data, media_type = 'image/png') => ({ type: 'image', source: { type: 'base64', media_type, data } });
const enforced = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });
const thinkingIn = ({ events }) => ({
  type: 'thinking',
  thinking: events.map(({ delta }) => delta?.thinking ?? '').join(''),
  signature: events.find(({ delta }) => delta?.signature).delta.signature,
});
const dropBlock = { type: 'adaptive', block_binding: { prefix_mismatch_behavior: 'drop_block' } };
const afterThinking = async (send, edit) => ({
  model: OPUS,
  messages: [user('hi'), assistant({ ...thinkingIn(await send({ model: OPUS })), ...edit }, 'Yes.'), user('more')],
});

// OpenAI's pieces.
const fn = (name, more) => ({ type: 'function', name, parameters: closed(), ...more });
const called = (call_id, more) => [
  { type: 'function_call', call_id, name: 'a', arguments: '{}', ...more },
  { type: 'function_call_output', call_id, output: 'ok' },
];
const added = (role = 'developer') => ({ type: 'additional_tools', role, tools: [fn('a')] });
const formatted = (schema, strict) => ({ text: { format: { type: 'json_schema', name: 'r', schema, strict } } });
async function itemsOf(send) {
  const [reasoning, { id }] = (await send()).events.filter(({ type }) => type.endsWith('item.done')).map((e) => e.item);
  return { reasoning: { ...reasoning, summary: [] }, message: { ...assistant('Yes.'), id } };
}

// Gemini's pieces.
const turn = (role, ...parts) => ({ role, parts });
const asked = turn('user', { text: 'hi' });
const gCall = (id, thoughtSignature) => ({ functionCall: { id, name: 'a', args: {} }, thoughtSignature });
const gResult = (id) => ({ functionResponse: { id, name: 'a', response: { content: 'ok' } } });
const gStep = (signature) => [asked, turn('model', gCall('1', signature)), turn('user', gResult('1'))];
const declared = (declaration) => ({ tools: [{ functionDeclarations: [{ name: 'a', ...declaration }] }] });
const SKIP = 'skip_thought_signature_validator';

// The pieces of chat completions.
const chatTools = (more) => [{ type: 'function', function: { name: 'a', parameters: closed(), ...more } }];
const chatStep = (id, more) => [
  user('hi'),
  { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name: 'a', arguments: '{}' } }], ...more },
  { role: 'tool', tool_call_id: id, content: 'ok' },
];
async function afterDetails(send, model, edit) {
  const details = (await send({ model })).events.flatMap(({ choices }) => choices[0]?.delta.reasoning_details ?? []);
  const joined = { ...details.at(-1), text: details.map(({ text }) => text ?? '').join(''), ...edit };
  return { model, messages: [user('hi'), { ...assistant('Yes.'), reasoning_details: [joined] }, user('more')] };
}

/** For each rule, requests made by `make(value, send)`: one that is taken, then those that the rule refuses. */
const CASES = {
  anthropic: {
    'max_tokens is given, and within the limit': [
      (max_tokens) => ({ model: 'claude-haiku-4-5-20251001', max_tokens }),
      64_000,
      64_001,
      undefined,
    ],
    'the model has the thinking mode': [
      ([model, type]) => ({ model, thinking: { type, budget_tokens: 1024 } }),
      [OPUS, 'adaptive'],
      [OPUS, 'enabled'],
      [OPUS, 'disabled'],
      [OPUS, 'between_tools'],
      ['claude-sonnet-4-20250514', 'adaptive'],
    ],
    'the model has the effort': [
      ([model, effort]) => ({ model, output_config: { effort } }),
      [OPUS, 'max'],
      ['claude-opus-4-5', 'max'],
      ['claude-haiku-4-5', 'low'],
    ],
    'a thinking budget is in range': [(n) => ({ thinking: { type: 'enabled', budget_tokens: n } }), 1024, 1023, 2000],
    'newer models take no sampling settings': [(model) => ({ model, temperature: 0 }), 'claude-opus-4-6', OPUS],
    'newer models take no forced tool': [(model) => ({ model, tool_choice: { type: 'any' } }), 'claude-opus-5', OPUS],
    'newer models take no prefill': [
      (model) => ({ model, messages: [user('hi'), assistant('{')] }),
      'claude-opus-4-5',
      OPUS,
    ],
    'text is not empty': [(message) => ({ messages: [message] }), user('a'), user(''), user()],
    'tool names fit the pattern': [(name) => ({ tools: [tool(name)] }), 'a-b_1', 'a.b', 'a'.repeat(65)],
    'a tool has no choice at the top of its schema': [
      (input_schema) => ({ tools: [tool('a', { input_schema })] }),
      closed(),
      { anyOf: [closed()] },
    ],
    'call ids fit the pattern': [
      (id) => ({ messages: [user('hi'), assistant(use(id)), user(result(id))] }),
      'a',
      'a:0',
    ],
    'results open the message after their calls': [
      (content) => ({ messages: [user('hi'), assistant(use('1')), user(...content)] }),
      [result('1'), 'note'],
      ['note', result('1')],
      ['note'],
    ],
    'the model takes system messages': [
      (model) => ({ model, messages: [user('hi'), system('note')] }),
      'claude-opus-4-8',
      'claude-opus-4-7',
      'claude-sonnet-5',
    ],
    'a system message stands between a user turn and a reply': [
      (messages) => ({ messages }),
      [user('hi'), system('a'), system('b'), assistant('Yes.'), user('more')],
      [system('a'), user('hi')],
      [user('hi'), system('a'), user('more')],
      [user('hi'), assistant('Yes.'), system('a')],
    ],
    'a tool change is in a system message, with its beta': [
      ([beta, message]) => ({ beta, tools: deferred, messages: [user('hi'), message] }),
      [TOOL_CHANGES, system(change('tool_addition', 'b'))],
      ['', system(change('tool_addition', 'b'))],
      [TOOL_CHANGES, user(change('tool_addition', 'b'))],
      [TOOL_CHANGES, system({ type: 'tool_addition', tool: { type: 'tool_definition', definition: tool('c') } })],
    ],
    'a reference names a declared tool': [
      (name) => ({ beta: TOOL_CHANGES, tools: deferred, messages: [user('hi'), system(change('tool_removal', name))] }),
      'a',
      'c',
    ],
    'some tool is not deferred': [(tools) => ({ tools }), deferred, deferred.slice(1)],
    'there are at most four cache markers': [
      ([count, cache_control]) => ({ cache_control, system: times(count, () => marked('a')) }),
      [4],
      [5],
      [4, { type: 'ephemeral' }],
    ],
    'no cache marker is on thinking or a deferred tool': [
      (fields) => fields,
      { tools: [marked(deferred[0]), deferred[1]] },
      { tools: deferred.map(marked) },
      { messages: [user('hi'), assistant(marked({ type: 'thinking' })), user('more')] },
    ],
    'block_binding has its beta, and thinking on': [
      ([beta, type]) => ({ beta, thinking: { ...dropBlock, type } }),
      [BINDING, 'adaptive'],
      ['', 'adaptive'],
      [BINDING, 'disabled'],
    ],
    'a signature is genuine': [(edit, send) => afterThinking(send, edit), {}, { signature: 'a.free.none.b' }],
    'thinking comes back unchanged': [(edit, send) => afterThinking(send, edit), {}, { thinking: 'Other.' }],
    'nothing before a thinking block has changed': [
      async (fields, send) => ({ ...(await afterThinking(send)), ...fields }),
      { tool_choice: { type: 'none' }, max_tokens: 99 },
      { system: 'A new day.' },
      { tools: [tool('a')] },
    ],
    'an enforced schema is in the supported subset': [
      enforced,
      closed({ minimum: { type: 'string' } }, []),
      { type: 'object' },
      closed({ a: { type: 'integer', minimum: 1 } }),
      closed({ a: { type: 'array', minItems: 2 } }),
      closed({ a: { type: 'string', format: 'regex' } }),
      closed({ a: { $ref: '#' } }),
    ],
    'enforced schemas are not too complex': [
      (fields) => fields,
      enforced(closed(strings(24), [])),
      enforced(closed(strings(25), [])),
      enforced(closed(Object.fromEntries(times(17, (i) => [`p${i}`, { type: ['string', 'null'] }])))),
      { tools: times(21, (i) => tool(`t${i}`, { strict: true })) },
    ],
    'images are of a supported type, size and number': [
      (images) => ({ messages: [user(...images)] }),
      [image(png(8000))],
      [image(png(8001))],
      [image(png(1), 'image/bmp')],
      [image('A'.repeat(10 * 2 ** 20 + 4))],
      times(21, () => image(png(2001))),
      times(601, () => image('AAAA')),
    ],
  },
  responses: {
    'tool names fit the pattern': [(name) => ({ tools: [fn(name)] }), 'a', 'a.b'],
    'a tool has an object at the top of its schema': [
      (parameters) => ({ tools: [fn('a', { parameters })] }),
      { type: 'object' },
      { type: 'object', oneOf: [closed()] },
    ],
    'a strict schema is closed, and in the supported subset': [
      (fields) => fields,
      {
        ...formatted(closed({ a: { type: ['string', 'null'] } }), true),
        tools: [fn('a', { parameters: { type: 'object' } })],
      },
      formatted(closed({ a: { type: 'array', items: { type: 'object' } } }), true),
      formatted(closed(strings(1), []), true),
      formatted(closed({ a: { oneOf: [closed()] } }), true),
      formatted(closed({ a: {} }), true),
      formatted({ anyOf: [closed()] }, true),
      { tools: [fn('a', { strict: true, parameters: { type: 'object' } })] },
    ],
    'prompt_cache_key has at most 64 characters': [(n) => ({ prompt_cache_key: 'k'.repeat(n) }), 64, 65],
    'the model has the effort': [(model) => ({ model, reasoning: { effort: 'xhigh' } }), 'gpt-5.2', 'gpt-5.1'],
    'max_output_tokens is at least 16': [(max_output_tokens) => ({ max_output_tokens }), 16, 15],
    'a call id has at most 64 characters': [(n) => ({ input: called('c'.repeat(n)) }), 64, 65],
    'a summary is of a known kind, and a reasoning item has one': [
      (fields) => fields,
      { reasoning: { summary: 'auto' } },
      { reasoning: { summary: 'short' } },
      { input: [{ type: 'reasoning', id: 'rs_1' }] },
    ],
    'without storage, no item is sent by its id alone': [
      ([store, type]) => ({ store, input: [{ type, id: 'rs_1', summary: [] }, assistant('Yes.')] }),
      [true, 'reasoning'],
      [false, 'reasoning'],
      [false, 'item_reference'],
    ],
    'encrypted reasoning comes back unchanged': [
      async (edit, send) => ({ input: [{ ...(await itemsOf(send)).reasoning, ...edit }, assistant('Yes.')] }),
      {},
      { encrypted_content: 'forged' },
    ],
    'an item comes with its reasoning item': [
      async (names, send) => ({ input: await itemsOf(send).then((items) => names.map((name) => items[name])) }),
      ['reasoning', 'message'],
      ['message'],
    ],
    'a reasoning item comes with the item after it': [
      async (rest, send) => ({ input: [(await itemsOf(send)).reasoning, ...rest] }),
      called('1'),
      [user('more')],
      [],
    ],
    'tools are added by the developer': [(role) => ({ input: [user('hi'), added(role)] }), 'developer', 'user'],
    'a call to an added tool keeps its namespace': [
      (namespace) => ({ input: [added(), ...called('1', { namespace })] }),
      'a',
      undefined,
    ],
  },
  gemini: {
    'thinking has a level from Gemini 3 on, or else a budget': [
      (thinkingConfig) => ({ model: 'gemini-2.5-flash', generationConfig: { thinkingConfig } }),
      { thinkingBudget: 24_576 },
      { thinkingBudget: 24_577 },
      { thinkingLevel: 'low' },
    ],
    'tool names fit the pattern': [(name) => declared({ name }), 'a.b', 'a b'],
    'a tool has one schema, which is of an object': [
      declared,
      { parametersJsonSchema: closed() },
      { parametersJsonSchema: { type: 'string' } },
      { parametersJsonSchema: closed(), parameters: closed() },
    ],
    "a reference in a reply's schema stands alone": [
      (a) => ({ generationConfig: { responseJsonSchema: closed({ a }, []) } }),
      { $ref: '#' },
      { $ref: '#', description: 'Another.' },
    ],
    'maxOutputTokens is within the limit': [
      (maxOutputTokens) => ({ model: 'gemini-3.5-flash', generationConfig: { maxOutputTokens } }),
      65_536,
      65_537,
    ],
    'calls follow a user turn': [(start) => ({ contents: gStep().slice(start) }), 0, 1],
    'responses follow their calls': [(contents) => ({ contents }), gStep(), gStep().toSpliced(1, 1)],
    'one turn has all the responses': [
      (parts) => ({ contents: [asked, turn('model', gCall('1'), gCall('2')), turn('user', ...parts)] }),
      [gResult('1'), gResult('2')],
      [gResult('1')],
    ],
    'each step of the current turn has its signature': [
      (contents) => ({ model: 'gemini-3.5-flash', contents }),
      [...gStep(), asked],
      gStep(),
    ],
    'a signature is genuine': [(signature) => ({ contents: gStep(signature) }), SKIP, 'forged'],
  },
  chat: {
    'results follow their calls': [
      (messages) => ({ messages }),
      chatStep('1'),
      chatStep('1').toSpliced(2, 0, user('a')),
    ],
    'tool names fit the pattern': [(model) => ({ model, tools: chatTools({ name: 'a.b' }) }), 'scripted', 'gpt-5.5'],
    'a tool has an object at the top of its schema': [
      (model) => ({ model, tools: chatTools({ parameters: { anyOf: [] } }) }),
      'scripted',
      'gpt-5.5',
    ],
    'a strict schema is closed, and in the supported subset': [
      (strict) => ({
        model: 'openai/gpt-5.5',
        response_format: { json_schema: { strict, schema: { type: 'object' } } },
      }),
      undefined,
      true,
    ],
    'prompt_cache_key has at most 64 characters': [(n) => ({ model: 'o3', prompt_cache_key: 'k'.repeat(n) }), 64, 65],
    'call ids are distinct': [(id) => ({ messages: [...chatStep('1'), ...chatStep(id)] }), '2', '1'],
    'each call has one result, in order': [(start) => ({ messages: chatStep('1').slice(start) }), 0, 2],
    'strings are well formed': [(text) => ({ messages: [user(text)] }), '😀', '😀'[0]],
  },
  openrouter: {
    'call ids fit the pattern': [(model) => ({ model, messages: chatStep('a:0') }), 'scripted', ROUTED_OPUS],
    'there are at most four cache markers': [
      (count) => ({ model: ROUTED_OPUS, messages: [user(...times(count, () => marked('a')))] }),
      4,
      5,
    ],
    'a signature is genuine': [(edit, send) => afterDetails(send, ROUTED_OPUS, edit), {}, { signature: undefined }],
    'thinking comes back unchanged': [(edit, send) => afterDetails(send, ROUTED_OPUS, edit), {}, { text: 'H' }],
    'nothing before a thinking block has changed': [
      async (tools, send) => ({ ...(await afterDetails(send, ROUTED_OPUS)), tools }),
      undefined,
      chatTools(),
    ],
    'reasoning_details come back unchanged': [(edit, send) => afterDetails(send, 'scripted', edit), {}, { text: 'H' }],
  },
  deepseek: {
    'with tools, all reasoning comes back': [
      (messages) => ({ tools: chatTools(), messages }),
      chatStep('1', { reasoning_content: '' }),
      chatStep('1'),
      [user('hi'), assistant('Yes.'), user('more')],
    ],
  },
  kimi: {
    'the reasoning of each call comes back': [
      (reasoning_content) => ({ messages: chatStep('1', { reasoning_content }) }),
      'Hm.',
      undefined,
    ],
  },
  mistral: {
    'a call id is nine letters or digits': [(id) => ({ messages: chatStep(id) }), 'abcDEF123', 'call_0_01'],
    'no user message follows a result': [
      (between) => ({ messages: [...chatStep('abcDEF123'), ...between, user('more')] }),
      [assistant('Noted.')],
      [],
    ],
  },
};

describe.each(Object.keys(CASES))('%s', (format) => {
  test.each(Object.entries(CASES[format]))('%s', async (rule, [make, good, ...bad]) => {
    const { send, refused } = await serve(format);
    const accepted = await send(await make(good, send));
    expect([accepted.message, accepted.status]).toEqual([undefined, 200]);
    for (const value of bad) {
      const { status, error, message } = await send(await make(value, send));
      expect(status).toBe(rule.startsWith('without storage') ? 404 : 400);
      const sent = format === 'openrouter' ? JSON.parse(error.error.metadata.raw) : error;
      expect((sent.error ?? sent).message).toBe(message);
    }
    expect(refused.map((refusal) => refusal.rule)).toEqual(bad.map(() => rule));
  });

  test('every rule names its source, and has a case above', () => {
    const inherited = DEFAULTS[format] ? [] : PROTOCOLS.chat.rules;
    for (const { name, source } of PROTOCOLS[format].rules.filter((rule) => !inherited.includes(rule))) {
      expect(source).toContain('https://');
      expect(Object.keys(CASES[format])).toContain(name);
    }
  });
});

describe("Claude's thinking", () => {
  const BOUND = 'bound to a different conversation';

  /** A conversation of three replies, each of which begins with thinking. */
  async function converse(send, fields) {
    const messages = [user('hi')];
    for (const next of ['two', 'three', 'four'])
      messages.push(assistant(thinkingIn(await send({ model: OPUS, ...fields, messages })), 'Yes.'), user(next));
    return messages;
  }
  const without = (messages, ...places) =>
    messages.map((message, i) => (places.includes(i) ? assistant('Yes.') : message));

  test('may be left out at either end, but not in between, even on a server that never saw it', async () => {
    const messages = await converse((await serve('anthropic')).send);
    const { send } = await serve('anthropic');
    for (const places of [[], [1], [5], [1, 3, 5]])
      expect((await send({ model: OPUS, messages: without(messages, ...places) })).status).toBe(200);
    expect((await send({ model: OPUS, messages: without(messages, 3) })).error).toEqual({
      type: 'error',
      error: { type: 'invalid_request_error', message: expect.stringMatching(`^messages.5.content.0: .*${BOUND}`) },
    });
  });

  test('is dropped from an edit onwards with drop_block, and what is thought afterwards is valid', async () => {
    const { send } = await serve('anthropic');
    const messages = (await converse(send)).with(2, user('edited'));
    const fields = { model: OPUS, beta: BINDING, thinking: dropBlock };
    const reply = await send({ ...fields, messages });
    const paths = ['messages.3.content.0', 'messages.5.content.0'];
    expect(reply.events[0].message.input_transformations.map(({ path }) => path)).toEqual(paths);
    messages.push(assistant(thinkingIn(reply), 'Yes.'), user('five'));
    expect((await send({ ...fields, messages })).dropped).toEqual(paths);
    expect((await send({ model: OPUS, messages: without(messages, 3, 5) })).status).toBe(200);
  });

  test('is not bound to markers, the order of keys, or a deferred tool until something refers to it', async () => {
    const { send } = await serve('anthropic');
    const messages = await converse(send, { tools: [tool('a')] });
    const fields = { model: OPUS, beta: TOOL_CHANGES, tools: deferred };
    messages[0] = user(marked({ text: 'hi', type: 'text' }));
    messages.push(system(change('tool_addition', 'b')));
    messages.push(assistant(thinkingIn(await send({ ...fields, messages })), 'Yes.'), user('five'));
    expect((await send({ ...fields, messages })).status).toBe(200);
    const tools = deferred.with(1, { ...deferred[1], description: 'Reworded.' });
    expect((await send({ ...fields, tools, messages })).message).toMatch(new RegExp(`^messages.8.*${BOUND}`));
  });

  test.each(['scripted', 'claude-opus-5'])('is not bound by %s', async (model) => {
    const { send } = await serve('anthropic');
    expect((await send({ model, system: 'New.', messages: await converse(send, { model }) })).status).toBe(200);
  });

  test('is bound under a scripted signature too', async () => {
    const { send } = await serve('anthropic', [{ reasoning: 'Hm.', signature: 'mine', text: 'Yes.' }]);
    const messages = await converse(send);
    expect(messages[1].content[0].signature).toBe('mine');
    expect((await send({ model: OPUS, messages })).status).toBe(200);
    expect((await send({ model: OPUS, messages, system: 'New.' })).message).toContain(BOUND);
  });
});

describe("Claude's cache", () => {
  test('reads what an earlier request wrote, unless it changed or is over twenty blocks back', async () => {
    const { send } = await serve('anthropic');
    const usage = async (fields) => (await send({ model: OPUS, ...fields })).events[0].message.usage;
    const grown = (count) => [user(LONG, ...times(count, String), marked('end'))];
    const written = (await usage({ messages: [user(marked(LONG))] })).cache_creation_input_tokens;
    expect(written).toBeGreaterThan(2500);
    const next = await usage({ messages: grown(18) });
    expect(next).toMatchObject({ cache_read_input_tokens: written, input_tokens: 0 });
    expect(next.cache_creation_input_tokens).toBeGreaterThan(0);
    for (const miss of [
      { messages: [user(LONG, ...times(19, () => 'other'), marked('end'))] },
      { messages: [user(LONG)] },
      { messages: grown(1), system: 'New.' },
      { messages: grown(1), model: 'claude-opus-5' },
      { messages: grown(1), tool_choice: { type: 'none' } },
    ])
      expect((await usage(miss)).cache_read_input_tokens).toBe(0);
    expect((await usage({ messages: [user(marked('short'))] })).cache_creation_input_tokens).toBe(0);
  });

  test('works through OpenRouter only when asked for, and lowers the cost that it reports', async () => {
    const { send } = await serve('openrouter');
    const usage = async (cache_control) =>
      (await send({ model: ROUTED_OPUS, cache_control, messages: [user(LONG)] })).events.at(-1).usage;
    await usage();
    const plain = await usage();
    const [write, read] = [await usage({ type: 'ephemeral' }), await usage({ type: 'ephemeral' })];
    expect([plain, write, read].map((each) => each.prompt_tokens_details)).toEqual([
      { cached_tokens: 0, cache_write_tokens: 0 },
      { cached_tokens: 0, cache_write_tokens: write.prompt_tokens },
      { cached_tokens: write.prompt_tokens, cache_write_tokens: 0 },
    ]);
    expect(read.cost).toBeLessThan(plain.cost / 5);
  });
});

describe('replies', () => {
  test.each([
    ['anthropic', { max_tokens: 16 }, '"stop_reason":"max_tokens"'],
    ['responses', { max_output_tokens: 16 }, '"reason":"max_output_tokens"'],
    ['gemini', { generationConfig: { maxOutputTokens: 16 } }, '"finishReason":"MAX_TOKENS"'],
    ['chat', { max_tokens: 16 }, '"finish_reason":"length"'],
  ])('are cut off at the limit of a %s request', async (format, limit, ending) => {
    const { send } = await serve(format, [{ text: 'Writing.', ...call('a', { text: `${'x'.repeat(200)}END` }) }]);
    const [cut, whole] = [await send(limit), await send()].map(({ events }) => JSON.stringify(events));
    expect([cut.includes(ending), cut.includes('END'), whole.includes(ending), whole.includes('END')]).toEqual([
      true,
      false,
      false,
      true,
    ]);
  });

  test.each([
    ['anthropic', OPUS, { thinking: { type: 'adaptive', display: 'summarized' } }],
    ['responses', 'gpt-5.5', { reasoning: { summary: 'auto' } }],
    ['gemini', 'gemini-3.5-flash', { generationConfig: { thinkingConfig: { includeThoughts: true } } }],
  ])('show the reasoning of %s %s only when asked', async (format, model, asking) => {
    const { send } = await serve(format);
    expect(JSON.stringify((await send({ model })).events)).not.toContain('Hm.');
    expect(JSON.stringify((await send({ model, ...asking })).events)).toContain('Hm.');
  });

  test('of OpenAI give a call to an added tool a namespace', async () => {
    const { send } = await serve('responses', [call('a')]);
    expect((await send({ input: [added(), user('hi')] })).events.at(-2).item.namespace).toBe('a');
    expect((await send({ tools: [fn('a')] })).events.at(-2).item.namespace).toBeUndefined();
  });
});

describe('what a test sees of a request', () => {
  test('tools are those that the model can call at that point', async () => {
    const { send } = await serve('anthropic');
    const tools = async (...more) =>
      (await send({ beta: TOOL_CHANGES, tools: deferred, messages: [user('hi'), ...more] })).tools;
    expect(await tools()).toEqual(['a']);
    expect(await tools(system(change('tool_addition', 'b'), change('tool_removal', 'a')))).toEqual(['b']);
    const found = result('1', [{ type: 'tool_reference', tool_name: 'b' }]);
    expect(await tools(assistant(use('1')), user(found))).toEqual(['a', 'b']);
    const openai = await serve('responses');
    const declared = [fn('b'), fn('c', { defer_loading: true })];
    expect((await openai.send({ tools: declared, input: [added()] })).tools).toEqual(['b', 'a']);
  });

  const url = 'data:image/png;base64,AQID';
  test.each([
    ['anthropic', 'messages', user(image('AQID')), { tools: [tool('a')] }],
    ['responses', 'input', user({ type: 'input_image', image_url: url }), { tools: [fn('a')] }],
    ['gemini', 'contents', turn('user', { inlineData: { mimeType: 'image/png', data: 'AQID' } }), declared()],
    ['chat', 'messages', user({ type: 'image_url', image_url: { url } }), { tools: chatTools() }],
  ])('in %s, units grow with a new message but not with a new tool', async (format, key, message, tools) => {
    const { send } = await serve(format);
    const { units, body } = await send();
    const longer = await send({ [key]: [...body[key], message] });
    expect(longer.units.slice(0, -1)).toEqual(units);
    expect(longer.pictures).toEqual([{ mediaType: 'image/png', bytes: Buffer.from([1, 2, 3]) }]);
    expect((await send(tools)).units.slice(1)).toEqual(units);
  });

  test.each(['anthropic', 'chat'])('in %s, units have no cache markers', async (format) => {
    const { send } = await serve(format);
    expect((await send({ messages: [user(marked('hi'))] })).units).toEqual((await send()).units);
  });
});

test('a route from another file has the rules of the protocol that it is built on', async () => {
  addProtocol('cloud', {
    ...PROTOCOLS.anthropic,
    matches: (path) => path.endsWith('/invoke'),
    unwrap: ({ url, body }) => ({ model: url.split('/')[1], body: body.input }),
    errorBody: ({ message }) => ({ message }),
    send: (response, events) => response.end(JSON.stringify(events.at(-1))),
  });
  onTestFinished(() => delete PROTOCOLS.cloud);
  const { url } = await serve('cloud');
  const invoke = async (max_tokens) => {
    const body = JSON.stringify({ input: { max_tokens, messages: [user('hi')] } });
    return (await fetch(`${url}/us.anthropic.${OPUS}/invoke?version=1`, { method: 'POST', body })).json();
  };
  expect(await invoke(128_000)).toEqual({ type: 'message_stop' });
  expect(await invoke(128_001)).toEqual({ message: expect.stringContaining('128001 > 128000') });
});
