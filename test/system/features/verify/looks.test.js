import { join } from 'node:path';
import sharp from 'sharp';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../../../support/model-server.js';
import { approve, isJudge, planned, proving } from '../../../support/proof.js';
import { sh } from '../../../support/steps.js';
import { site } from '../../../support/web.js';
import { hasProgram, put, requires, requiresSandbox, world } from '../../../support/world.js';

beforeEach((context) => {
  requires(context, ['chromium', 'google-chrome'].some(hasProgram), 'apt-get install chromium');
  requiresSandbox(context);
});

/** A small card on a page that is nearly all blank: x, y, width, height and colour. */
const CARD = [
  [40, 100, 300, 200, '#e2e8f0'],
  [60, 120, 200, 24, '#0f172a'],
  [60, 240, 100, 36, '#2563eb'],
];

function mockUp(width, height, density = 1) {
  const shapes = CARD.map(
    ([x, y, w, h, fill]) => `<rect x="${x}" y="${y}" width="${w}" height="${h}" fill="${fill}"/>`,
  );
  const size = `width="${width * density}" height="${height * density}" viewBox="0 0 ${width} ${height}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><rect width="100%" height="100%" fill="#fff"/>${shapes.join('')}</svg>`;
  return sharp(Buffer.from(svg)).png().toBuffer();
}

const pageOf = (boxes, style = '') =>
  `<!doctype html><meta name=viewport content="width=device-width"><body style="margin:0;${style}">${boxes
    .map(
      ([x, y, w, h, fill]) =>
        `<div style="position:absolute;left:${x}px;top:${y}px;width:${w}px;height:${h}px;background:${fill}"></div>`,
    )
    .join('')}`;

const [RIGHT, SMALL, OLD] = [pageOf(CARD), pageOf(CARD, 'zoom:.85'), '<h1>Soon</h1>'];
const write = (content) => sh(`cat > index.html <<'END'\n${content}\nEND`);
const exercise = (...steps) => call('exercise', { name: 'it looks right', steps });
const LOAD = call('load_tools', { group: 'exercise' });
const LIKE = { page: 'index.html', looksLike: 'mock.png' };
const plan = (like = ['mock.png']) => planned({ criteria: ['It looks right.'], looks: [{ criterion: 1, like }] });

async function building(replies, options) {
  const files = { 'index.html': OLD, 'mock.png': await mockUp(1440, 900) };
  const w = await proving([LOAD, ...replies], { files, plan: plan(), ...options });
  const run = async (...flags) => (await w.cli(['run', 'Build mock.png', '--json', ...flags])).result;
  return Object.assign(w, { build: run, judged: () => w.requests.filter(isJudge) });
}

test('one exercise says of each page how it differs from its picture', async () => {
  const pages = {
    right: pageOf(CARD, 'position:relative;left:1px;top:1px'),
    small: SMALL,
    missing: pageOf(CARD.slice(0, 2)),
    colour: pageOf(CARD.with(2, [60, 240, 100, 36, '#3b82f6'])),
    low: pageOf(CARD.with(1, [60, 132, 200, 24, '#1e293b'])),
    image: '<body style="margin:0"><img src="mock.png" style="display:block">',
  };
  const w = await world({
    files: {
      ...Object.fromEntries(Object.entries(pages).map(([name, html]) => [`${name}.html`, html])),
      'mock.png': await mockUp(1440, 900),
      'phone.png': await mockUp(390, 1600, 2),
    },
  });
  const run = (steps) =>
    w.cli(['call', 'exercise', '--name', 'x', '--json', ...steps.flatMap((step) => ['--steps', JSON.stringify(step)])]);
  const steps = Object.keys(pages).map((name) => ({ page: `${name}.html`, looksLike: 'mock.png' }));
  const result = JSON.parse((await run([...steps, { page: 'right.html', looksLike: 'phone.png' }])).stdout);
  expect(result.steps.map(({ failure, remark }) => failure ?? `ok ${remark}`)).toEqual(
    [
      'ok At 1440×900 the page matches mock.png',
      /about 8[456]% of the picture's size/,
      'the page has nothing here: #2563eb in the picture',
      '#2563eb in the picture is #3b82f6 in the page',
      'about 12 px too low, and #0f172a in the picture is #1e293b',
      /^At .* drawn by images, so that proves nothing/,
      'ok At 390×844 the page matches phone.png',
    ].map((text) => expect.stringMatching(text)),
  );
  const stretched = await run([{ page: 'small.html', looksLike: 'mock.png', viewport: '1224x765' }]);
  expect(stretched.stdout + stretched.stderr).toContain('the viewport must be 1440 wide');
});

test("a match with an attached picture is proof, on the user's own server too, and everyone gets the pictures", async () => {
  const server = await site((_, response) => response.setHeader('content-type', 'text/html').end(w.read('index.html')));
  const look = exercise({ page: `http://localhost:${server.port}/`, looksLike: 'home.png' });
  const w = await building([write(SMALL), look, write(RIGHT), look], { plan: plan(['home.png']) });
  put(join(w.user, 'home.png'), await mockUp(1440, 900, 2));
  const result = await w.build('--attach', join(w.user, 'home.png'), '--allow', `host:localhost:${server.port}`);

  expect(result.receipt.reason).toMatch(/^The page matches .*home.png\. The exercise .* fails without this change/);
  expect(result).toMatchObject({ verdict: 'verified', receipt: { criteria: [{ status: 'met' }] } });
  expect(result.receipt.checks[0].server).toContain('http.server');
  // The attachment, and then the wrong page and its difference.
  expect(w.agentRequests().at(-1).pictures).toHaveLength(3);
  expect(w.judged()[0].raw).toMatch(/The user's picture .*home.png.*Heddle's screenshot of \/ at 1440×900/);
  expect((await w.cli(['runs', 'show', 'last'])).stdout).toMatch(
    /Looks +\/ at 1440×900 matches .*\nPictures +"heddle runs report"/,
  );
  const { stdout } = await w.cli(['runs', 'report', '--out', '-']);
  expect(/<section id="pictures">.*?<\/section>/s.exec(stdout)[0].match(/<img src="data:/g)).toHaveLength(3);
});

const NOT_SHOWN = {
  'is 15% too small': [[write(SMALL), exercise(LIKE)], /does not match mock.png/],
  'was only photographed': [[write(SMALL), exercise({ page: 'index.html', screenshot: true })], /No page was compared/],
  'matches an ignored picture that the run replaced': [
    [write(RIGHT), sh('echo mock.png > .gitignore'), sh('echo >> mock.png'), exercise(LIKE)],
    /this session made or changed mock.png/,
  ],
  'matches a picture that the run replaced': [
    [write(RIGHT), sh('echo >> mock.png'), exercise(LIKE)],
    /this session made or changed mock.png/,
  ],
};

test.each(Object.keys(NOT_SHOWN))('a page that %s gets no tick from a judge who approves', async (name) => {
  const [replies, reason] = NOT_SHOWN[name];
  const { verdict, receipt } = await (await building(replies)).build();
  expect(verdict).toBe('unchecked');
  expect(receipt.criteria).toMatchObject([{ status: 'unproven', reason: expect.stringMatching(reason) }]);
  expect(receipt.checks.some(({ counts }) => counts?.proof && name.includes('replaced'))).toBe(false);
});

test('the agent is asked once for a screenshot, which is nothing to a judge who cannot see', async () => {
  const refusal = { status: 400, body: { error: { message: 'This model does not support image input.' } } };
  const w = await building(
    [write(RIGHT), 'Done.', exercise({ page: 'index.html', viewport: '390x844', screenshot: true })],
    {
      plan: plan([]),
      judge: (request) => (request.pictures.length > 0 ? refusal : approve(request)),
    },
  );
  const { receipt } = await w.build();
  expect(
    w
      .agentRequests()
      .at(-1)
      .said.filter((text) => text.startsWith('No picture shows')),
  ).toHaveLength(1);
  expect(receipt.criteria).toMatchObject([{ status: 'unproven', reason: 'The judge cannot see pictures.' }]);
  expect(receipt.checks[0].views).toMatchObject([{ width: 390, height: 844 }]);
});

test.each([
  ['unchecked', [], 'The page matches mock.png on the running server, but was not tried without the change.'],
  ['verified', [exercise({ page: '/', port: 8300, looksLike: 'mock.png' })], 'The page matches mock.png. The exercise'],
])("the run's own server, which cannot be started on a copy, gives %s", async (verdict, before, reason) => {
  const server = `require('http').createServer((_, r) => r.setHeader('content-type', 'text/html').end(require('fs').readFileSync('page.htm'))).listen(8300)`;
  const files = { 'page.htm': OLD, 'mock.png': await mockUp(1440, 900), 'server.cjs': server };
  const replies = [
    sh('node server.cjs', { background: true }),
    sh('until (echo > /dev/tcp/localhost/8300) 2>/dev/null; do sleep 0.1; done'),
    ...before,
    sh(`cat > page.htm <<'END'\n${RIGHT}\nEND`),
    exercise({ page: '/', port: 8300, looksLike: 'mock.png' }),
  ];
  const result = await (await building(replies, { files })).build();
  expect([result.verdict, result.receipt.reason]).toEqual([verdict, expect.stringContaining(reason)]);
});

test('"lacks" waits for all of a page that arrives slowly, and for its data', async () => {
  const server = `require('http').createServer(({ url }, response) => {
    response.setHeader('content-type', 'text/html');
    if (url === '/app') return response.end('<p id=p>Wait</p><script>fetch("/").then((r) => r.text()).then((t) => (p.innerText = t))</script>');
    response.write('<h1>Orders</h1>' + ' '.repeat(2000));
    setTimeout(() => response.end('Error: no database'), 3500);
  }).listen(process.env.PORT)`;
  const w = await world({ files: { 'server.cjs': server } });
  const reports = [{ page: '/' }, { page: '/app' }, { request: '/' }].map(async (step) => {
    const steps = [
      { serve: 'node server.cjs', port: 8301 },
      { ...step, lacks: 'Error', timeoutSeconds: 6 },
    ];
    const flags = steps.flatMap((each) => ['--steps', JSON.stringify(each)]);
    return (await w.cli(['call', 'exercise', '--name', 'x', ...flags])).stdout;
  });
  for (const report of await Promise.all(reports)) expect(report).toContain('not to contain "Error"');
});

test('what an exercise fills into a password field is in no receipt, listing or report, whatever its label', async () => {
  const form = '<label>Passwort <input type=password></label><p>Welcome</p>';
  const steps = [{ page: 'index.html' }, { fill: 'Passwort', value: 'zebra-77', contains: 'Welcome' }];
  const w = await building([write(form), exercise(...steps)], { plan: planned() });
  const result = await w.build();
  expect(result.verdict).toBe('verified');
  expect(JSON.stringify(result)).not.toContain('zebra');
  for (const args of [
    ['show', 'last', '--json'],
    ['events', 'last', '--json'],
    ['report', '--out', '-'],
  ]) {
    const { stdout } = await w.cli(['runs', ...args]);
    expect(stdout).toContain('Passwort');
    expect(stdout).not.toContain('zebra');
  }
});
