import { closeSync, constants, existsSync, openSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { built, launcher } from '../support/build.js';
import { call, hang, listen } from '../support/model-server.js';
import { CALCULATOR, FIX, NEGATE_TEST } from '../support/projects.js';
import { commit } from '../support/repository.js';
import { shelf } from '../support/shelf.js';
import { put, requiresSandbox, start, world } from '../support/world.js';

const WITH_PACK = join(built('bundle'), 'test/support/cli-with-served-pack.js');

async function connect(w, flags = [], { program = launcher(), mode = 'legacy', env } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [program, 'mcp', ...flags],
    cwd: w.workspace,
    env: { ...w.env, ...env },
    stderr: 'ignore',
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return {
    client,
    tools: async () => Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool])),
    async use(name, input = {}, options) {
      const { content, structuredContent, isError } = await client.callTool({ name, arguments: input }, options);
      return { text: content[0].text, value: structuredContent, isError };
    },
  };
}

/** A client that writes the lines itself, and sees every byte of stdout. */
function byHand(w, protocolVersion, program = launcher()) {
  const { child, done, output } = start(process.execPath, [program, 'mcp'], {
    cwd: w.workspace,
    env: w.env,
    input: null,
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const clientInfo = { name: 'old', version: '1' };
  send({ id: 0, method: 'initialize', params: { protocolVersion, capabilities: {}, clientInfo } });
  send({ method: 'notifications/initialized' });
  const use = (id, name, input) => send({ id, method: 'tools/call', params: { name, arguments: input } });
  return { child, done, output, use };
}

/** Whether any process holds a named pipe open, which can be told from outside a sandbox. */
function hasReader(pipe) {
  try {
    closeSync(openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

describe.each([
  ['2025', 'legacy'],
  ['2026', { pin: '2026-07-28' }],
])('a client of the %s protocol', (_era, mode) => {
  test('drives a run through an edit, a question and its answer, then cancels and resumes another', async () => {
    const w = await world({
      files: { 'a.txt': 'one\n' },
      script: [
        call('ask_user', { question: 'Which word?', choices: ['two', 'three'] }),
        call('edit_file', { path: 'a.txt', old: 'one', new: 'two' }),
        'It says two now.',
        hang,
        'Carried on.',
      ],
      verify: false,
    });
    const { use } = await connect(w, [], { mode });

    const waiting = await use('run', { goal: 'Change the word', check: ['true'] });
    const { runId } = waiting.value;
    expect(waiting).toMatchObject({ isError: false, value: { stop: 'waiting', question: { text: 'Which word?' } } });
    expect(waiting.text).toContain('2. three');
    expect(waiting.text).toContain(`call resume with {"run": "${runId}", "seq": ${waiting.value.seq}, "answer": "…"}`);

    const told = [];
    const done = await use('resume', { run: runId, answer: 'two' }, { onprogress: (note) => told.push(note) });
    expect(w.read('a.txt')).toBe('two\n');
    expect(w.requests[1].results[0]).toContain('two');
    expect(done.isError).toBe(false);
    expect(done.value).toMatchObject({ stop: 'answered', verdict: 'unchecked', files: ['a.txt'] });
    expect(done.value.receipt.checks).toMatchObject([{ passed: true }]);
    expect(done.text).toMatch(
      /^It says two now\.\n\nRun \w+: answered\.\nVerdict: unchecked.*check "true".*files: a\.txt/s,
    );
    expect(told.map(({ message }) => message)).toContainEqual(expect.stringContaining('edit_file a.txt'));
    expect(told.map(({ progress }) => progress)).toEqual(told.map((_, index) => index + 1));

    const stop = new AbortController();
    const pulses = [];
    const hanging = use('run', { goal: 'Wait' }, { signal: stop.signal, onprogress: (note) => pulses.push(note) });
    await w.untilRequests(4);
    // The model is silent, so the second is a pulse.
    await expect.poll(() => pulses.length, { timeout: 20_000 }).toBeGreaterThan(1);
    stop.abort();
    await expect(hanging).rejects.toThrow();
    const [, run] = /^Run (\w+)/.exec(pulses[0].message);
    await expect.poll(async () => (await use('resume', { run })).value.answer, { timeout: 20_000 }).toBe('Carried on.');
  });
});

test('search, ask, recall and code_map work, and are listed before there is anything to find', async () => {
  const w = await shelf(
    { 'docs/cars.md': 'The car is parked behind the mill.\n', 'a.ts': 'export function greet() {}\n' },
    {
      script: [
        'The code word is heron.',
        JSON.stringify({
          statements: [{ passage: 'P1', quote: 'parked behind the mill', statement: 'Behind the mill.' }],
        }),
      ],
    },
  );
  const { use, tools } = await connect(w, ['--model', 'compatible/fixed']);
  const listed = await tools();
  expect(Object.keys(listed).sort()).toEqual(['ask', 'code_map', 'recall', 'resume', 'run', 'search', 'verify']);
  expect(JSON.stringify(listed)).not.toMatch(/stdin|--[a-z]|Exit with|valueName|cliOnly|forClients|negated|"pattern"/);
  expect(Object.keys(listed.ask.inputSchema.properties)).toEqual(['question', 'path', 'limit']);
  expect(listed.search.annotations).toEqual({ readOnlyHint: true, destructiveHint: false, openWorldHint: false });
  expect(listed.run.annotations).toEqual({ readOnlyHint: false, destructiveHint: true, openWorldHint: true });
  expect(await use('search', { query: 'car' })).toMatchObject({
    isError: false,
    text: expect.stringContaining('heddle index PATH'),
  });

  await w.cli(['index', 'docs']);
  const found = await use('search', { query: 'automobile' });
  expect(found.value.hits).toMatchObject([{ source: 'docs/cars.md' }]);
  expect(found.text).toBe('[P1] docs/cars.md, line 1 (cars.md)\nThe car is parked behind the mill.');

  await use('run', { goal: 'Pick a code word' });
  expect((await use('recall', { query: 'heron' })).text).toContain('> The code word is heron.');

  const asked = await use('ask', { question: 'Where is the car?' });
  expect(asked.value).toMatchObject({ answered: true, model: 'compatible/fixed' });
  expect(asked.text).toContain('[1] docs/cars.md, line 1: "parked behind the mill"');

  const mapped = await use('code_map', { find: 'definitions', name: 'greet' });
  expect(mapped).toMatchObject({ text: 'a.ts:1: export function greet() {}', value: { entries: [{ line: 1 }] } });
});

test('documents, sessions and files outside the served folders are out of reach, for a run too', async () => {
  const w = await shelf(
    { 'in.md': 'The inner vault holds apples.\n' },
    { script: ['The password is osprey.', call('search', { query: 'vault' }), 'Apples.'] },
  );
  const outside = join(w.folder, 'outside');
  put(join(outside, 'out.md'), 'The outer vault holds rubies.\n');
  put(join(outside, 'b.ts'), 'export const rubies = 1;\n');
  symlinkSync(outside, join(w.workspace, 'link'));
  await w.cli(['index', 'in.md', join(outside, 'out.md')]);
  await w.cli(['run', 'Say it', '--workspace', outside, '--session', 'theirs']);

  const { use } = await connect(w);
  const found = await use('search', { query: 'vault' });
  expect(found.value.hits.map(({ source }) => source)).toEqual(['in.md']);
  expect(found.text).toContain('Documents outside the served workspace were left out.');
  await use('run', { goal: 'What is in the vault?' });
  const asked = await use('ask', { question: 'What is in the vault?' });
  expect(asked.value.warnings).toEqual([expect.stringContaining('were left out')]);
  expect(asked.text).toContain('Warning: Documents outside');
  expect(w.requests[2].raw).toContain('apples');
  expect(w.requests[3].raw).toContain('apples');
  expect(w.allRequests.map(({ raw }) => raw).join()).not.toContain('rubies');
  expect((await use('recall', { query: 'password osprey' })).text).not.toContain('osprey');

  for (const [name, input, code] of [
    ['search', { query: 'vault', path: 'link' }, 'outside_workspace'],
    ['ask', { question: 'vault', path: '..' }, 'outside_workspace'],
    ['code_map', { find: 'outline', path: 'link/b.ts' }, 'outside_workspace'],
    ['recall', { query: 'osprey', session: 'theirs' }, 'not_found'],
    ['run', { goal: 'Go on', session: 'theirs' }, 'forbidden'],
    ['run', { goal: 'Look', workspace: outside }, 'forbidden'],
  ])
    expect(await use(name, input), name).toMatchObject({ isError: true, value: { code } });

  const wider = await connect(w, ['--add-dir', outside]);
  expect((await wider.use('search', { query: 'vault' })).text).toContain('rubies');
  expect((await wider.use('code_map', { find: 'outline', path: 'link/b.ts' })).text).toContain('rubies');
});

test("a client can tighten the server's flags, and loosen none", async () => {
  const w = await world({
    script: ({ results }) => (results.length > 0 ? 'Tried.' : call('write_file', { path: 'b.txt', content: 'x' })),
  });
  const { use, tools } = await connect(w, [
    '--read-only',
    '--no-network',
    '--max-steps',
    '5',
    '--model',
    'compatible/a',
  ]);
  expect((await tools()).run.annotations).toMatchObject({ destructiveHint: false, openWorldHint: false });
  for (const [name, input] of [
    ['run', { goal: 'Go', maxSteps: 6 }],
    ['run', { goal: 'Go', model: 'compatible/b' }],
    ['run', { goal: 'Go', sandbox: 'none' }],
    ['run', { goal: 'Go', allow: ['shell'] }],
    ['run', { goal: 'Go', trust: true }],
    ['ask', { question: 'Why?', model: 'compatible/b' }],
    ['ask', { question: 'Why?', each: true }],
    ['search', { query: 'why', pipeline: 'rerank' }],
    ['recall', { query: 'why', embed: true }],
  ])
    expect(await use(name, input), JSON.stringify(input)).toMatchObject({
      isError: true,
      value: { code: 'forbidden' },
    });
  expect(w.allRequests).toEqual([]);

  const looked = await use('run', { goal: 'Go', readOnly: false });
  expect([looked.value.files, looked.text]).toEqual([[], expect.not.stringContaining('Verdict')]);
  expect(w.has('b.txt')).toBe(false);
  const short = await use('run', { goal: 'Go', maxSteps: 1 });
  expect(short).toMatchObject({ isError: true, value: { stop: 'budget_exhausted' } });
  expect(short.text).toContain('a higher "maxSteps"');
  expect(short.text).not.toContain('--');
  expect((await use('run', { goal: 'Go', requireVerified: true })).isError).toBe(true);
  expect(await use('run', {})).toMatchObject({ isError: true, text: expect.stringContaining('"goal" is required') });
  await expect(use('shell', { command: 'true' })).rejects.toMatchObject({ code: -32602 });
});

describe('verify', () => {
  beforeEach(requiresSandbox);

  async function changed(files, before = CALCULATOR) {
    const w = await world();
    commit(w.workspace, before);
    for (const [path, text] of Object.entries(files)) put(join(w.workspace, path), text);
    return w;
  }

  test('gives the verdict as text and as a value, with no model, and a rejection as an error', async () => {
    const w = await changed(NEGATE_TEST);
    const { use, tools } = await connect(w);
    const { description, inputSchema } = (await tools()).verify;
    expect(description).toMatch(/"verified".*"rejected".*"unchecked"/);
    expect(Object.keys(inputSchema.properties)).not.toContain('sandbox');
    expect(await use('verify')).toMatchObject({
      isError: true,
      text: expect.stringMatching(/^✗ Rejected.*Broken +negate/s),
      value: { verdict: 'rejected', files: ['tests/negate.sh'] },
    });
    put(join(w.workspace, 'lib.sh'), FIX['lib.sh']);
    expect(await use('verify')).toMatchObject({
      isError: false,
      text: expect.stringMatching(/^✓ Verified.*Proof +negate/s),
      value: { verdict: 'verified', receipt: { checks: [{ name: 'make test', counts: { proof: 1 } }] } },
    });
    expect(w.allRequests).toEqual([]);
  });

  test("runs the server's checks too, in a sandbox that the client cannot loosen", async () => {
    const w = await changed(FIX);
    const { use } = await connect(w, ['--check', 'make test']);
    const outside = join(w.user, 'made');
    const { value } = await use('verify', { check: [`touch '${outside}'`] });
    expect(value.receipt.checks.map(({ name }) => name)).toEqual(['make test', `touch '${outside}'`]);
    expect(existsSync(outside)).toBe(false);
    for (const input of [{ sandbox: 'none' }, { sandboxNetwork: true }])
      expect(await use('verify', input)).toMatchObject({ isError: true, value: { code: 'forbidden' } });
  });

  test('is not offered by a read-only server, and runs nothing that would have a forbidden network', async () => {
    const w = await changed(FIX);
    expect(await (await connect(w, ['--read-only'])).tools()).not.toHaveProperty('verify');
    const { use } = await connect(w, ['--no-network', '--sandbox', 'none']);
    for (const input of [{}, { check: ['true'] }])
      expect(await use('verify', input)).toMatchObject({ isError: true, value: { code: 'forbidden' } });
  });

  test("meets a pack's veto, for the client's check and for the project's own", async () => {
    const w = await changed(FIX, { ...CALCULATOR, Makefile: CALCULATOR.Makefile.replace('test', 'check') });
    const { use } = await connect(w, [], { program: WITH_PACK });
    expect(await use('verify', { check: ['make check'] })).toMatchObject({ isError: true, value: { code: 'vetoed' } });
    expect((await use('verify')).value).toMatchObject({
      verdict: 'unchecked',
      receipt: { checks: [], reason: expect.stringContaining('too costly') },
    });
  });
});

test('a client cannot start the download of a model', async () => {
  const asked = [];
  const hub = await listen((request, response) => asked.push(request.url) && response.writeHead(404).end());
  onTestFinished(hub.close);
  const { use } = await connect(await world({ env: { HF_ENDPOINT: hub.url, HEDDLE_MODEL: 'local/some/model' } }));
  const { text, isError } = await use('run', { goal: 'Go' });
  expect([isError, asked]).toEqual([true, []]);
  expect(text).toContain("A server's client cannot start a download");
});

test("a pack's commands are tools, with bounded results, and none gets consent from a rule", async () => {
  const w = await world({ env: { HEDDLE_API_KEY: 'key-of-this-test-1234' } });
  const { use, tools, client } = await connect(w, ['--allow', 'shred', '--allow', 'tidy'], { program: WITH_PACK });
  const faults = [];
  client.onerror = (error) => faults.push(error);
  const listed = await tools();
  expect(listed.shred).toBeUndefined();
  expect(listed.leak.annotations).toMatchObject({ readOnlyHint: true, openWorldHint: true });
  expect(listed.burst.annotations).toMatchObject({ readOnlyHint: false, openWorldHint: false });
  await expect(use('shred')).rejects.toThrow('There is no tool "shred"');
  expect((await use('tidy')).text).toBe('tidied');
  expect(await use('tidy', { hard: true })).toMatchObject({ isError: true, value: { code: 'consent_required' } });

  expect(await use('orders_list')).toEqual({ text: '[1,2]', value: { result: [1, 2] }, isError: false });
  expect((await use('later')).text).toBe('here now');
  expect(await use('burst')).toMatchObject({ isError: true, text: 'the boiler burst' });
  expect(JSON.stringify(await use('leak'))).not.toContain('key-of-this-test');
  const flood = await use('flood');
  expect(flood.value).toBeUndefined();
  expect(flood.text.length).toBeLessThanOrEqual(30_000);
  expect(flood.text).toMatch(/start 😀.*left out.*😀 end/su);
  expect(faults).toEqual([]);
});

test('a fifth run at once is refused, and other tools still answer', async () => {
  const w = await world({ script: [hang, hang, hang, hang, 'Room now.'] });
  const { use } = await connect(w);
  const stop = new AbortController();
  const four = Promise.allSettled([1, 2, 3, 4].map(() => use('run', { goal: 'Wait' }, { signal: stop.signal })));
  await w.untilRequests(4);
  expect(await use('run', { goal: 'More' })).toMatchObject({ isError: true, value: { code: 'too_many' } });
  expect((await use('verify')).value.code).toBe('too_many');
  expect((await use('search', { query: 'x' })).isError).toBe(false);
  stop.abort();
  await four;
  await expect
    .poll(async () => (await use('run', { goal: 'More' })).value.answer, { timeout: 20_000 })
    .toBe('Room now.');
});

test.for([
  ['the end of stdin', '2024-11-05', (child) => child.stdin.end()],
  ['a signal', '2025-03-26', (child) => child.kill('SIGTERM')],
])('%s stops a run resumably, and its command with it (protocol %s)', async ([, version, end]) => {
  const command = 'mkfifo pipe; echo > begun; exec 3<> pipe; sleep 300';
  const w = await world({ script: [call('shell', { command }), 'Carried on.'] });
  const { child, done, use } = byHand(w, version);
  child.stdin.write('not JSON\n');
  use(1, 'run', { goal: 'Sleep' });
  await expect.poll(() => existsSync(join(w.workspace, 'begun')), { timeout: 20_000 }).toBe(true);
  const pipe = join(w.workspace, 'pipe');
  await expect.poll(() => hasReader(pipe)).toBe(true);
  end(child);
  const { code, events } = await done;
  expect(code).toBe(0);
  expect(events[0].result.protocolVersion).toBe(version);
  await expect.poll(() => hasReader(pipe)).toBe(false);
  expect((await w.resume()).result).toMatchObject({ stop: 'answered', answer: 'Carried on.' });
});

test("a pack's printing goes to stderr, and its timer does not keep the server alive", async () => {
  const w = await world();
  const { child, done, output, use } = byHand(w, '2025-06-18', WITH_PACK);
  use(1, 'orders_list', {});
  await expect.poll(output, { timeout: 20_000 }).toContain('"id":1');
  child.stdin.end();
  const { code, events, stderr } = await done;
  expect([code, events.map(({ id }) => id), stderr]).toEqual([0, [0, 1], 'chatter\nmore chatter\n']);
});

test('bad settings and flags are named at the start, and settings that go bad in the next call', async () => {
  const w = await world();
  const { use } = await connect(w);
  const begin = (...flags) => w.cli(['mcp', ...flags]).then(({ code, stdout, stderr }) => ({ code, stdout, stderr }));
  for (const [flags, problem] of [
    [['--max-steps', '0'], '--max-steps'],
    [['--add-dir', 'nowhere'], 'nowhere does not exist'],
    [['--sandbox', 'jail'], 'sandbox.mode'],
  ])
    expect(await begin(...flags)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(problem),
    });

  put(join(w.workspace, 'heddle.toml'), '[agent]\nmax_step = 3\n');
  const problem = expect.stringContaining('heddle.toml line 2: unknown key "max_step"');
  expect(await use('search', { query: 'x' })).toMatchObject({ isError: true, text: problem });
  expect(await begin()).toMatchObject({ code: 2, stdout: '', stderr: problem });
});

test('the .mcp.json in which a client names Heddle is left to that client, unless it is asked for', async () => {
  const mcpServers = { heddle: { command: 'heddle', args: ['mcp'] } };
  const w = await world({ files: { '.mcp.json': JSON.stringify({ mcpServers }) } });
  const { use } = await connect(w);
  expect((await use('run', { goal: 'Go' })).value.answer).toBe('done');
  const { code, stderr } = await w.cli(['mcp'], { env: { HEDDLE_MCP_JSON: '1' } });
  expect([code, stderr]).toEqual([2, expect.stringContaining('applies only in a trusted workspace')]);
});

test('a message that is too large is refused, and the server goes on', async () => {
  const { use } = await connect(await world());
  await expect(use('run', { goal: 'g', history: [{ role: 'user', text: 'x'.repeat(11_000_000) }] })).rejects.toThrow(
    /over the limit of 8/,
  );
  expect((await use('run', { goal: 'g' })).value.answer).toBe('done');
});
