import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { isRunning, sh, stepping, uniqueSleep } from '../../support/steps.js';
import { put, requiresSandbox, world } from '../../support/world.js';

beforeEach(requiresSandbox);

const argsFor = (steps) => [
  'call',
  'exercise',
  '--name',
  'it works',
  ...steps.flatMap((step) => ['--steps', JSON.stringify(step)]),
];

/** Runs an exercise on a program with a bug, and again with the bug fixed. Gives the first result. */
async function catches(program, [bug, fix], steps) {
  const w = await world({ files: { 'app.cjs': program(bug) } });
  const broken = await w.cli([...argsFor(steps), '--json']);
  put(join(w.workspace, 'app.cjs'), program(fix));
  const fixed = await w.cli(argsFor(steps));
  expect(fixed.stdout).toContain('Exercise "it works" passed.');
  expect([broken.code, fixed.code]).toEqual([1, 0]);
  return broken.json;
}

/** What a model is told of each of these exercises. */
async function reportsOf(exercises, files, before = []) {
  const calls = exercises.map((steps) => call('exercise', { name: 'it works', steps }));
  const w = await stepping([call('load_tools', { group: 'exercise' }), ...before, ...calls], { files });
  await w.run('--max-steps', '50');
  expect(w.requests[0].tools).not.toContain('exercise');
  return w.results().slice(-exercises.length);
}

const sum = (parse) => `
  const lines = require('fs').readFileSync(0, 'utf8').split('\\n').filter(Boolean);
  if (lines.length === 0) { console.error('no numbers'); process.exit(2); }
  console.log('total', lines.map(${parse}).reduce((a, b) => a + b));`;

const shop = (total) => `
  const items = [];
  require('http').createServer(async (request, response) => {
    console.log(request.method, request.url);
    if (request.url === '/crash') throw new Error('out of stock');
    if (request.url === '/never') return;
    if (request.method !== 'POST') return response.end(JSON.stringify({ cart: { items, total: ${total} } }));
    if (request.headers['x-key'] !== 'k') return response.writeHead(401).end('who?');
    items.push(await require('stream/consumers').json(request));
    response.writeHead(201).end();
  }).listen(process.env.PORT);`;

// It asks for application cursor keys, and so knows Down only by the code of that mode.
const menu = (statusRow) => `
  let at = 0;
  const put = (row, text) => process.stdout.write('\\x1b[' + row + ';1H\\x1b[2K' + text);
  const draw = () => {
    put(${statusRow}, 'Chosen: ' + ['tea', 'milk'][at]);
    ['tea', 'milk'].forEach((name, row) => put(row + 1, (row === at ? '> ' : '  ') + name));
  };
  process.stdin.setRawMode(true).on('data', (key) => {
    if (String(key) === 'q') { process.stdout.write('\\x1b[?1049l'); process.exit(0); }
    if (String(key) === '\\x1bOB') at = 1;
    draw();
  });
  process.stdout.write('\\x1b[?1049h\\x1b[?1h');
  draw();`;

test('it catches a bug in a command line, and stops at the first failure', async () => {
  const { passed, steps, report } = await catches(
    sum,
    ['String', 'Number'],
    [
      { run: 'node app.cjs', exitCode: 2, contains: 'no numbers', lacks: 'total', stdin: null, keys: [] },
      { run: 'node app.cjs', stdin: '2\n3\n', matches: '^total 5$' },
      { run: 'true' },
    ],
  );
  expect([passed, ...steps.map(({ status }) => status)]).toEqual([false, 'passed', 'failed', 'skipped']);
  expect(report).toContain('Expected the output to match /^total 5$/.\nThe output:\n| total 23');
});

test("it catches a bug in a server, which it reaches on the run's loopback and not the user's", async () => {
  let reached = 0;
  const users = createServer().on('connection', () => reached++);
  await once(users.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => users.close());
  const { report } = await catches(
    shop,
    ['items.length', 'items.reduce((sum, { price }) => sum + price, 0)'],
    [
      { serve: 'node app.cjs', port: users.address().port },
      { request: '/cart', method: 'post', status: 401, contains: 'who?' },
      { request: '/cart', headers: ['X-Key: k'], body: '{"name":"thé","price":4}', status: 201 },
      { request: '/cart?q=é x', json: { cart: { items: [{ name: 'thé' }], total: 4 } } },
    ],
  );
  expect(report).toMatch(
    /\$\.cart\.total to be 4, but it is 1\.\nThe body:\n\| \{"cart".*server's output:\n\| POST \/cart/s,
  );
  expect(reached).toBe(0);
});

test('it catches a full-screen program that writes the right text and then draws over it', async () => {
  const { report } = await catches(
    menu,
    [2, 4],
    [
      { terminal: 'node app.cjs', contains: '> tea' },
      { keys: ['Down'], contains: 'Chosen: milk', lacks: '> tea', timeoutSeconds: 1 },
      { type: 'q', exitCode: 0, lacks: 'milk' },
    ],
  );
  expect(report).toMatch(/screen to contain "Chosen: milk".*\nThe screen:\n\| {3}tea\n\| > milk$/);
});

test('an exercise that is malformed or cannot fail is refused before any of it runs', async () => {
  const server = { serve: 'node app.cjs', port: 8123 };
  const cases = [
    [[{ run: 'touch ran' }, { run: 'true', request: '/' }], /step 2: it mixes "run", "request"/],
    [[{ run: 'true', status: 200 }], /"status" cannot go with "run"/],
    [[server, { terminal: 'cat' }, { type: 'x' }], /only shows that something starts/],
    [[{ run: 'true', contains: ' ' }], /steps.0.contains.*empty/],
    [[{ run: 'true', matches: '.*' }], /matches any text/],
    [[{ run: 'true', matches: '(' }], /Invalid regular expression/],
    [[{ run: 'true' }, { contains: 'x' }], /goes in that same step/],
    [[server, { request: '/', port: 8124 }], /no server was reached on port 8124/],
    [[server, { request: '/', json: '{}' }], /JSON with something in it/],
    [[{ terminal: 'cat' }, { keys: ['Entr'], contains: 'x' }], /Did you mean "Enter"/],
    [[{ run: 'test ! -e ran' }], /passed/],
  ];
  expect(await reportsOf(cases.map(([steps]) => steps))).toEqual(cases.map(([, said]) => expect.stringMatching(said)));
});

test('a taken port, a crash, silence, a flood and a runaway pattern each fail with their cause', async () => {
  const server = { serve: 'node app.cjs', port: 8123 };
  const cases = [
    [[{ serve: 'sleep 9', port: 8200 }, { request: '/' }], /Something else already listens on port 8200/],
    [[{ serve: 'echo no key; exit 3', port: 8123 }, { request: '/' }], /exit code 3.*\| no key/s],
    [[server, { request: '/crash' }], /Expected a whole response.*Error: out of stock/s],
    [[server, { request: '/never', timeoutSeconds: 0.2 }], /did not come within 0.2 s/],
    [[{ run: 'sleep 9', timeoutSeconds: 0.2 }], /to end within 0.2 s/],
    [[{ run: 'yes | head -c 3000000', lacks: 'n' }], /wrote over 2 MB.*lines left out/s],
    [[{ run: `echo ${'a'.repeat(60)}!`, matches: '^(a+)+$' }], /took too long/],
    [[{ terminal: 'echo oops; exit 4', contains: 'oops' }], /not to fail.*exit code 4.*\| oops/s],
    [[{ terminal: String.raw`printf 'a\033[2000000000L\033[2000000000b'`, exitCode: 1 }], /but it was 0.*\| a$/s],
  ];
  const other = sh('PORT=8200 node app.cjs & until (: </dev/tcp/localhost/8200) 2>/dev/null; do sleep 0.05; done');
  expect(
    await reportsOf(
      cases.map(([steps]) => steps),
      { 'app.cjs': shop(0) },
      [other],
    ),
  ).toEqual(cases.map(([, said]) => expect.stringMatching(said)));
});

test('what it started is gone at its end, while the run goes on', async () => {
  const sleep = uniqueSleep();
  const steps = [{ run: `${sleep} &` }, { terminal: `trap '' TERM HUP; echo up; ${sleep}`, contains: 'up' }];
  let left;
  const look = () => {
    left = isRunning(sleep);
  };
  const w = await stepping([call('load_tools', { group: 'exercise' }), call('exercise', { name: 'n', steps }), look]);
  await w.run();
  expect([w.results().at(-1), left]).toEqual([expect.stringContaining('passed'), false]);
});

test('what it started is gone when it is cancelled, while Heddle stays open', async () => {
  const sleep = uniqueSleep();
  const w = await stepping([
    call('load_tools', { group: 'exercise' }),
    call('exercise', { name: 'n', steps: [{ serve: sleep, port: 8123 }, { request: '/' }] }),
  ]);
  const cancel = new AbortController();
  const running = (await w.open()).run('the goal', { signal: cancel.signal, verify: false });
  await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true);
  cancel.abort();
  await running;
  expect(isRunning(sleep)).toBe(false);
});

test("runs verify runs it again from the journal's input, nulls and all", async () => {
  const steps = [{ run: 'cat state', contains: 'good', lacks: null }];
  const w = await stepping([call('load_tools', { group: 'exercise' }), call('exercise', { name: 'n', steps })], {
    files: { state: 'good' },
  });
  await w.run();
  expect((await w.cli(['runs', 'verify', 'last'])).code).toBe(0);
  put(join(w.workspace, 'state'), 'bad');
  const { checks } = (await w.cli(['runs', 'verify', 'last', '--json'])).json;
  expect(checks).toMatchObject([{ kind: 'exercise', passed: false, output: expect.stringContaining('| bad') }]);
});
