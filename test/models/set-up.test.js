import { expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { listen } from '../support/model-server.js';
import { KEYS, openTerminal } from '../support/terminal.js';
import { world } from '../support/world.js';

test("a first run at a terminal sets up one of the server's models, and then goes on", async () => {
  const w = await world({ format: 'ollama', script: ['OK', 'The answer.'], env: { HEDDLE_MODEL: '' } });
  const t = openTerminal([process.execPath, launcher(), 'run', 'the goal'], { cwd: w.workspace, env: w.env });
  onTestFinished(() => t.kill());
  await t.sees('❯ anthropic');
  t.type(KEYS.down.repeat(4));
  for (const shown of ['❯ ollama', `› ${w.env.OLLAMA_HOST}`, '❯ short:1b']) {
    await t.sees(shown);
    t.type(KEYS.enter);
  }
  await t.sees('The answer.');
  expect((await w.cli(['config', 'models.default'])).stdout).toContain('ollama/short:1b');
});

test.for([
  [200, { data: [{ id: 'text-embedding-3' }, { id: 'gpt-mine' }] }, 0, /^openai\/gpt-mine\n$/],
  [403, { error: { message: 'Missing scopes: api.model.read' } }, 0, /openai\/gpt-5.*from the catalogue/s],
  [401, { error: { message: 'Incorrect API key' } }, 1, /Incorrect API key/],
])('a list of models that is answered with %i', async ([status, body, code, shown]) => {
  const server = await listen((_, response) => response.writeHead(status).end(JSON.stringify(body)));
  onTestFinished(server.close);
  const w = await world({ env: { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: 'a-test-key' } });
  const ended = await w.cli(['models', 'discover', 'openai']);
  expect([ended.code, ended.stdout + ended.stderr]).toEqual([code, expect.stringMatching(shown)]);
});
