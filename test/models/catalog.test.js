import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { definePack } from 'heddle';
import { Provider, provide } from 'heddle/pack';
import { expect, onTestFinished, test } from 'vitest';
import { put, world } from '../support/world.js';

const listed = (fields) => ({
  tool_call: true,
  modalities: { input: ['text'] },
  limit: { context: 64_000, output: 8000 },
  cost: { input: 7, output: 9 },
  ...fields,
});

/** A world whose `models refresh` gets whatever `site.reply` is at the time. */
async function withSite(models, options) {
  const site = { reply: (response) => response.end(JSON.stringify({ anthropic: { models } })) };
  const server = createServer((_request, response) => site.reply(response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const w = await world({ format: 'anthropic', ...options });
  put(join(w.home, 'config.toml'), `[models]\ncatalog_url = "http://127.0.0.1:${server.address().port}/api.json"\n`);
  return { ...w, site };
}

const known = async (w, ids) => (await w.cli(['models', '--json'], { env: { HEDDLE_MODEL: ids.join() } })).json;
const rowOf = async (w, id) => (await known(w, [id])).models[0];

test("every provider's default model, older models and embedders have a price with no download", async () => {
  const w = await world();
  const { providers } = await known(w, ['openai/gpt-5']);
  const defaults = providers.flatMap(({ name, needs }) => (needs?.defaultModel ? `${name}/${needs.defaultModel}` : []));
  expect(defaults).toContain('inception/mercury-2');
  const chat = [...defaults, 'openai/gpt-5', 'openai/gpt-4o-mini', 'anthropic/claude-haiku-4-5-20251001'];
  const embedders = ['openai/text-embedding-3-small', 'openai/text-embedding-3-large', 'google/gemini-embedding-001'];
  const { models } = await known(w, [...chat, ...embedders]);
  const lacking = (ids, has) => ids.filter((id) => !has(models.find((model) => model.id === id)));
  expect(lacking(chat, ({ contextTokens, prices }) => contextTokens > 100_000 && prices.output > 0)).toEqual([]);
  expect(lacking(embedders, ({ prices }) => prices.input > 0)).toEqual([]);
});

test('a model whose price depends on where it is routed is unpriced, not free', async () => {
  expect((await rowOf(await world(), 'openrouter/openrouter/auto')).prices.input).toBeNull();
});

test('a refresh adds models and changes prices, keeps those that it lacks, and yields to the user', async () => {
  const w = await withSite({ fresh: listed({ limit: { context: 64_000, input: 50_000 } }), 'claude-opus-5': listed() });
  expect((await w.cli(['models', 'refresh'])).stdout).toContain('2 models');
  const ids = ['anthropic/fresh', 'anthropic/claude-opus-5', 'anthropic/claude-haiku-4-5'];
  const { models, pricesAsOf } = await known(w, ids);
  expect(models.slice(0, 3)).toMatchObject([
    { contextTokens: 50_000, prices: { input: 7, output: 9 } },
    { contextTokens: 64_000, prices: { input: 7 } },
    { contextTokens: 200_000, prices: { input: 1 } },
  ]);
  expect(Date.now() - Date.parse(pricesAsOf)).toBeLessThan(2 * 86_400_000);
  put(join(w.home, 'config.toml'), '[models.catalog."anthropic/fresh"]\ninput = 3');
  expect((await rowOf(w, 'anthropic/fresh')).prices).toMatchObject({ input: 3, output: 9 });
});

test('a refresh that is older than the built-in snapshot does not override it, and a damaged one says so', async () => {
  const w = await withSite({ 'claude-haiku-4-5': listed(), fresh: listed() });
  const { file } = (await w.cli(['models', 'refresh', '--json'])).json;
  put(file, readFileSync(file, 'utf8').replace(/\t\d{4}/, '\t2020'));
  expect((await rowOf(w, 'anthropic/claude-haiku-4-5')).prices.input).toBe(1);
  put(file, readFileSync(file, 'utf8').slice(0, -9));
  expect((await w.cli(['run', 'hi', '--model', 'anthropic/fresh'])).stderr).toContain('heddle models refresh');
});

test.for([
  ['an error page', (response) => response.writeHead(503).end('{}'), 'HTTP 503'],
  ['a sign-in page', (response) => response.end('<html>'), 'not JSON'],
  ['other JSON', (response) => response.end('{"error":{"models":{"a":1}}}'), 'lists no models'],
  ['a broken connection', (response) => response.write('{', () => response.destroy()), 'Could not refresh'],
  ['a huge reply', (response) => response.end(Buffer.alloc(51 * 2 ** 20, ' ')), /larger|over|more than/],
])('a refresh that gets %s loses nothing', async ([, reply, cause]) => {
  const w = await withSite({ fresh: listed() });
  await w.cli(['models', 'refresh']);
  w.site.reply = reply;
  const { code, stderr } = await w.cli(['models', 'refresh']);
  expect(code).not.toBe(0);
  expect(stderr).toMatch(cause);
  expect((await rowOf(w, 'anthropic/fresh')).prices.input).toBe(7);
});

test('a refresh leaves out names that are not plain text, and prices that make no sense', async () => {
  const forged = 'x\nanthropic/claude-opus-5';
  const w = await withSite({
    [forged]: listed(),
    '\x1b[2J': listed(),
    odd: listed({ cost: { input: -1, output: 2 } }),
  });
  expect((await w.cli(['models', 'refresh', '--json'])).json.models).toBe(1);
  expect(await rowOf(w, 'anthropic/odd')).toMatchObject({ contextTokens: 64_000, prices: { input: null } });
});

test("a workspace's file cannot choose where prices come from without trust", async () => {
  const w = await world();
  put(join(w.workspace, 'heddle.toml'), `[models]\ncatalog_url = "${w.model.url}"`);
  expect((await w.cli(['models', 'refresh'])).stderr).toContain('only in a trusted workspace');
  expect([w.requests, existsSync(join(w.home, 'catalog.tsv'))]).toEqual([[], false]);
});

test('a long prompt is charged at the highest tier that it passes', async () => {
  const tier = (size, input) => ({ input, output: 0, tier: { type: 'context', size } });
  const cost = { input: 1, output: 0, tiers: [tier(20_000, 3), tier(10_000, 2), tier(40_000, 9)] };
  const w = await withSite(
    { scripted: listed({ cost }) },
    { script: [{ text: 'done', usage: { input: 30_000, output: 1 } }] },
  );
  await w.cli(['models', 'refresh']);
  expect((await w.run()).result.usage.costUsd).toBeCloseTo(0.09);
});

test('a model that is listed without tool calling is never sent tools', async () => {
  const w = await withSite({ scripted: listed({ tool_call: false, structured_output: false }) });
  await w.cli(['models', 'refresh']);
  await w.run();
  expect(w.requests[0].body.tools ?? []).toEqual([]);
});

test('a cost that the provider reports wins over the catalogue', async () => {
  const usage = { inputTokens: 1e6, outputTokens: 0 };
  const generate = async () => ({ parts: [{ type: 'text', text: 'done' }], finish: 'stop', usage, costUsd: 0.25 });
  const provider = { check: async () => 'here', open: async () => ({ id: 'own/m', nativeTools: true, generate }) };
  const pack = definePack({ name: 'own', provides: [provide(Provider, () => provider, { name: 'own' })] });
  const models = { default: 'own/m', catalog: { 'own/m': { input: 5, output: 5 } } };
  const heddle = await (await world()).open({ packs: [pack], config: { models } });
  expect((await heddle.run('the goal')).usage.costUsd).toBe(0.25);
});
