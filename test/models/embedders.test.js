import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { definePack, produced } from 'heddle';
import { openEmbedder } from 'heddle/pack';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { listen } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { world } from '../support/world.js';

const embedTool = tool(
  'embed',
  ['read'],
  async ({ texts, kind = 'passage', fetch = true }, ctx) => {
    const embedder = await openEmbedder(ctx, { fetch });
    return produced({
      id: embedder.id,
      vectors: (await embedder.embed(texts, kind, ctx)).map((vector) => [...vector]),
    });
  },
  { texts: z.array(z.string()), kind: z.string().optional(), fetch: z.boolean().optional() },
);
const packs = [definePack({ name: 'embedding', commands: [embedTool] })];

/** A vector's slope is the length of its text, so that order can be checked after it is brought to unit length. */
const vectorOf = (text) => [1, text.length];
const lengthsOf = ({ value }) => value.vectors.map(([x, y]) => Math.round(y / x));

/** Answers in reverse order, as the protocol allows. */
const answer = ({ input, requests }) =>
  requests
    ? { embeddings: requests.map(({ content }) => ({ values: vectorOf(content.parts[0].text) })) }
    : {
        data: input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse(),
        usage: { prompt_tokens: 1_000_000 },
      };

/** `serve` gives a reply's body, or `[status, body, headers]`, or nothing to leave the request hanging. */
async function withServer({ embedder = 'compatible/e', serve = answer, models, script, verify } = {}) {
  const requests = [];
  const server = await listen(async (incoming, response) => {
    const body = JSON.parse(Buffer.concat(await Array.fromAsync(incoming)));
    requests.push({ url: incoming.url, headers: incoming.headers, body });
    const reply = serve(body, requests.length);
    if (!reply) return;
    const [status, sent, headers] = Array.isArray(reply) ? reply : [200, reply];
    response.writeHead(status, headers).end(JSON.stringify(sent));
  });
  onTestFinished(server.close);
  const w = await world({ script, verify });
  const providers = {
    compatible: { base_url: `${w.model.url}/v1` },
    [embedder.split('/')[0]]: { base_url: server.url, api_key: 'the-secret-key' },
  };
  const heddle = await w.open({ packs, config: { providers, models: { embedder, ...models } } });
  return { heddle, requests, embed: (texts, kind, options) => heddle.invoke('embed', { texts, kind }, options) };
}

describe('a hosted embedder', () => {
  test.each([
    ['openai/e', '/v1/embeddings', [2048, 52]],
    ['google/e', '/v1beta/models/e:batchEmbedContents', Array(21).fill(100)],
    ['openrouter/vendor/e', '/api/v1/embeddings', [...Array(32).fill(64), 52]],
    ['ollama/e', '/v1/embeddings', [...Array(65).fill(32), 20]],
    ['compatible/e', '/embeddings', [...Array(65).fill(32), 20]],
  ])('%s gets batches within its limit, and gives unit vectors in order', async (embedder, url, sizes) => {
    const { embed, requests } = await withServer({ embedder });
    const lengths = Array.from({ length: 2100 }, (_, i) => 1 + (i % 50));
    const outcome = await embed(lengths.map((length) => 'x'.repeat(length)));
    expect(outcome.value.id).toBe(embedder);
    expect(lengthsOf(outcome)).toEqual(lengths);
    expect(Math.hypot(...outcome.value.vectors[7])).toBeCloseTo(1, 5);
    expect(requests.map(({ body }) => (body.input ?? body.requests).length)).toEqual(sizes);
    const [{ headers }] = requests;
    expect(requests[0].url).toBe(url);
    expect(headers['x-goog-api-key'] ?? headers.authorization).toMatch(/^(Bearer )?the-secret-key$/);
  });

  test.each([
    ['google/e', ({ requests }) => requests[0].taskType, ['RETRIEVAL_QUERY', 'RETRIEVAL_DOCUMENT']],
    ['openrouter/vendor/e', ({ input_type }) => input_type, ['search_query', 'search_document']],
    ['compatible/intfloat/e5-small-v2', ({ input }) => input[0], ['query: a', 'passage: a']],
    ['ollama/nomic-embed-text', ({ input }) => input[0], ['search_query: a', 'search_document: a']],
  ])('%s is told a query from a passage', async (embedder, read, expected) => {
    const { embed, requests } = await withServer({ embedder });
    await embed(['a'], 'query');
    await embed(['a'], 'passage');
    expect(requests.map(({ body }) => read(body))).toEqual(expected);
  });

  test('is sent no empty text, broken character or oversized request', async () => {
    const { embed, requests } = await withServer({ embedder: 'openai/e' });
    await embed(['', 'a\ud83d', ...Array(40).fill(`a${'🙂'.repeat(5000)}`)]);
    expect(requests[0].body.input.slice(0, 3)).toEqual([' ', 'a\ufffd', `a${'🙂'.repeat(1999)}`]);
    expect(requests.map(({ body }) => body.input.length)).toEqual([39, 3]);
  });

  test('has only the text that it finds too long cut short', async () => {
    const tooLong = [400, { error: { message: 'the input length exceeds the context length' } }];
    const serve = (body) => (body.input.some((text) => text.length > 1000) ? tooLong : answer(body));
    const { embed } = await withServer({ serve });
    expect(lengthsOf(await embed(['x'.repeat(900), 'x'.repeat(3000), 'x']))).toEqual([900, 750, 1]);
  });

  test('is asked again after a passing fault or a stall', async () => {
    const faults = [[429, {}, { 'retry-after-ms': '1' }], undefined, { error: { message: 'busy', code: 502 } }];
    const serve = (body, count) => (count > faults.length ? answer(body) : faults[count - 1]);
    const { embed, requests } = await withServer({ serve, models: { idle_seconds: 0.5 } });
    expect([lengthsOf(await embed(['abc'])), requests.length]).toEqual([[3], 4]);
  });

  test.each([
    [401, 'unauthorized', /HTTP 401: no.*Check OPENAI_API_KEY/],
    [402, 'out_of_credit', /another model with HEDDLE_EMBEDDER/],
    [404, 'model_not_found', /Check the model's name/],
  ])('is not asked again after HTTP %i, and its key is not shown', async (status, code, reason) => {
    const serve = () => [status, { error: { message: 'no, the-secret-key' } }];
    const { embed, requests } = await withServer({ embedder: 'openai/e', serve });
    const outcome = await embed(['a']);
    expect(outcome).toMatchObject({ code, reason: expect.stringMatching(reason) });
    expect(outcome.reason).not.toContain('the-secret-key');
    expect(requests).toHaveLength(1);
  });

  const items = (...embeddings) => ({ data: embeddings.map((embedding, index) => ({ index, embedding })) });
  test.each([
    ['too few', items([1, 2]), '1 for 2 texts'],
    ['of two widths', items([1, 2], [1, 2, 3]), 'of 2 and of 3 numbers'],
    ['not numbers', items([1, 2], [1, null]), 'expected number'],
    ['too large for a float', items([1, 2], [1, 1e300]), 'not finite'],
    ['zero', items([1, 2], [0, 0]), 'all zeros'],
    ['under one index', { data: [...items([1]).data, ...items([2]).data] }, 'an index is missing or repeated'],
    ['a page', '<html>', 'HEDDLE_BASE_URL'],
  ])('is not believed if its vectors are %s', async (_name, reply, reason) => {
    const { embed } = await withServer({ serve: () => reply });
    expect(await embed(['a', 'b'])).toMatchObject({ kind: 'failed', reason: expect.stringContaining(reason) });
  });

  test('is left at once on an abort', async () => {
    const stop = new AbortController();
    const { embed, requests } = await withServer({ serve: () => stop.abort() });
    await expect(embed(['a'], 'query', { signal: stop.signal })).rejects.toThrow();
    expect(requests).toHaveLength(1);
  });

  test("has its own priced row in a run's ledger", async () => {
    const embedder = 'openai/text-embedding-3-small';
    const script = [{ calls: [{ name: 'embed', args: { texts: ['a'] } }] }, 'done'];
    const { heddle } = await withServer({ embedder, script });
    expect((await heddle.run('go')).stop).toBe('answered');
    expect((await heddle.invoke('runs show')).value.ledger).toMatchObject([
      { role: 'agent', calls: 2 },
      { role: 'embedder', model: embedder, calls: 1, inputTokens: 1_000_000, costUsd: 0.02 },
    ]);
  });
});

describe('the choice of embedder', () => {
  test.each([
    ['none', {}, true, 'no_embedder', 'turned off'],
    ['anthropic/e', {}, true, 'not_ready', '"anthropic" has no embedders. Set HEDDLE_EMBEDDER'],
    ['local/auto', {}, false, 'not_downloaded', '"heddle index" fetches it'],
    ['local/auto', { offline: true }, true, 'not_downloaded', 'HEDDLE_OFFLINE is set, and no local embedder'],
  ])('%s with %j and fetch %s says why there is none', async (embedder, local, fetch, code, reason) => {
    const w = await world();
    const heddle = await w.open({ packs, config: { local: { hub_url: w.model.url, ...local }, models: { embedder } } });
    const outcome = await heddle.invoke('embed', { texts: ['a'], fetch });
    expect(outcome).toMatchObject({ code, reason: expect.stringContaining(reason) });
    expect(existsSync(join(w.home, 'models'))).toBe(false);
  });

  test('falls back on the next in the ranking, and downloads nothing that was refused', async () => {
    const paths = ['config.json', 'tokenizer.json', 'modules.json', '1_Pooling/config.json', 'model.safetensors'];
    const asked = [];
    const hub = await listen(({ url }, response) => {
      asked.push(url);
      if (url.includes('granite')) response.writeHead(403).end();
      else response.end(JSON.stringify(paths.map((path) => ({ path, size: 1e6 }))));
    });
    onTestFinished(hub.close);
    const summaries = [];
    const approve = ({ summary }) => !summaries.push(summary);
    const heddle = await (await world()).open({ packs, approve, config: { local: { hub_url: hub.url } } });
    expect(await heddle.invoke('embed', { texts: ['a'] })).toMatchObject({
      code: 'consent_refused',
      reason: expect.stringContaining('HEDDLE_EMBEDDER'),
    });
    expect(summaries).toEqual([
      expect.stringMatching(/the embedder .*all-MiniLM-L6-v2 \(5 MB\) and ONNX Runtime \(310 MB\)/),
    ]);
    expect(asked.filter((url) => !url.startsWith('/api/'))).toEqual([]);
  });

  test.each([
    ['embedder = "compatible/e"', true],
    ['embedder = "local/someone/model"', true],
    ['reranker = "local/./model.gguf"', true],
    ['embedder = "none"', false],
    ['embedder = "local/auto"', false],
  ])("a workspace's %s needs trust: %s", async (line, needed) => {
    const w = await world({ files: { 'heddle.toml': `[models]\n${line}\n` } });
    expect(/trust/.test((await w.run()).stderr)).toBe(needed);
    expect(w.requests).toHaveLength(needed ? 0 : 1);
  });

  test('is a line of doctor, which neither downloads nor embeds', async () => {
    const w = await world();
    const doctor = async (env) => (await w.cli(['doctor'], { env: { HF_ENDPOINT: w.model.url, ...env } })).stdout;
    expect(await doctor({})).toMatch(/ok +embedder +.*granite.* is not downloaded yet/);
    expect(await doctor({ HEDDLE_EMBEDDER: 'compatible/e' })).toMatch(/ok +embedder +compatible\/e/);
    expect(await doctor({ HEDDLE_EMBEDDER: 'openai/e' })).toMatch(
      /PROBLEM +embedder +.*OPENAI_API_KEY.*HEDDLE_EMBEDDER/,
    );
    expect([w.requests, existsSync(join(w.home, 'models'))]).toEqual([[], false]);
  });
});
