import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { call, listen } from '../support/model-server.js';
import { hasProgram, put, requires, world } from '../support/world.js';

const noModel = { HEDDLE_MODEL: '', HEDDLE_BASE_URL: '' };

describe('a mistake gets one message, with its cause and the way forward', () => {
  test.each([
    [['run', 'go', '--model', 'anthropic/claude'], {}, /"anthropic" needs a key\. Set ANTHROPIC_API_KEY/],
    [['run', 'go'], { HEDDLE_BASE_URL: '' }, /has no address\. Set HEDDLE_BASE_URL/],
    [['run', 'go'], { HEDDLE_BASE_URL: 'localhost:8080' }, /HEDDLE_BASE_URL .* must be an http/],
    [['run', 'go'], { HEDDLE_MODEL: '' }, /HEDDLE_BASE_URL is set, but no model is\. Set HEDDLE_MODEL/],
    [['run', 'go'], { HEDDLE_API_KEY: 'a\nb' }, /HEDDLE_API_KEY holds a line break/],
    [['run', 'go'], { HEDDLE_MAX_STEPS: 'many' }, /^HEDDLE_MAX_STEPS: bad value for agent\.max_steps: expected number/],
    [['run', 'go'], { ...noModel, CI: 'true' }, /with CI set .* HEDDLE_MODEL/],
    [
      ['run', 'go'],
      { ...noModel, HEDDLE_OFFLINE: '1' },
      /HEDDLE_OFFLINE is set, and no local model is downloaded yet\. Run once without it/,
    ],
    [['run', 'go', '--model', 'antropic/claude'], {}, /no provider "antropic".*Did you mean "anthropic"\?/],
    [['run', 'go', '--model', 'gpt'], {}, /"gpt" is not a model\. A model is provider\/name/],
    [['run', 'go', '--model', 'local/./gone.gguf'], {}, /gone\.gguf does not exist/],
    [['run', 'go', '--max-step', '3'], {}, /Unknown option '--max-step'\. Did you mean --max-steps\?/],
    [['run', 'go', '--max-steps', 'x'], {}, /--max-steps.*It must be a number/],
    [['run', 'go', '--max-steps', '0'], {}, /--max-steps: Too small/],
    [['run', 'go', '--workspace', 'nowhere'], {}, /nowhere does not exist/],
    [['run'], {}, /<goal> is required/],
    [['resume'], {}, /<run> is required \(.*"last"/],
    [['undo'], {}, /Did you mean "heddle runs undo"\?/],
    [['mcp', 'add', 'fs'], {}, /"heddle mcp"\. The form is: .*See also: heddle mcp list/],
    [['run', 'go', '--model', 'gpt-4o'], {}, /Did you mean "openai\/gpt-4o"\?/],
    [['run', 'fix', 'the', 'bug'], {}, /Put quotes around/],
    [['rnu', 'go'], {}, /no command "rnu"\. Did you mean "run"\?/],
    [['runs', 'lst'], {}, /Did you mean "list"\?/],
    [['runs', 'show', 'abc'], {}, /No run's id starts with "abc"/],
    [['call', 'read_fil'], {}, /Did you mean "read_file"\?/],
    [['config', 'max_steps'], {}, /Did you mean "agent\.max_steps"\?/],
  ])('%j with %j', async (args, env, message) => {
    const w = await world();
    const { code, stdout, stderr } = await w.cli(args, { env });
    expect(stderr).toMatch(message);
    expect({ code, stdout, lines: stderr.trimEnd().split('\n').length, requests: w.requests.length }).toEqual({
      code: 2,
      stdout: '',
      lines: 1,
      requests: 0,
    });
  });

  test.each([
    [
      '# mine\n\n[agent]\nmax_step = 3\n',
      'heddle.toml line 4: unknown key "max_step" in [agent]. Did you mean "max_steps"?',
    ],
    ['[agnet]\r\nmax_steps = 3\r\n', 'heddle.toml line 1: unknown section "agnet". Did you mean "agent"?'],
    ['max_steps = 3', 'heddle.toml line 1: unknown key "max_steps". It belongs under [agent].'],
    [
      '[providers.opnai]\napi_key = "x"',
      'heddle.toml line 1: unknown key "opnai" in [providers]. Did you mean "openai"?',
    ],
    [
      '[agent]\nmax_steps = "3"',
      'heddle.toml line 2: bad value for agent.max_steps: expected number, received string.',
    ],
    ['[models]\ndefault = openai/gpt', 'heddle.toml line 2: not valid TOML'],
    [`# ${'x'.repeat(1_000_000)}`, 'over the limit of 1 MB'],
  ])('a faulty heddle.toml (%#)', async (toml, message) => {
    const { code, stderr } = await (await world({ files: { 'heddle.toml': toml } })).cli(['run', 'go']);
    expect(stderr).toContain(message);
    expect({ code, lines: stderr.trimEnd().split('\n').length }).toEqual({ code: 2, lines: 1 });
  });

  test('an unreachable endpoint', async () => {
    const { url, close } = await listen(() => {});
    close();
    const w = await world({ env: { HEDDLE_BASE_URL: url } });
    const { code, stdout, stderr } = await w.cli(['run', 'go']);
    const [message, summary, ...rest] = stderr.trimEnd().split('\n');
    expect(message).toContain(
      `Cannot reach ${url} for compatible/scripted: the connection was refused. Check that the server is up`,
    );
    expect({ code, stdout, rest, summary }).toEqual({
      code: 1,
      stdout: '',
      rest: [],
      summary: expect.stringMatching(/^failed · /),
    });
  });
});

describe('output', () => {
  test('help and the version come from the registry and the package', async () => {
    const w = await world({ pack: true });
    expect((await w.cli(['--version'])).stdout).toBe(`${manifest.version}\n`);
    const { stdout } = await w.cli(['--help']);
    expect(stdout).toMatch(/runs list +List this.*shred +The shred tool/s);
    expect(stdout).not.toContain('read_file');
    expect((await w.cli(['call', 'edit_file', '--help'])).stdout).toMatch(/--old <value> +The exact text/);
  });

  test('"-" reads the goal from stdin', async () => {
    const w = await world();
    expect(await w.cli(['run', '-', '--quiet', '--no-verify'], { input: '\uFEFFone\r\ntwo\r\n' })).toMatchObject({
      code: 0,
      stdout: 'done\n',
      stderr: '',
    });
    expect(w.requests[0].said).toEqual(['one\ntwo']);
  });

  test('a goal may start with a dash, and piped content keeps its line ends', async () => {
    const w = await world();
    await w.cli(['run', '--quiet', '- a\n- b']);
    expect(w.requests[0].said).toEqual(['- a\n- b']);
    await w.cli(['call', 'write_file', 'f', '--content', '-'], { input: 'a\r\n' });
    expect(w.read('f')).toBe('a\r\n');
  });

  test.each(['--bad', '--workspace=nowhere', '--model=openai/x'])(
    'with --json, a run that cannot start for %s ends with an error line',
    async (flag) => {
      expect((await (await world()).run(flag)).events).toMatchObject([{ type: 'error', reason: expect.any(String) }]);
    },
  );

  test('--require-verified makes an unchecked answer exit with 5', async () => {
    const { code, result } = await (await world()).run('--require-verified');
    expect({ code, verdict: result.verdict }).toEqual({ code: 5, verdict: 'unchecked' });
  });

  test("a model's escape sequences are shown, not obeyed, and survive in JSON", async () => {
    const nasty = '\x1b]0;title\x07\x9b2J';
    const w = await world({
      script: ({ results }) => (results.length ? nasty : { text: nasty, ...call(nasty, { nasty }) }),
    });
    const [plain, json, shown] = [await w.cli(['run', nasty]), await w.run(), await w.cli(['runs', 'show'])];
    expect([plain, json, shown].map(({ stdout, stderr }) => stdout + stderr).join('')).not.toMatch(/[^\P{Cc}\n]/u);
    expect(plain.stdout).toContain('\\u001b]0;title');
    expect(json.result.answer).toBe(nasty);
  });

  test('runs list and runs show give back what a run did', async () => {
    const w = await world({
      files: { a: 'alpha' },
      script: [{ reasoning: 'I should look.', ...call('read_file', { path: 'a' }) }, 'It says alpha.'],
    });
    const { runId } = (await w.run()).result;
    expect((await w.cli(['runs', 'list', '--json'])).json.runs).toMatchObject([
      { id: runId, status: 'answered', goal: 'the goal' },
    ]);
    expect((await w.cli(['runs', 'list', '--json'], { cwd: w.user })).json.runs).toEqual([]);
    expect((await w.cli(['runs', 'show', runId.slice(0, 4), '--json'])).json.steps).toMatchObject([
      { reasoning: 'I should look.', calls: [{ name: 'read_file', input: { path: 'a' }, observation: '1\talpha' }] },
      { text: 'It says alpha.', calls: [] },
    ]);
    expect((await w.cli(['runs', 'show', 'last'])).stdout).toMatch(
      /read_file a\n +→ 1 alpha.*Answer\n +It says alpha\./s,
    );
  });

  test('doctor passes on a working set-up, and names what is wrong with another', async () => {
    const w = await world();
    expect((await w.cli(['doctor'])).code).toBe(0);
    const { code, stdout } = await w.cli(['doctor'], { env: { HEDDLE_MODEL: 'openai/any' } });
    expect(stdout).toMatch(/PROBLEM +model +.*Set OPENAI_API_KEY/);
    expect({ code, requests: w.requests.length }).toEqual({ code: 1, requests: 0 });
  });
});

describe('consent', () => {
  test('a typed command that needs consent exits with 3, unless --yes is given', async () => {
    const w = await world({ pack: true, files: { a: '' } });
    expect(await w.cli(['shred', '--path', 'a'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('Pass --yes'),
    });
    expect(w.has('a')).toBe(true);
    expect((await w.cli(['call', 'shred', '--path', 'a', '--yes'])).code).toBe(0);
    expect(w.has('a')).toBe(false);
  });

  test("at a terminal the person is asked about each of the model's calls, even with --yes", async (context) => {
    requires(context, hasProgram('script'), 'apt-get install bsdutils');
    const w = await world({
      pack: true,
      files: { a: '', b: '' },
      script: [call('shred', { path: 'a' }), call('shred', { path: 'b' }), 'done'],
    });
    const { child, done, output } = w.terminal(['run', 'go', '--yes']);
    for (const [path, reply] of Object.entries({ a: 'y', b: '' })) {
      await expect.poll(output, { timeout: 20_000 }).toMatch(new RegExp(`"path": "${path}"[^?]*Go ahead\\?`));
      child.stdin.write(`${reply}\r`);
    }
    expect([(await done).code, w.has('a'), w.has('b')]).toEqual([0, false, true]);
  });
});

describe('configuration', () => {
  const setting = async (w, key, env) => (await w.cli(['config', key, '--json'], { env })).json.settings[0];

  test('init writes a file that changes nothing, and replaces one only with consent', async () => {
    const w = await world();
    const before = (await w.cli(['config'])).stdout;
    expect((await w.cli(['init'])).code).toBe(0);
    expect((await w.cli(['init', '--user'])).code).toBe(0);
    expect(statSync(join(w.home, 'config.toml')).mode & 0o777).toBe(0o600);
    expect((await w.cli(['config'])).stdout).toBe(before);
    put(join(w.workspace, 'heddle.toml'), w.read('heddle.toml').replace('# max_steps = 100', 'max_steps = 7'));
    expect([(await w.cli(['init'])).code, (await w.cli(['init', '--force'])).code]).toEqual([1, 3]);
    expect(await setting(w, 'agent.max_steps')).toMatchObject({
      value: 7,
      source: expect.stringMatching(/^heddle\.toml line \d+$/),
    });
  });

  test.each([
    ['a byte-order mark and CRLF', '\uFEFF[agent]\r\nmax_steps = 7\r\n'],
    ['UTF-16', Buffer.from('\uFEFF[agent]\r\nmax_steps = 7', 'utf16le')],
    ['Latin-1', Buffer.from('# café\n[agent]\nmax_steps = 7', 'latin1')],
  ])('a file saved with %s is read like a clean one', async (_, content) => {
    expect((await setting(await world({ files: { 'heddle.toml': content } }), 'agent.max_steps')).value).toBe(7);
  });

  test("a role's own setting wins within a source, and HEDDLE_MODEL wins over a file", async () => {
    const w = await world({ files: { 'heddle.toml': '[models]\njudge = "ollama/b"\ndefault = "ollama/a"' } });
    expect((await setting(w, 'models.judge', noModel)).value).toBe('ollama/b');
    expect((await setting(w, 'models.plan', noModel)).value).toBe('ollama/a');
    expect((await setting(w, 'models.judge', { HEDDLE_MODEL: 'ollama/c' })).value).toBe('ollama/c');
    expect((await setting(w, 'models.judge', { HEDDLE_MODEL_JUDGE: 'ollama/d' })).value).toBe('ollama/d');
  });

  test.each([
    ['[agent]\nmax_calls = 9', 2],
    ['[agent]\ntimeout = "2h"', 2],
    ['[models]\ndefault = "compatible/a, openai/b"', 2],
    ['[agent]\nmax_calls = 4\ntimeout = 60\n[models]\ndefault = "compatible/b"', 0],
  ])(
    "an untrusted file may tighten the user's limits, but not raise them or move to another provider (%#)",
    async (toml, code) => {
      const w = await world({ files: { 'heddle.toml': toml } });
      put(join(w.home, 'config.toml'), '[agent]\nmax_calls = 5\ntimeout = "5m"\n[models]\nagent = "compatible/a"');
      expect((await w.run()).code).toBe(code);
    },
  );

  test('config never shows a key', async () => {
    const { stdout } = await (await world({ format: 'anthropic' })).cli(['config', '--json']);
    expect(stdout).toContain('ANTHROPIC_API_KEY');
    expect(stdout).not.toContain('sk-test');
  });

  test("a workspace's endpoint applies only while the file is trusted", async () => {
    const w = await world({ env: { HEDDLE_BASE_URL: '' } });
    const toml = `[providers.compatible]\nbase_url = "${w.model.url}"\n`;
    put(join(w.workspace, 'heddle.toml'), toml);
    expect(await w.cli(['run', 'go'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/line 2: .*base_url.*"heddle trust"/),
    });
    expect(w.allRequests).toHaveLength(0);
    expect((await w.run('--trust')).code).toBe(0);
    expect((await w.cli(['trust'])).stdout).toContain('providers.compatible.base_url');
    expect((await w.run()).code).toBe(0);
    put(join(w.workspace, 'heddle.toml'), `${toml}# changed`);
    expect((await w.run()).code).toBe(2);
  });
});

describe('providers', () => {
  test.each([
    ['anthropic', 'ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', '/v1/messages'],
    ['openai', 'OPENAI_API_KEY', 'OPENAI_BASE_URL', '/v1/responses'],
    ['google', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL', '/v1beta/models/gemini'],
    ['openrouter', 'OPENROUTER_API_KEY', 'OPENROUTER_BASE_URL', '/api/v1/chat/completions'],
    ['inception', 'INCEPTION_API_KEY', 'INCEPTION_BASE_URL', '/v1/chat/completions'],
  ])("with no model set, %s's key selects its default", async (provider, key, address, path) => {
    const w = await world();
    const { events } = await w.cli(['run', 'go', '--json'], {
      env: { ...noModel, CI: '1', [key]: 'the-key', [address]: w.model.url },
    });
    expect([events[0].model, events.at(-1).answer]).toEqual([expect.stringMatching(`^${provider}/.`), 'done']);
    expect(w.requests[0].url.slice(0, path.length)).toBe(path);
    expect(Object.values(w.requests[0].headers).join()).toContain('the-key');
  });

  test('ollama needs no key, and takes OLLAMA_HOST as a bare host and port', async () => {
    const w = await world();
    await w.cli(['run', 'go', '--model', 'ollama/qwen3:4b'], { env: { OLLAMA_HOST: new URL(w.model.url).host } });
    expect(w.requests).toMatchObject([{ url: '/api/chat', body: { model: 'qwen3:4b', stream: true } }]);
  });
});

test('a flag that can be turned off still takes its value', async () => {
  const w = await world();
  const modelOf = async (...flags) =>
    (await w.cli(['eval', 'compaction', '--turns', '60', '--json', ...flags])).json.model;
  expect([await modelOf('--model', 'compatible/other'), await modelOf('--no-model')]).toEqual([
    'compatible/other',
    null,
  ]);
});

test('what only the command line needs of a schema is not sent to the model', async () => {
  const w = await world();
  await w.run();
  await w.run();
  expect(w.requests[1].tools).toContain('recall');
  expect(w.requests[1].raw).not.toContain('valueName');
});
