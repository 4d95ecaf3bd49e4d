import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkOrigin } from '../../src/front/http/access.ts';
import { isLoopback } from '../../src/lib/loopback.ts';
import { call, hang, listen } from '../support/model-server.js';
import { refusal, serve } from '../support/served.js';
import { put, world } from '../support/world.js';

const QUESTION = call('ask_user', { question: 'Go on?' });

test('every route but the page needs the token, and every route the right Host and Origin', async () => {
  const w = await world();
  const s = await serve(w, ['--allow-host', 'Heddle.Example', '--allow-origin', 'https://front.example/']);
  expect(s.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(s.link).toBe(`${s.url}/#token=${s.token}`);
  const { paths } = (await s.get('/v1/openapi.json')).body;
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      const sent = async (headers) => (await s.send(method, path.replace('{run}', 'last'), { headers })).status;
      expect(await sent({ authorization: undefined })).toBe(401);
      expect(await sent({ host: 'rebound.example' })).toBe(403);
      expect(await sent({ origin: 'https://other.example' })).toBe(403);
    }
  }
  for (const authorization of [`Bearer ${s.token}x`, `Bearer ${s.token.slice(1)}`, s.token, 'Bearer '])
    expect(await s.get('/v1/runs', { authorization })).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer' },
    });
  expect((await s.get(`/v1/runs?token=${s.token}`, { authorization: undefined })).status).toBe(401);
  for (const headers of [
    { origin: s.url },
    { host: 'localhost:9' },
    { host: 'heddle.example', origin: 'https://heddle.example' },
    { origin: 'https://front.example' },
    { authorization: `bearer ${s.token}` },
  ])
    expect((await s.get('/v1/runs', headers)).status).toBe(200);

  const page = await s.get('/', { authorization: undefined });
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'sha256-/);
  expect(page.body).not.toContain(s.token);
  expect((await s.get('/', { host: 'rebound.example' })).status).toBe(403);
  expect(w.allRequests).toEqual([]);
});

test('only names that no other site can have pass for this server', () => {
  const passes = (listening, host, origin) => {
    try {
      return checkOrigin({ host, origin }, { host: listening, allowHost: [], allowOrigin: [] }) === undefined;
    } catch {
      return false;
    }
  };
  const hosts = [
    'LOCALHOST:1',
    '[::1]:1',
    '127.0.0.1',
    '192.0.2.1:1',
    'localhost.example',
    '127.0.0.1.example',
    '',
    undefined,
  ];
  expect(hosts.filter((host) => passes('127.0.0.1', host))).toEqual(hosts.slice(0, 3));
  expect(hosts.filter((host) => passes('0.0.0.0', host))).toEqual(hosts.slice(0, 4));
  const origins = ['http://localhost:1', 'http://localhost:2', 'http://localhost', 'null', ''];
  expect(origins.filter((origin) => passes('127.0.0.1', 'localhost:1', origin))).toEqual(origins.slice(0, 1));
  expect(['127.0.0.2', '::1', '0.0.0.0', '::', '192.0.2.1'].filter(isLoopback)).toEqual(['127.0.0.2', '::1']);
});

test('a bad request is told what is wrong, in one shape', async () => {
  const w = await world();
  const s = await serve(w);
  const start = async (body, query = '') => refusal(await s.post(`/v1/runs${query}`, body));
  expect(await start('{"goal":')).toMatch(/^400 invalid_input: The body is not JSON/);
  expect(await start([])).toMatch(/^400 .*JSON object/);
  expect(await start({})).toMatch(/^400 .*"goal" is required/);
  expect(await start({ goal: 'g', maxStep: 1 })).toMatch(/^400 .*Did you mean "maxSteps"/);
  expect(await start({ goal: 'g' }, '?wiat')).toMatch(/^400 .*"wait"/);
  expect(await start({ goal: 'g' }, '?wait=soon')).toMatch(/^400 .*true or false/);
  expect(await start({ goal: 'g', maxCost: 1 })).toMatch(/^503 not_ready: .*price/);
  expect(refusal(await s.post('/v1/runs/last/cancel', { run: 'x' }))).toMatch(/^400 .*path names the run/);
  expect(refusal(await s.get('/v1/runs/%E0%A4%A'))).toMatch(/^404 not_found/);
  expect(refusal(await s.get('/v2'))).toMatch(/^404 .*openapi/);
  expect(await s.send('DELETE', '/v1/runs')).toMatchObject({ status: 405, headers: { allow: 'POST, GET' } });

  for (const [headers, size] of [
    [{ 'content-length': 8_000_001 }, 1],
    [{ 'transfer-encoding': 'chunked' }, 8_000_001],
  ]) {
    const unfinished = request(`${s.url}/v1/runs`, {
      method: 'POST',
      headers: { authorization: `Bearer ${s.token}`, ...headers },
    });
    unfinished.on('error', () => {}).write(' '.repeat(size));
    const [response] = await once(unfinished, 'response');
    const body = JSON.parse(Buffer.concat(await Array.fromAsync(response)));
    expect(refusal({ status: response.statusCode, body })).toMatch(/^413 too_large: .*8(\.0)? MB/);
    unfinished.destroy();
  }
  expect((await s.get('/v1/runs')).body).toEqual({ runs: [] });

  for (const encoding of ['utf8', 'utf16le'])
    expect((await s.post('/v1/runs', Buffer.from('\ufeff{\r\n"goal": "café"}\r\n', encoding))).body.goal).toBe('café');
});

test('no route gets round the limit on runs, and streams and commands have limits too', async () => {
  const w = await world({ script: [QUESTION, hang] });
  const s = await serve(w, ['--max-runs', '2'], { pack: true });
  const waiting = (await s.post('/v1/runs?wait', { goal: 'g' })).body.runId;
  const burst = await Promise.all(Array.from({ length: 6 }, () => s.post('/v1/runs', { goal: 'g' })));
  expect(burst.map(({ status }) => status).sort()).toEqual([202, 202, 429, 429, 429, 429]);
  expect(burst.find(({ status }) => status === 429).headers['retry-after']).toBe('5');
  expect(refusal(await s.post(`/v1/runs/${waiting}/resume`, { answer: 'yes' }))).toMatch(/^429 too_many/);
  expect(refusal(await s.post('/v1/commands/relay', { name: 'run', input: { goal: 'g' } }))).toMatch(/^429/);
  for (const name of ['run', 'resume', 'runs_events', 'runs%20events'])
    expect(refusal(await s.post(`/v1/commands/${name}`, { goal: 'g' }))).toMatch(/^404 .*route of its own/);
  expect((await s.get('/v1/runs')).body.runs).toHaveLength(3);

  const { runId } = burst.find(({ status }) => status === 202).body;
  const streams = await Promise.all(Array.from({ length: 64 }, () => s.stream(runId)));
  expect(refusal(await s.get(`/v1/runs/${runId}/events`))).toMatch(/^429 .*streams/);
  streams[0].destroy();
  await expect.poll(async () => (await s.stream(runId)).statusCode).toBe(200);

  const lingering = Array.from({ length: 17 }, () => s.post('/v1/commands/linger'));
  expect(refusal(await Promise.race(lingering))).toMatch(/^429 .*commands/);

  await s.post(`/v1/runs/${runId}/cancel`);
  expect((await s.post(`/v1/runs/${waiting}/resume`, { answer: 'yes' })).status).toBe(202);
  s.child.kill('SIGTERM');
  expect((await Promise.all(lingering)).filter(({ status }) => status === 503)).toHaveLength(16);
});

test("a request may tighten the server's terms, and never loosen them", async () => {
  const w = await world({ script: [QUESTION], env: { HEDDLE_MAX_CALLS: '9' } });
  const s = await serve(w, ['--max-steps', '5', '--timeout', '1h', '--model', 'compatible/scripted']);
  const { runId } = (await s.post('/v1/runs?wait', { goal: 'g', maxSteps: 4 })).body;
  expect((await s.get(`/v1/runs/${runId}`)).body.limits).toEqual({ maxSteps: 4, maxCalls: 9, timeout: 3600 });

  const terms = [{ trust: true }, { maxSteps: 6 }, { maxCalls: 10 }, { timeout: '2h' }, { model: 'compatible/other' }];
  const places = [{ workspace: w.user }, { workspace: false }, { addDir: [w.user] }];
  for (const looser of [...terms, ...places, { sandbox: 'none' }, { sandboxNetwork: true }, { allow: ['shell'] }])
    expect(refusal(await s.post('/v1/runs', { goal: 'g', ...looser }))).toMatch(/^403 forbidden/);
  for (const looser of terms)
    expect(refusal(await s.post(`/v1/runs/${runId}/resume`, { answer: 'a', ...looser }))).toMatch(/^403 forbidden/);
  expect(refusal(await s.get('/v1/runs?all=true'))).toMatch(/^400 .*"all"/);
  expect(refusal(await s.get(`/v1/runs/${runId}/report?out=report.html`))).toMatch(/^400 .*"out"/);
  expect((await s.get(`/v1/runs/${runId}/report`)).status).toBe(200);
  expect([w.has('report.html'), existsSync(join(w.home, 'reports')), w.requests.length]).toEqual([false, false, 1]);
});

test("another workspace's runs and sessions are out of reach, and so is a run that began looser", async () => {
  const w = await world({ script: [QUESTION], env: { HEDDLE_SANDBOX: 'auto' } });
  const elsewhere = join(w.folder, 'elsewhere');
  mkdirSync(elsewhere);
  const heddle = await w.open();
  const begin = (options) => heddle.run('g', options);
  const foreign = await begin({ workspace: elsewhere, session: 'theirs' });
  await begin({ session: 'mixed' });
  await begin({ workspace: elsewhere, session: 'mixed' });
  const s = await serve(w);

  for (const route of ['', '/events', '/report', '/diff'])
    expect(refusal(await s.get(`/v1/runs/${foreign.runId}${route}`))).toMatch(/^404 not_found/);
  for (const route of ['resume', 'cancel'])
    expect(refusal(await s.post(`/v1/runs/${foreign.runId}/${route}`))).toMatch(/^404 not_found/);
  for (const session of ['theirs', 'mixed']) {
    expect(refusal(await s.post('/v1/runs', { goal: 'g', session }))).toMatch(/^403 .*outside the served workspace/);
    expect(refusal(await s.get(`/v1/runs?session=${session}`))).toMatch(/^40[34]/);
  }
  expect((await s.get('/v1/runs')).body.runs.map(({ workspace }) => workspace)).toEqual([w.workspace]);

  const answer = async (options) => s.post(`/v1/runs/${(await begin(options)).runId}/resume?wait`, { answer: 'a' });
  expect(refusal(await answer({ sandbox: 'none' }))).toMatch(/^403 .*sandbox.mode = "none"/);
  expect(refusal(await answer({ sandboxNetwork: true }))).toMatch(/^403 .*sandbox.network/);
  expect(refusal(await answer({ allow: ['git push *'] }))).toMatch(/^403 .*consent.allow/);
  expect(refusal(await answer({ addDir: [elsewhere] }))).toMatch(/^403 .*the folder/);
  const { runId } = (await answer({ maxSteps: 500 })).body;
  expect((await s.get(`/v1/runs/${runId}`)).body.limits.maxSteps).toBe(100);
});

test('--read-only and --no-network hold for runs, resumed runs and commands', async () => {
  const calls = [{ name: 'write_file', args: { path: 'a', content: 'a' } }, { name: 'stamp' }, { name: 'ring' }];
  const w = await world({ script: [QUESTION, { calls }, 'done', { calls }, 'done'] });
  const earlier = await (await w.open({ config: { sandbox: { mode: w.env.HEDDLE_SANDBOX } } })).run('g');
  const s = await serve(w, ['--read-only', '--no-network'], { pack: true });
  const loose = { readOnly: false, network: true };
  await s.post(`/v1/runs/${earlier.runId}/resume?wait`, { answer: 'a', ...loose });
  await s.post('/v1/runs?wait', { goal: 'g', ...loose });
  const refusals = [/read-only/, /read-only/, /network/].map((pattern) => expect.stringMatching(pattern));
  expect([w.requests[2].results.slice(1), w.requests[4].results]).toEqual([refusals, refusals]);
  expect(refusal(await s.post('/v1/commands/stamp'))).toMatch(/^403 .*read-only/);
  expect(refusal(await s.post('/v1/commands/relay', { name: 'stamp', input: {} }))).toMatch(/^403 .*read-only/);
  expect(refusal(await s.post('/v1/commands/ring'))).toMatch(/^403 .*network/);
  expect(refusal(await s.post('/v1/runs?wait', { goal: 'g', check: ['touch checked'] }))).toMatch(/^403 .*"check"/);
  expect(readdirSync(w.workspace)).toEqual([]);
  const paths = Object.keys((await s.get('/v1/openapi.json')).body.paths);
  expect(paths.filter((path) => /stamp|ring|cancel/.test(path))).toEqual(['/v1/runs/{run}/cancel']);
});

test.for([undefined, 'a-token-that-i-chose/+='])(
  'the token (%s) reaches no command, model or journal',
  async (given) => {
    const calls = [{ name: 'shell', args: { command: 'env; cat serve.log' } }, { name: 'environment' }];
    const w = await world({ script: [{ calls }, 'done'] });
    const s = await serve(w, ['--sandbox', 'none'], { pack: true, env: { HEDDLE_TOKEN: given } });
    expect(s.token).toEqual(given ?? expect.stringMatching(/^[\w-]{32}$/));
    put(join(w.workspace, 'serve.log'), `token ${s.token}`);
    await s.post('/v1/runs?wait', { goal: `Mind ${s.token}` });
    expect(w.requests[1].results.join()).toMatch(/HEDDLE_HOME=.*token .*"HEDDLE_HOME"/s);
    expect(w.requests[1].raw).not.toMatch(/HEDDLE_TOKEN/);
    expect(w.requests[1].raw).not.toContain(s.token);
    const files = readdirSync(w.home, { withFileTypes: true }).filter((entry) => entry.isFile());
    const store = files.map(({ name }) => readFileSync(join(w.home, name), 'latin1')).join();
    expect([store.includes('Mind '), store.includes(s.token)]).toEqual([true, false]);
  },
);

test('what would keep it from serving is a clear error at the start', async () => {
  const w = await world();
  const taken = await listen(() => {});
  const fails = async (flags, pattern, env) =>
    expect(await w.cli(['serve', '--port', '0', ...flags], { env })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(pattern),
    });
  await fails(['--port', new URL(taken.url).port], /Port \d+ is in use.*--port/).finally(taken.close);
  await fails([], /HEDDLE_TOKEN must be at least 16/, { HEDDLE_TOKEN: 'short' });
  await fails(['--port', '70000'], /--port/);
  await fails(['--host', ''], /--host/);
  await fails(['--allow-origin', '*'], /--allow-origin: expected an origin/);
  await fails(['--sandbox', 'off'], /sandbox.mode/);
  await fails(['--add-dir', 'missing'], /missing does not exist/);
  await fails(['--allow', 'a && b'], /a && b/);
  put(join(w.workspace, 'heddle.toml'), '[agent]\nmax_step = 1\n');
  await fails([], /heddle.toml line 2/);
});

test("an answer that is sent twice does not meet the next question, and the server's flags are no change", async () => {
  const w = await world({ script: [QUESTION, call('ask_user', { question: 'Delete it?' }), 'done'] });
  const s = await serve(w, ['--model', 'compatible/scripted', '--no-network', '--require-verified']);
  const { runId, seq } = (await s.post('/v1/runs?wait', { goal: 'g' })).body;
  expect(await s.post(`/v1/runs/${runId}/resume`, {})).toMatchObject({ status: 200, body: { stop: 'waiting', seq } });
  const answer = () => s.post(`/v1/runs/${runId}/resume?wait`, { answer: 'yes', seq });
  expect((await answer()).body.question.text).toBe('Delete it?');
  expect([refusal(await answer()), w.requests.length]).toEqual([expect.stringMatching(/^409 conflict/), 2]);
});

test('a request cannot name a model in a file or of another provider, or a check that could not run', async () => {
  const w = await world();
  const s = await serve(w, ['--sandbox', 'none', '--no-network']);
  const start = (more) => s.post('/v1/runs?wait', { goal: 'g', ...more });
  for (const model of [`local/${w.user}/a.gguf`, 'compatible/a, LOCAL/./a.gguf', 'ollama/a'])
    expect(refusal(await start({ model }))).toMatch(/^403 .*only a model of the provider/);
  expect(refusal(await start({ check: ['true'] }))).toMatch(/^403 .*can run no command/);
  expect(refusal(await start({ sandbx: 'none' }))).not.toContain('sandbox');
  expect([(await start({ model: 'compatible/other' })).body.stop, w.requests.length]).toEqual(['answered', 1]);
});
