import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withEnv } from '../../support/in-process.js';
import { call, listen } from '../../support/model-server.js';
import { put, world } from '../../support/world.js';

const KEY = 'sk-traced-0123456789';
const script = [
  call('read_file', { path: 'a' }),
  call('ask_user', { question: 'Go?' }),
  { status: 500, headers: { 'retry-after': '0' } },
  'PRIVATE answer',
];

async function traced(env, options) {
  const posts = [];
  const receiver = await listen(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: Buffer.concat(await Array.fromAsync(request)) });
    response.end('{}');
  });
  onTestFinished(receiver.close);
  const otel = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const w = await world({
    script,
    files: { a: `PRIVATE ${KEY}` },
    env: { HEDDLE_API_KEY: KEY, ...otel, ...env },
    ...options,
  });
  const spans = () =>
    posts
      .flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
      .map((span) => ({
        ...span,
        attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
  return { ...w, posts, spans, receiver };
}

test('spans arrive for the run, its model calls and its tools, and the halves of a paused run are linked', async () => {
  const w = await traced({ OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20abc==, x-team=a' });
  const results = [(await w.run()).result, (await w.resume('--answer', 'PRIVATE yes')).result];
  expect(w.posts[0]).toMatchObject({ url: '/v1/traces', headers: { authorization: 'Basic abc==', 'x-team': 'a' } });
  const [first, second] = w.spans().filter(({ name }) => name === 'invoke_agent heddle');
  const under = (root) => w.spans().filter(({ parentSpanId }) => parentSpanId === root.spanId);

  expect(results.map(({ traceId }) => traceId)).toEqual([first.traceId, second.traceId]);
  expect(second.links).toMatchObject([{ traceId: first.traceId, spanId: first.spanId }]);
  expect(new Set(w.spans().map(({ attributes }) => attributes['gen_ai.conversation.id']))).toEqual(
    new Set([results[0].sessionId]),
  );
  expect(first.attributes).toMatchObject({
    'heddle.stop': 'waiting',
    'heddle.verdict': 'unchecked',
    'heddle.model_calls': 2,
  });
  expect(under(first).map(({ name }) => name)).toEqual([
    'chat scripted',
    'execute_tool read_file',
    'chat scripted',
    'execute_tool ask_user',
  ]);
  expect(
    under(second)
      .slice(1)
      .map(({ attributes }) => attributes),
  ).toMatchObject([
    { 'error.type': 'unavailable' },
    { 'gen_ai.operation.name': 'chat', 'gen_ai.provider.name': 'compatible', 'gen_ai.usage.output_tokens': 10 },
  ]);
  expect(w.posts.map(({ body }) => body).join()).not.toMatch(/PRIVATE|the goal/);
});

test('content is exported only on request, and a key never is', async () => {
  const w = await traced({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' });
  await w.run();
  const [chat, tool] = w.spans();
  expect(JSON.parse(chat.attributes['gen_ai.input.messages'])).toEqual([
    { role: 'user', parts: [{ type: 'text', content: 'the goal' }] },
  ]);
  expect(tool.attributes['gen_ai.tool.call.result']).toMatch(/^1\tPRIVATE \[/);
  expect(w.posts[0].body.includes(KEY)).toBe(false);
});

test('the default protocol is protobuf', async () => {
  const w = await traced({ OTEL_EXPORTER_OTLP_PROTOCOL: '' });
  const { traceId } = (await w.run()).result;
  expect(w.posts[0].headers['content-type']).toBe('application/x-protobuf');
  expect(w.posts[0].body.includes(Buffer.from(traceId, 'hex'))).toBe(true);
});

test('a collector that is down costs one warning, and the result is still last', async () => {
  const w = await traced();
  w.receiver.close();
  const { code, stderr, result } = await w.run();
  expect([code, result.type, stderr]).toEqual([
    4,
    'result',
    expect.stringMatching(/^Could not send spans.*ECONNREFUSED.*\n$/),
  ]);
});

test('a collector that never finishes its reply costs one warning', async () => {
  const collector = await listen((_request, response) => {
    const trickle = setInterval(() => response.write(' '), 100);
    response.on('close', () => clearInterval(trickle));
  });
  onTestFinished(collector.close);
  const w = await traced({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
  expect((await w.run()).stderr).toMatch(/^Could not send spans.*no answer.*\n$/);
});

test("an embedding program's own headers are not sent to Heddle's collector", async () => {
  const w = await traced({ OTEL_EXPORTER_OTLP_HEADERS: 'x-host-key=private' });
  const config = { tracing: { endpoint: w.receiver.url } };
  await withEnv(w.env, async () => (await w.open({ config })).run('the goal'));
  await expect.poll(() => w.posts.length).toBeGreaterThan(0);
  expect(w.posts[0].headers).not.toHaveProperty('x-host-key');
});

test("a child's requests are spans of its parent, once each", async () => {
  const w = await traced({}, { script: [call('delegate', { task: 'Look.' }), 'Seen.', 'done'] });
  const { traceId } = (await w.run()).result;
  expect(
    w
      .spans()
      .map(({ name }) => name)
      .sort(),
  ).toEqual([...Array(3).fill('chat scripted'), 'execute_tool delegate', 'invoke_agent heddle']);
  expect(w.spans().filter((span) => span.traceId !== traceId)).toEqual([]);
});

test.each([
  [{}, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '' }, false],
  [{ OTEL_SDK_DISABLED: 'true' }, false],
])('with %j, whether OpenTelemetry is loaded is %s', async (env, loaded) => {
  const w = await traced(env);
  const [hook, list] = [join(w.folder, 'hook.cjs'), join(w.folder, 'loaded.txt')];
  put(
    hook,
    `const { appendFileSync } = require('node:fs');
     require('node:module').registerHooks({ load(url, context, next) { appendFileSync(${JSON.stringify(list)}, url + '\\n'); return next(url, context); } });`,
  );
  const { result } = await w.cli(['run', 'go', '--json'], { env: { NODE_OPTIONS: `--require ${hook}` } });
  const sources = readFileSync(list, 'utf8')
    .match(/^file:.*/gm)
    .map((url) => readFileSync(new URL(url), 'utf8'));
  expect([sources.some((source) => source.includes('opentelemetry.js.api')), result.traceId !== null]).toEqual([
    loaded,
    loaded,
  ]);
});
