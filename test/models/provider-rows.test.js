// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Headers name variables that way.
import { join } from 'node:path';
import { definePack } from 'heddle';
import { Provider, provide } from 'heddle/pack';
import { describe, expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { openWithEnv } from '../support/conversation.js';
import { call } from '../support/model-server.js';
import { KEYS, openTerminal } from '../support/terminal.js';
import { put, world } from '../support/world.js';

const bare = { HEDDLE_MODEL: '', HEDDLE_BASE_URL: '' };
const configure = (w, toml) => put(join(w.home, 'config.toml'), toml.replaceAll('URL', w.model.url));

/** Makes one request, and gives it. */
async function requestOf(w, model, env) {
  const { stderr } = await w.cli(['models', 'check', model], { env });
  expect(stderr).toBe('');
  return w.requests.at(-1);
}

describe('a provider in config.toml', () => {
  const ACME = `[providers.acme]
protocol = "chat"
base_url = "URL/llm?tenant=7&sig=signed-query-123"
api_key_env = "ACME_KEY"
headers = { X-Team = "platform-team-2026", X-Gateway-Token = "literal-token-123", Proxy-Pass = "v1 \${GATE_SECRET}" }
`;
  const env = { HEDDLE_MODEL: 'acme/big', ACME_KEY: 'acme-key-123', GATE_SECRET: 'gate-secret-123' };

  test.for([
    ['chat', '/gw/chat/completions', 'authorization', 'Bearer the-key'],
    ['openai', '/gw/responses', 'authorization', 'Bearer the-key'],
    ['anthropic', '/gw/v1/messages', 'x-api-key', 'the-key'],
    ['google', '/gw/v1beta/models/big:streamGenerateContent?alt=sse', 'x-goog-api-key', 'the-key'],
    ['ollama', '/gw/api/chat', 'authorization', 'Bearer the-key'],
    ['azure', '/gw/openai/v1/responses', 'api-key', 'the-key'],
  ])('speaks the %s protocol, with its key or with none', async ([protocol, url, header, value]) => {
    const w = await world();
    const row = `[providers.my-gw]\nprotocol = "${protocol}"\nbase_url = "URL/gw"\n`;
    configure(w, `${row}api_key_env = "MY_KEY"`);
    expect(await requestOf(w, 'my-gw/big', { MY_KEY: 'the-key\n' })).toMatchObject({
      url,
      headers: { [header]: value },
    });
    configure(w, row);
    const { headers } = await requestOf(w, 'my-gw/big', { ANTHROPIC_API_KEY: 'other', OPENAI_API_KEY: 'other' });
    expect(Object.keys(headers).filter((name) => /key|auth/.test(name))).toEqual([]);
  });

  test('sends its headers and its query, and keeps their secrets from commands, the model and the screen', async () => {
    const command = 'echo "[$ACME_KEY$GATE_SECRET]"; cat notes';
    const notes = 'acme-key-123 literal-token-123 gate-secret-123 signed-query-123 platform-team-2026';
    const w = await world({ env, files: { notes }, script: [call('shell', { command }), 'done'] });
    configure(w, ACME);
    expect((await w.run('--sandbox', 'none', '--yes')).code).toBe(0);
    expect(w.requests[0]).toMatchObject({
      url: '/llm/chat/completions?tenant=7&sig=signed-query-123',
      headers: {
        'x-team': 'platform-team-2026',
        'x-gateway-token': 'literal-token-123',
        'proxy-pass': 'v1 gate-secret-123',
      },
    });
    expect(w.requests[1].results[0]).toMatch(
      /\[\]\n(\[secret hidden by Heddle; commands get the real value\] ){4}platform-team-2026/,
    );
    for (const shown of ['config', 'models', 'doctor']) {
      const { stdout } = await w.cli([shown]);
      expect(stdout).toContain(`${w.model.url}/llm`);
      expect(stdout).not.toMatch(/-123/);
    }
  });

  test("a key in the file stays secret when a variable's wins over it", async () => {
    const script = [call('read_file', { path: 'notes' }), 'done'];
    const w = await world({ script, files: { notes: 'older-key-123' }, env: { HEDDLE_API_KEY: 'newer-key-123' } });
    configure(w, '[providers.compatible]\napi_key = "older-key-123"');
    await w.run();
    expect(w.requests[1].results[0]).toContain('[secret hidden by Heddle; commands get the real value]');
  });

  test("needs trust in a workspace's file", async () => {
    const w = await world({ env });
    put(join(w.workspace, 'heddle.toml'), ACME.replace('URL', w.model.url));
    expect((await w.cli(['run', 'go'])).stderr).toMatch(/line 2: providers\.acme\.protocol .*"heddle trust"/);
    expect(w.allRequests).toEqual([]);
    expect((await w.run('--trust')).code).toBe(0);
  });

  test.for([
    [
      '[providers.antropic]\napi_key = "k"',
      /line 1: unknown key "antropic" in \[providers\]\. Did you mean "anthropic"\?/,
    ],
    ['[providers.acme]\nprotocol = "chat"\nbase_uri = "x"', /line 3: unknown key "base_uri".*Did you mean "base_url"/],
    ['[providers.acme]\nprotocol = "open-ai"', /line 2.*"anthropic"\|"openai"\|"google"\|"chat"/],
    ['[providers.acme]\nbase_url = "URL"', /first give it a protocol/],
    ['[providers.acme]\nprotocol = "chat"', /has no address\. Set providers\.acme\.base_url/],
    ['[providers.Acme]\nprotocol = "chat"', /only lower-case letters/],
    ['[providers.local]\nprotocol = "chat"', /"local" is taken/],
    ['[providers.acme]\nprotocol = "chat"\napi_key_env = "gsk_pasted123"', /line 3.*not the key itself/],
    ['[providers.acme]\nprotocol = "chat"\nheaders = { "X Y" = "z" }', /header's name/],
    [ACME.replace('ACME_KEY', 'UNSET_KEY'), /needs a key\. Set UNSET_KEY/],
    [ACME.replace('GATE_SECRET', 'UNSET'), /needs UNSET for its header Proxy-Pass/],
    [ACME.replace('platform-team', 'a\\nHost: b'), /headers\.X-Team holds a line break/],
  ])('a mistake is named, and nothing is sent (%#)', async ([toml, problem]) => {
    const w = await world({ env });
    configure(w, toml);
    const { code, stderr } = await w.cli(['run', 'go']);
    expect([code, w.allRequests]).toEqual([2, []]);
    expect(stderr).toMatch(problem);
    expect(stderr).not.toContain('123');
  });

  test('can be built up with "config set", and is then not passed over for the local model', async () => {
    const w = await world({ env: bare });
    await w.cli(['config', 'set', 'providers.acme.protocol', 'anthropic']);
    await w.cli(['config', 'set', 'providers.acme.base_url', w.model.url]);
    await w.cli(['config', 'set', 'providers.acme.headers.anthropic-beta', 'mine-2026']);
    expect((await w.cli(['run', 'go'])).stderr).toContain('Set HEDDLE_MODEL to acme/NAME');
    const { result } = await w.run('--model', 'acme/claude-sonnet-5-5');
    expect(result.usage.costUsd).toBeGreaterThan(0);
    expect(w.requests[0].headers['anthropic-beta']).toMatch(/^mine-2026,.*thinking-binding/);
  });

  test('is offered by the guided set-up, which asks only for a model', async () => {
    const w = await world({ env: { ...env, ...bare } });
    configure(w, ACME);
    const t = openTerminal([process.execPath, launcher()], { cwd: w.workspace, env: w.env });
    onTestFinished(() => t.kill());
    await t.sees('❯ anthropic');
    t.type(KEYS.up);
    await t.sees(/❯ acme +from your settings/);
    t.type(KEYS.enter);
    await t.sees("model's name");
    t.type(`big${KEYS.enter}`);
    await t.sees('Saved in');
    expect((await w.cli(['config', 'models.default'])).stdout).toContain('acme/big');
  });

  test("a built-in provider takes the same keys, and then never sends its usual variable's key", async () => {
    const w = await world({ format: 'responses' });
    configure(w, '[providers.openai]\napi_key_env = "WORK_KEY"\nheaders = { OpenAI-Project = "p1" }');
    const { headers } = await requestOf(w, 'openai/m', { WORK_KEY: 'work' });
    expect(headers).toMatchObject({ authorization: 'Bearer work', 'openai-project': 'p1' });
    expect((await w.cli(['models', 'check'])).stderr).toContain('Set WORK_KEY');
  });

  test.for([
    ['anthropic/m', 'ANTHROPIC_AUTH_TOKEN'],
    ['azure/m', 'AZURE_OPENAI_AD_TOKEN'],
    ['vertex/claude-x', 'CLOUDSDK_AUTH_ACCESS_TOKEN'],
  ])('with api_key_env, %s is never sent %s', async ([model, variable]) => {
    const format = model.startsWith('vertex') ? 'vertexClaude' : 'chat';
    const w = await world({ format, env: { [variable]: 'personal-token' } });
    configure(w, `[providers.${model.split('/')[0]}]\nbase_url = "URL"\nproject = "p"\napi_key_env = "WORK_KEY"`);
    expect((await w.cli(['models', 'check', model])).stderr).toContain('Set WORK_KEY');
    await w.cli(['models', 'check', model], { env: { WORK_KEY: 'work-key' } });
    const sent = [...w.requests, ...w.model.refused].map(({ headers }) => JSON.stringify(headers));
    expect(sent).toEqual([expect.stringContaining('work-key')]);
    expect(sent[0]).not.toContain('personal-token');
  });
});

describe('with no model', () => {
  test.for([
    ['compatible', 'HEDDLE_BASE_URL', ''],
    ['azure', 'AZURE_OPENAI_ENDPOINT', ''],
    ['lmstudio', 'LMSTUDIO_BASE_URL', ''],
    ['bedrock', 'providers.bedrock', '[providers.bedrock]\nprofile = "work"'],
    ['acme', 'providers.acme', '[providers.acme]\nprotocol = "chat"\nbase_url = "URL"'],
  ])('a half set-up %s gives way only to the first five providers', async ([name, setting, toml]) => {
    const w = await world({ env: bare });
    configure(w, toml);
    // The listing makes no request.
    const agentWith = async (keys) =>
      (await w.cli(['models', '--json'], { env: { ...(!toml && { [setting]: w.model.url }), ...keys } })).json.roles[0];
    const problem = expect.stringContaining(`${setting} is set, but no model is. Set HEDDLE_MODEL to ${name}/NAME`);
    expect(await agentWith({ AZURE_OPENAI_API_KEY: 'k' })).toMatchObject({ problem });
    expect(await agentWith({ GROQ_API_KEY: 'k' })).toMatchObject({ problem });
    expect(await agentWith({ INCEPTION_API_KEY: 'k' })).toMatchObject({ chain: ['inception/mercury-2'] });
  });

  test("a pack's default comes before that of a row", async () => {
    const generate = async () => ({ parts: [{ type: 'text', text: 'from the pack' }], finish: 'stop' });
    const open = async () => ({ id: 'own/m', nativeTools: true, generate });
    const own = { defaultModel: async () => 'm', check: async () => 'here', open };
    const pack = definePack({ name: 'own', provides: [provide(Provider, () => own, { name: 'own' })] });
    const w = await world({ env: { ...bare, GROQ_API_KEY: 'k' } });
    configure(w, '[providers.groq]\nbase_url = "URL"');
    expect((await (await openWithEnv(w, { packs: [pack] })).run('go')).answer).toBe('from the pack');
  });
});

describe('a built-in row', () => {
  test.for([
    ['deepseek', 'DEEPSEEK', 'https://api.deepseek.com'],
    ['xai', 'XAI', 'https://api.x.ai/v1'],
    ['moonshot', 'MOONSHOT', 'https://api.moonshot.ai/v1'],
    ['zai', 'ZAI', 'https://api.z.ai/api/paas/v4'],
    ['minimax', 'MINIMAX', 'https://api.minimax.io/anthropic/v1'],
    ['alibaba', 'DASHSCOPE', 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1'],
    ['mistral', 'MISTRAL', 'https://api.mistral.ai/v1'],
    ['groq', 'GROQ', 'https://api.groq.com/openai/v1'],
    ['cerebras', 'CEREBRAS', 'https://api.cerebras.ai/v1'],
    ['together', 'TOGETHER', 'https://api.together.ai/v1'],
    ['fireworks', 'FIREWORKS', 'https://api.fireworks.ai/inference/v1'],
  ])('%s needs only its key to answer, at a known price', async ([name, prefix, address]) => {
    const w = await world({ env: { ...bare, [`${prefix}_API_KEY`]: 'the-key' } });
    // The listing makes no request, so it can be asked for the real address.
    const { providers, roles } = (await w.cli(['models', '--json'])).json;
    expect(providers).toContainEqual(expect.objectContaining({ name, ready: true, detail: `at ${address}` }));
    expect(roles[0].chain[0].split('/')[0]).toBe(name);
    configure(w, `[providers.${name}]\nbase_url = "URL"`);
    expect((await w.run()).result.usage.costUsd).toBeGreaterThan(0);
    const [{ url, headers, body }] = w.requests;
    expect(url.replace(/\/(chat\/completions|messages)$/, '')).toBe(new URL(address).pathname.replace(/\/$/, ''));
    expect(headers['x-api-key'] ?? headers.authorization).toMatch(/^(Bearer )?the-key$/);
    expect('stream_options' in body).toBe(name !== 'minimax');
  });

  test("gives way to a pack's provider of the same name", async () => {
    const generate = async () => ({ parts: [{ type: 'text', text: 'from the pack' }], finish: 'stop' });
    const own = { check: async () => 'here', open: async () => ({ id: 'groq/m', nativeTools: true, generate }) };
    const pack = definePack({ name: 'own', provides: [provide(Provider, () => own, { name: 'groq' })] });
    const heddle = await (await world()).open({ packs: [pack], config: { models: { default: 'groq/m' } } });
    expect((await heddle.run('go')).answer).toBe('from the pack');
  });

  test('with hundreds of models has them listed on request', async () => {
    const w = await world({ env: { ...bare, OPENROUTER_API_KEY: 'k' } });
    const { stdout } = await w.cli(['models']);
    expect(stdout).toMatch(/^openrouter\/anthropic\/claude-sonnet-5\.5 .*\d+ more models of openrouter/ms);
    expect(stdout).not.toContain('openrouter/qwen');
    expect((await w.cli(['models', '--match', 'Qwen'])).stdout).toMatch(/^openrouter\/qwen/m);
  });

  test('ANTHROPIC_AUTH_TOKEN goes as a bearer token, chooses the default model, and is not repeated', async () => {
    const token = 'gateway-token-123';
    const w = await world({ env: bare, script: [{ status: 401, error: { message: `bad token ${token}` } }] });
    const env = { ANTHROPIC_BASE_URL: w.model.url, ANTHROPIC_AUTH_TOKEN: token };
    const { stderr } = await w.cli(['run', 'go'], { env });
    expect(w.requests[0]).toMatchObject({ model: 'claude-sonnet-5-5', headers: { authorization: `Bearer ${token}` } });
    expect(w.requests[0].headers).not.toHaveProperty('x-api-key');
    expect(stderr).toContain('[secret hidden by Heddle; commands get the real value]. Check ANTHROPIC_AUTH_TOKEN.');
  });
});

test.for([
  ['anthropic/m', '/claude', '/claude/v1/messages'],
  ['anthropic/m', '/claude/', '/claude/v1/messages'],
  ['anthropic/m', '/v1/account/anthropic', '/v1/account/anthropic/v1/messages'],
  ['anthropic/m', '/claude/v1', '/claude/v1/messages'],
  ['anthropic/m', '/claude/messages', '/claude/messages'],
  ['google/m', '/gemini?a=b', '/gemini/v1beta/models/m:streamGenerateContent?alt=sse&a=b'],
  ['google/m', '/gemini/v1', '/gemini/v1/models/m:streamGenerateContent?alt=sse'],
  ['openai/m', '/openai/v1/?api-version=preview', '/openai/v1/responses?api-version=preview'],
  ['openai/m', '/proxy', '/proxy/responses'],
  ['compatible/m', '/deployments/d/chat/completions?api-version=1', '/deployments/d/chat/completions?api-version=1'],
  ['lmstudio/m', '', '/v1/chat/completions'],
  ['azure/gpt', '/', '/openai/v1/responses'],
  ['azure/gpt', '/openai/v1/', '/openai/v1/responses'],
  ['azure/gpt', '?api-version=2025-04-01-preview', '/openai/responses?api-version=2025-04-01-preview'],
  ['azure/gpt', '/openai/responses?api-version=2025-04-01', '/openai/responses?api-version=2025-04-01'],
  ['azure/gpt', '/openai/deployments/d?api-version=2024', '/openai/deployments/d/chat/completions?api-version=2024'],
  ['azure/DeepSeek-V4', '', '/openai/v1/chat/completions'],
  ['azure/claude-opus-5', '/openai/v1', '/anthropic/v1/messages'],
  ['azure/any-name', '/anthropic/', '/anthropic/v1/messages'],
])('%s at an address that ends in "%s" is asked at %s', async ([model, ending, url]) => {
  const w = await world();
  const providers = { [model.split('/')[0]]: { base_url: w.model.url + ending, api_key: 'k' } };
  await (await w.open({ config: { providers, models: { default: model } } })).invoke('models check');
  expect(w.requests).toMatchObject([{ url }]);
});
