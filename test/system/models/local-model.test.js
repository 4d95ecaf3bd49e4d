import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { definePack, produced } from 'heddle';
import { openEmbedder, openReranker, Prompt, provide } from 'heddle/pack';
import { expect, test } from 'vitest';
import { tool } from '../../support/pack.js';
import { networkEnv, put, requires, root, world } from '../../support/world.js';

const REPO = 'HuggingFaceTB/SmolLM2-135M-Instruct';
// Kept between test runs, because the runtime and the weights are 350 MB to fetch.
const home = join(root, 'node_modules/.cache/heddle-test-home');
const weights = join(home, 'models', `${REPO.replace('/', '--')}.gguf`);

async function realWorld(context) {
  const reachable = () =>
    fetch(`https://huggingface.co/api/models/${REPO}`).then(
      ({ ok }) => ok,
      () => false,
    );
  requires(context, existsSync(weights) || (await reachable()), 'connect to huggingface.co, for a small real model');
  return world({
    files: { 'a.txt': 'alpha' },
    env: { ...networkEnv, HEDDLE_HOME: home, HEDDLE_MODEL: `local/${REPO}` },
  });
}

test('a real model is fetched, converted and run, with its decisions forced by grammar', {
  timeout: 600_000,
}, async (context) => {
  const w = await realWorld(context);
  const { events, result } = await w.cli(['run', 'Read a.txt.', '--json', '--max-steps', '2', '--read-only']);
  expect(events.find(({ type }) => type === 'step')).toMatchObject({ tier: 'enforced', model: `local/${REPO}` });
  expect(result.usage.outputTokens).toBeGreaterThan(0);

  // Grammar makes well-formed JSON of any weights. Only a right conversion knows a fact.
  // A model this small is swayed by any word, so it is given neither the date nor the tools.
  const system = provide(Prompt, () => () => 'Answer the question.', { name: 'agent.system', replaces: true });
  const config = { models: { default: `local/${weights}` }, local: { offline: true } };
  const heddle = await w.open({ home, config, tools: [], packs: [definePack({ name: 'fixed', provides: [system] })] });
  expect((await heddle.run('What is the capital of France?', { workspace: false })).answer).toContain('Paris');
});

test('a file that is no model, and a prompt that outgrows the window, each get a clear message', {
  timeout: 600_000,
}, async (context) => {
  const w = await realWorld(context);
  const long = await w.cli(['run', 'word '.repeat(9000), '--json']);
  expect(long.result).toMatchObject({ stop: 'failed', cause: { code: 'context_overflow' } });
  put(join(w.workspace, 'fake.gguf'), 'not a model');
  expect(await w.cli(['run', 'go', '--model', 'local/fake.gguf'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^Cannot load .*fake\.gguf.*\n$/),
  });
});

/** Runs `work` inside a command, as a pack would use the models. */
async function withSearchModels(context, work, models = {}) {
  const run = async (_input, ctx) => produced(await work(ctx));
  const packs = [definePack({ name: 'searching', commands: [tool('work', ['read'], run)] })];
  const heddle = await (await realWorld(context)).open({ home, packs, config: { models } });
  const outcome = await heddle.invoke('work');
  if (outcome.kind !== 'produced') throw new Error(outcome.reason);
  return outcome.value;
}

const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);
const near = (values, margin) => values.map((value) => expect.toSatisfy((got) => Math.abs(got - value) < margin));

// The last is longer than the window of ModernBERT's local attention.
const TEXTS = [
  'summit define',
  'The summit is the highest point of a mountain.',
  '',
  'Crème brûlée à São Paulo',
  '東京は日本の首都です。',
  'def f(x):\n    return [1, 2]',
  'a [SEP] b [CLS]',
  Array.from({ length: 30 }, (_, i) => `Camp ${i} lies below ridge ${i * 7}.`).join(' '),
];

// Each text's cosine with the first, from a float32 forward pass in NumPy over the published weights.
const COSINES = [1.0, 0.836, 0.834, 0.714, 0.758, 0.786, 0.79, 0.774];

test('the default embedder is fetched and converted, and gives the right vectors', {
  timeout: 600_000,
}, async (context) => {
  const { id, vectors } = await withSearchModels(context, async (ctx) => {
    const embedder = await openEmbedder(ctx, { fetch: true });
    return { id: embedder.id, vectors: await embedder.embed(TEXTS, 'passage', ctx) };
  });
  expect(id).toBe('local/ibm-granite/granite-embedding-small-english-r2');
  expect(vectors.map((vector) => dot(vector, vectors[0]))).toEqual(near(COSINES, 0.01));
});

test('the embedder cuts a huge text, serves callers at once, and stops on an abort', {
  timeout: 600_000,
}, async (context) => {
  const { huge, cut, together, alone, aborted } = await withSearchModels(context, async (ctx) => {
    const embedder = await openEmbedder(ctx, { fetch: true });
    const embed = (texts, caller = ctx) => embedder.embed(texts, 'passage', caller);
    const [huge, cut] = await embed(['word '.repeat(2_000_000), 'word '.repeat(1100)]);
    const endless = embed(Array(100_000).fill(TEXTS[1]), ctx.with({ signal: AbortSignal.timeout(100) }));
    const aborted = endless.catch(({ name }) => name);
    const together = (await Promise.all(TEXTS.map((text) => embed([text])))).flat();
    return { huge, cut, together, alone: await embed(TEXTS), aborted: await aborted };
  });
  expect(huge).toEqual(cut);
  expect(together).toEqual(alone);
  expect(aborted).toBe('TimeoutError');
});

test("the reranker gives its model card's scores, and is refused as an embedder", {
  timeout: 600_000,
}, async (context) => {
  const passages = [
    'Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.',
    'Berlin is well known for its museums.',
  ];
  const { scores, overlong } = await withSearchModels(context, async (ctx) => {
    const reranker = await openReranker(ctx);
    return {
      scores: await reranker.score('How many people live in Berlin?', passages, ctx),
      overlong: await reranker.score('why '.repeat(900), ['because '.repeat(900)], ctx),
    };
  });
  expect(scores).toEqual(near([8.607, -4.32], 0.2));
  expect(overlong).toEqual([expect.toSatisfy(Number.isFinite)]);

  const embedder = 'local/cross-encoder/ms-marco-MiniLM-L6-v2';
  await expect(withSearchModels(context, (ctx) => openEmbedder(ctx, { fetch: true }), { embedder })).rejects.toThrow(
    'not the kind of model that can be the embedder',
  );
});
