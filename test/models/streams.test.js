import { join } from 'node:path';
import { defineCommand, definePack, open, produced } from 'heddle';
import { Provider } from 'heddle/pack';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { listen, sse } from '../support/model-server.js';
import { FORMATS } from '../support/wire.js';
import { put, root, start, tempFolder } from '../support/world.js';

const eventsOf = (format, reply) => FORMATS[format].events({ calls: [], usage: { input: 20, output: 5 }, ...reply });

/** A Responses stream with finished items ahead of the rest of its reply. */
function withItems(items, reply) {
  const [created, ...rest] = eventsOf('responses', reply);
  const steps = items.flatMap((item, i) =>
    ['added', 'done'].map((step) => ({ type: `response.output_item.${step}`, output_index: 10 + i, item })),
  );
  return [created, ...steps, ...rest];
}

/** What the model layer makes of a stream: the reply and the text shown on the way, or an error. */
async function replyTo(provider, stream) {
  const { url, close } = await listen((_request, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(Array.isArray(stream) ? sse(stream) : stream),
  );
  onTestFinished(close);
  const generate = defineCommand({
    name: 'generate',
    description: 'Make one request.',
    permissions: ['read'],
    input: z.strictObject({}),
    async run(_input, ctx) {
      const model = await (await ctx.require(Provider, provider)).open('scripted', ctx, {});
      const shown = [];
      const messages = [{ role: 'user', text: 'Hello' }];
      const reply = await model
        .generate({ system: 'Reply.', messages, signal: ctx.signal, onDelta: ({ text }) => shown.push(text) })
        .catch((error) => ({ error }));
      return produced({ ...reply, shown: shown.join('') });
    },
  });
  const heddle = await open({
    home: tempFolder(),
    workspace: false,
    config: { providers: { [provider]: { base_url: `${url}/v1`, api_key: 'test-key' } } },
    packs: [definePack({ name: 'streams', commands: [generate] })],
  });
  onTestFinished(() => heddle.close());
  return (await heddle.invoke('generate')).value;
}

const shellCall = {
  type: 'shell_call',
  id: 'sh_1',
  call_id: 'c1',
  status: 'completed',
  action: { commands: ['date'] },
};

test.each([
  ['beside the completion is added to it', 28, 8],
  ['in the completion is not counted twice', 25, 5],
])('reasoning that is counted %s', async (_name, total_tokens, outputTokens) => {
  const events = eventsOf('chat', { text: 'Yes.' });
  Object.assign(events.at(-1).usage, { total_tokens, completion_tokens_details: { reasoning_tokens: 3 } });
  expect((await replyTo('compatible', events)).usage).toMatchObject({ inputTokens: 20, outputTokens });
});

test('a call that the provider already ran is not handed on to run again', async () => {
  const output = [{ stdout: 'Monday', stderr: '', outcome: { type: 'exit', exit_code: 0 } }];
  const result = { type: 'shell_call_output', id: 'sho_1', call_id: 'c1', status: 'completed', output };
  const calls = [{ id: 'c2', name: 'note', args: '{}' }];
  const { parts } = await replyTo('openai', withItems([shellCall, result], { calls }));
  expect(parts).toMatchObject([{ type: 'call', name: 'note' }]);
});

test("a reply that waits for approval of a provider's tool is an error, not an empty answer", async () => {
  const request = { type: 'mcp_approval_request', id: 'mcpr_1', server_label: 'shop', name: 'buy', arguments: '{}' };
  const { error } = await replyTo('openai', withItems([request]));
  expect(error.message).toContain('waits for approval');
});

test("a provider's summary of the conversation is neither shown nor kept as the answer", async () => {
  const [started, ...rest] = eventsOf('anthropic', { text: 'Four.' });
  const { parts, shown } = await replyTo('anthropic', [
    started,
    { type: 'content_block_start', index: 0, content_block: { type: 'compaction', content: null } },
    { type: 'content_block_delta', index: 0, delta: { type: 'compaction_delta', content: 'We did sums.' } },
    { type: 'content_block_stop', index: 0 },
    ...rest.map((event) => ('index' in event ? { ...event, index: 1 } : event)),
  ]);
  expect(parts).toMatchObject([{ type: 'text', text: 'Four.' }]);
  expect(shown).toBe('Four.');
});

test("a call to a provider's own tool is not taken for a call to one of ours", async () => {
  const { error } = await replyTo('openai', withItems([shellCall]));
  expect(error.message).toContain('waits on shell_call');
});

test('text that is only in the finished message is not lost', async () => {
  const events = eventsOf('responses', { text: 'It is' });
  events.at(-2).item.content = [{ type: 'output_text', text: 'It is noon.' }];
  expect(await replyTo('openai', events)).toMatchObject({ parts: [{ text: 'It is noon.' }], shown: 'It is noon.' });
});

test('a garbled event is reported as such, whatever words are in it', async () => {
  const { error } = await replyTo('compatible', 'data: {"choices":[{"delta":{"content":"the context window\n\n');
  expect(error.code).toBe('unavailable');
  expect(error.message).toContain('an event in the stream is not valid JSON');
});

test('plain words in place of an event are passed on', async () => {
  const { error } = await replyTo('compatible', 'data: the upstream went away\n\n');
  expect(error.message).toContain('the upstream went away');
});

test('the conformance command counts each response, and fails if one is wrong', async () => {
  const folder = tempFolder();
  const record = (path, events) => put(join(folder, path), events.map((event) => JSON.stringify(event)).join('\n'));
  const check = async () => {
    const { code, stdout } = await start(process.execPath, [join(root, 'bench/conformance.js'), folder], {
      env: { HOME: folder },
    }).done;
    return { code, stdout };
  };
  const reply = { text: 'Looking.', calls: [{ id: 'c1', name: 'look', args: '{"at":"sky"}' }] };
  record('anthropic/two.chunks.txt', [...eventsOf('anthropic', reply), ...eventsOf('anthropic', { text: 'Blue.' })]);
  record('vendor/cut.chunks.txt', eventsOf('chat', reply).slice(0, 1));
  expect(await check()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 right / 1 clear errors / 0 wrong'),
  });

  // The oracle reads this stream, but a call with no id is one that Heddle cannot answer.
  const events = eventsOf('anthropic', { calls: [{ name: 'look', args: '{}' }] });
  record('anthropic/no-id.chunks.txt', events);
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining('WRONG anthropic/no-id') });
});
