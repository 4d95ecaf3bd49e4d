import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { networkEnv, put, requires, root, world } from './support/world.js';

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
  const question = ['run', 'What is the capital of France?', '--no-workspace', '--model', `local/${weights}`];
  expect((await w.cli(question, { env: { HEDDLE_OFFLINE: '1' } })).stdout).toContain('Paris');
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
