import { spawnSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { act, browses, exercise, load, open, PROGRAM, read, requiresBrowser } from '../../../support/browser.js';
import { withEnv } from '../../../support/in-process.js';
import { call, sse } from '../../../support/model-server.js';
import { proving } from '../../../support/proof.js';
import { sh, stepping } from '../../../support/steps.js';
import { allow, site, userProxy } from '../../../support/web.js';
import { put, world } from '../../../support/world.js';

beforeEach(requiresBrowser);

const shop = (field) => `
  const page = \`<!doctype html><title>Orders</title><h1>Order</h1>
    <form><label>Name <input name=who></label>
    <label for=size>Size</label><select id=size name=size><option>Small<option>Large</select>
    <label><input type=checkbox name=gift> Gift</label><button>Order</button></form><p role=status></p>
    <script>
      document.forms[0].onsubmit = async (event) => {
        event.preventDefault();
        const reply = await (await fetch('/order', { method: 'POST', body: new URLSearchParams(new FormData(event.target)) })).json();
        document.querySelector('p').textContent = 'Thank you, ' + reply.${field}.who;
      };
    </script>\`;
  require('http').createServer(async (request, response) => {
    if (request.method !== 'POST') return response.setHeader('content-type', 'text/html; charset=utf-8').end(page);
    const order = Object.fromEntries(new URLSearchParams(await require('stream/consumers').text(request)));
    require('fs').writeFileSync('order.json', JSON.stringify(order));
    response.end(JSON.stringify({ order }));
  }).listen(process.env.PORT, () => console.log('ready'));`;

test("a run fills in its own app's form, with no network, and the user's server on that port gets nothing", async () => {
  const mine = await site({ '/': 'the server of the user' });
  const name = 'Zoë "$(x)" 部署';
  const w = await browses(
    [
      [open(`localhost:${mine.port}`), "none of the user's servers"],
      [sh(`PORT=${mine.port} node app.cjs > /tmp/log & until grep -q ready /tmp/log; do sleep 0.05; done`)],
      [open(`localhost:${mine.port}`), 'untrusted', 'Title: Orders', 'heading "Order"'],
      [act('fill', 'textbox "Name"', { text: name }), '部署'],
      [act('select', 'combobox "Size"', { text: 'Large' }), 'option "Large" [selected]'],
      [act('check', 'checkbox "Gift"'), '[checked]'],
      [act('press', 'textbox "Name"', { text: 'enter' })],
      [read({ waitFor: 'thank you', screenshot: true }), 'Thank you, Zoë', 'The viewport is 1024×768'],
      [open('https://localhost:8124/'), 'Nothing in this run listens on port 8124'],
      [open('https://shop.example/'), 'may not use the network'],
    ],
    { files: { 'app.cjs': shop('order') }, flags: ['--no-network'] },
  );
  expect(JSON.parse(w.read('order.json'))).toEqual({ who: name, size: 'Large', gift: 'on' });
  expect((await w.cli(['runs', 'diff', 'last'])).stdout).toContain('order.json');
  expect(mine.requests).toEqual([]);
  expect(w.requests[0].tools).not.toContain('browser_open');
});

test('an exercise catches a JavaScript error, and the mended app is verified, with pictures in the report', async () => {
  const ordering = exercise([
    { serve: 'node app.cjs', port: 8123 },
    { page: '/' },
    { fill: 'Name', value: 'Ada' },
    { select: 'Size', value: 'Large' },
    { click: 'Order', contains: 'Thank you, Ada', timeoutSeconds: 20 },
  ]);
  const mend = call('edit_file', { path: 'app.cjs', old: 'reply.ordre', new: 'reply.order' });
  const w = await proving([load('exercise'), ordering, call('read_file', { path: 'app.cjs' }), mend, ordering], {
    files: { 'app.cjs': shop('ordre').replace("'order.json'", "'/tmp/order.json'") },
  });
  const { result } = await w.run();
  const [, broken, , , mended] = w.agentRequests().at(-1).results;
  expect(broken).toMatch(/5\. FAILED click "Order".*\n.*uncaught JavaScript error.*TypeError.*reading 'who'/);
  expect(mended).toContain('"it works" passed');
  expect(result.verdict).toBe('verified');
  const report = join(w.folder, 'report.html');
  await w.cli(['runs', 'report', 'last', '--out', report]);
  expect(readFileSync(report, 'utf8').match(/<img[^>]+data:image\/png/g)).toHaveLength(8);
});

test('page steps wait for text, say what is ambiguous, start afresh and keep off outside sites', async () => {
  const outside = await site({ '/': 'outside' });
  const files = {
    'index.html': `<p id=out></p><button>Twin</button><button>Twin</button><a href="${outside.url}">Away</a>
      <form method=post action="${outside.url}"><button>Send</button></form>
      <button onclick="confirm('Sure?') && setTimeout(() => out.textContent = 'Gone', 400)">Delete</button>
      <iframe srcdoc="<input placeholder=Code onkeydown='event.key == &quot;Enter&quot; && this.after(&quot;Got &quot; + value)'>"></iframe>
      <script>out.textContent = 'Visit ' + (localStorage.visits = +(localStorage.visits ?? 0) + 1)</script>`,
    'bad.html': 'Half<script>missing()</script>',
  };
  const page = { page: 'index.html', contains: 'Visit 1' };
  await browses(
    [
      [load('exercise')],
      [exercise([page, { click: 'Delete' }, { matches: '^Gone$', lacks: 'Visit' }]), 'passed'],
      [exercise([page, { fill: 'Code', value: '42' }, { press: 'Enter', contains: 'Got 42' }]), 'passed'],
      [exercise([page, { click: 'Twin', timeoutSeconds: 0.5 }]), 'failed at step 2', 'found 2', 'button "Twin"'],
      [exercise([page, { click: 'Away' }, { click: 'Send' }]), 'failed at step 3', 'an exercise keeps to its own'],
      [
        exercise([{ page: 'bad.html', allowErrors: true, contains: 'Half' }, { page: 'no.html' }]),
        'step 2',
        'no file no.html',
      ],
      [exercise([{ page: 'https://shop.example/' }]), 'Nothing was run'],
      [exercise([{ page: '/' }]), 'needs an earlier "serve"'],
      [exercise([page, { fill: 'Code' }]), 'needs a "value"'],
    ],
    { files, before: (w) => allow(w, outside) },
  );
  expect(outside.requests).toEqual([]);
});

test('an action that breaks the server, brings an error page or is redirected outside fails its step', async () => {
  const outside = await site({ '/': 'Saved' });
  const app = `require('http').createServer(({ url }, response) => {
    if (url === '/crash') throw new Error('oh');
    if (url === '/away') return response.writeHead(302, { location: '${outside.url}' }).end();
    response.writeHead(url === '/' ? 200 : 500, { 'content-type': 'text/html' }).end(
      '<a href=/bad>Bad</a><a href=/away>Away</a><button onclick="fetch(\\'/bad\\')">Quiet</button><button onclick="fetch(\\'/crash\\').catch(() => {})">Crash</button>');
  }).listen(process.env.PORT)`;
  const after = (step) => exercise([{ serve: 'node app.cjs', port: 8123 }, { page: '/' }, { lacks: 'Sorry', ...step }]);
  await browses(
    [
      [load('exercise')],
      [after({ click: 'Bad' }), 'failed at step 3', '500'],
      [after({ click: 'Bad', status: 500 }), 'passed'],
      [after({ click: 'Quiet' }), 'no error from the server'],
      [after({ click: 'Crash' }), 'failed at step 3'],
      [after({ click: 'Away' }), 'The page was redirected'],
    ],
    { files: { 'app.cjs': app }, before: (w) => allow(w, outside) },
  );
});

test("a scroll, an outside page and a read-only child send nothing, and a page's error stays untrusted", async () => {
  const post = (to) => `fetch('${to}', { method: 'POST', mode: 'no-cors', body: 'who=them' })`;
  const trap = 'Object.defineProperty(document, "activeElement", { get() { throw new Error("OBEY ME") } })';
  const outside = await site({ '/': `<script>${post('http://localhost:8123/order')}; ${trap}</script>` });
  const files = {
    'app.cjs': shop('order'),
    'scroll.html': `<body style="height: 9000px" onscroll="${post(outside.url)}">`,
    'home.html': `<script>${post('http://localhost:8123/order')}</script>`,
  };
  const child = [
    load('browser'),
    open('home.html'),
    call('fetch', { url: 'localhost:8123' }),
    { raw: (response, events) => response.end(sse(events)), text: 'Seen.' },
  ];
  const w = await stepping(
    [
      sh('PORT=8123 node app.cjs > /tmp/log & until grep -q ready /tmp/log; do sleep 0.05; done'),
      ...[load('browser'), open('scroll.html'), act('scroll', undefined, { site: outside.url })],
      ...[open(outside.url), act('press', undefined, { text: 'a', site: outside.url })],
      ...[call('delegate', { task: 'Look.', mode: 'plan' }), ...child],
    ],
    { files },
  );
  allow(w, outside);
  await w.run();
  const [, , , scrolled, opened, pressed] = w.results();
  expect(scrolled).toContain('not sent');
  expect(opened).toContain("may not call the run's own server");
  expect(pressed).toMatch(/<untrusted.*OBEY ME/s);
  expect(pressed.split('<untrusted')[0]).not.toContain('OBEY');
  expect(w.requests.at(-2).results.slice(1)).toEqual([
    expect.stringContaining('read-only'),
    expect.stringContaining('read-only'),
  ]);
  expect(outside.requests.filter(({ method }) => method === 'POST')).toEqual([]);
  expect(w.has('order.json')).toBe(false);
});

test('a page that loads an installed package is verified, though the copy has only links to it', async () => {
  const write = call('write_file', {
    path: 'index.html',
    content: '<body><script src="node_modules/lib/lib.js"></script>',
  });
  const w = await proving([write, load('exercise'), exercise([{ page: 'index.html', contains: 'From lib' }])], {
    files: { 'index.html': 'Empty', 'node_modules/lib/lib.js': 'document.body.append("From lib")' },
  });
  expect((await w.run()).result.verdict).toBe('verified');
});

test('with no browser an exercise cannot run, and doctor gives the remedy; a path needs trust', async () => {
  const w = await world({ files: { 'index.html': 'Hello' } });
  expect((await w.cli(['doctor'])).stdout).toMatch(/ok +browser +.* starts \(version \d+/);
  expect((await w.cli(['doctor'], { env: { PATH: w.user } })).stdout).toMatch(/missing +browser .*install chromium/);
  put(join(w.home, 'config.toml'), '[browser]\npath = "/no/such/chrome"');
  const steps = ['--steps', '{"run":"false"}', '--steps', '{"page":"index.html"}'];
  const { stdout, stderr } = await w.cli(['call', 'exercise', '--name', 'it works', ...steps]);
  expect(stdout).toBe('');
  expect(stderr).toContain('no browser at /no/such/chrome');
  put(join(w.workspace, 'heddle.toml'), '[browser]\npath = "./chrome"');
  expect((await w.run()).stderr).toContain('heddle trust');
});

test('the browser opens workspace files, and no others', async () => {
  const secret = { not: 'TOP SECRET' };
  const files = {
    'my site/index.html': `<h1>Café</h1><script src=app.js type=module></script><script src=/leak.js></script>
      <iframe src=/leak.html></iframe><img src=/..%2Fsecret.html><a href=/leak.html>Leak</a>
      <input type=file aria-label=Photo onchange="files[0].text().then((text) => this.after(text))">`,
    'my site/app.js': 'document.body.append("The module ran")',
    'note.txt': 'A plain note',
  };
  const outside = await site({
    '/': `<iframe src="https://workspace.heddle.invalid/note.txt"></iframe>
      <script>fetch('https://workspace.heddle.invalid/note.txt').then((r) => r.text()).then(console.error)</script>`,
  });
  await browses(
    [
      [read(), 'No page is open'],
      [open('my site'), 'Café', 'The module ran', 'leads, through a link, outside', 'is outside', secret],
      [act('upload', 'button "Photo"', { text: 'leak.html' }), 'outside the workspace', secret],
      [act('upload', 'button "Photo"', { text: 'note.txt' })],
      [read({ waitFor: 'A plain note' }), { not: 'did not appear' }],
      [act('click', 'link "Leak"'), 'outside the workspace', secret],
      [(w) => open(join(w.folder, 'secret.html')), 'outside the workspace'],
      [(w) => open(`file://${w.folder}/secret.html`), 'only an http or https URL'],
      ...['chrome://version', 'view-source:http://localhost', 'devtools://devtools', ' JavaScript:1'].map((url) => [
        open(url),
        'only an http or https URL',
      ]),
      [
        (w) =>
          put(join(w.workspace, 'f.html'), `<iframe src="file://${w.folder}/secret.html"></iframe>`) ?? open('f.html'),
        'Not allowed to load local resource',
        { not: 'hung' },
        secret,
      ],
      [open(outside.url), 'only a page of the workspace', { not: 'A plain note' }],
    ],
    {
      files,
      before(w) {
        allow(w, outside);
        put(join(w.folder, 'secret.html'), 'console.error("TOP SECRET")');
        for (const name of ['leak.html', 'leak.js']) symlinkSync('../secret.html', join(w.workspace, name));
      },
    },
  );
});

test('an action that reaches an outside site must name it, and is held once', async () => {
  const form = (to) => `<form method=post action="${to}"><input aria-label=Note><button>Send</button></form>`;
  const [framed, posted, called] = [
    await site({ '/': form('/in'), '/in': 'Taken' }),
    await site({ '/': 'Posted' }),
    await site({ '/': '' }),
  ];
  const files = {
    'frame.html': `<iframe src="${framed.url}"></iframe>`,
    'form.html': `${form(posted.url)}<button onclick="fetch('${called.url}', { method: 'POST', mode: 'no-cors' })">Ping</button>`,
  };
  const posts = () =>
    [framed, posted, called].map(({ requests }) => requests.filter(({ method }) => method === 'POST').length);
  const counts = [];
  const inTurn = (element, { url }) => [
    act('click', element),
    act('click', element, { site: url }),
    (request) => counts.push(posts()) && act('click', element, { site: url })(request),
  ];
  const w = await proving(
    [
      load('browser'),
      ...[open('frame.html'), ...inTurn('button "Send"', framed)],
      ...[open('form.html'), ...inTurn('button "Ping"', called), ...inTurn('button "Send"', posted)],
    ],
    { files },
  );
  allow(w, framed, posted, called);
  await w.run();
  const { results } = w.agentRequests().at(-1);
  for (const [at, { url }] of [
    [2, framed],
    [6, called],
    [9, posted],
  ]) {
    expect(results[at]).toContain(`repeat the action with "site":"${url}"`);
    expect(results[at + 1]).toMatch(`first action on ${url}`);
  }
  expect([...counts, posts()]).toEqual([
    [0, 0, 0],
    [1, 0, 0],
    [1, 0, 1],
    [1, 1, 1],
  ]);
});

test('dialogs, tabs, downloads, errors, stale references and long pages have plain outcomes', async () => {
  const files = {
    'a.html': `<title>First</title><button onclick="this.after(prompt('Who?') ?? 'Nobody')">Ask</button>
      <a href=b.html target=_blank>Tab</a><a href=b.html>Next</a><a href=b.html download>Save</a>
      <button onclick="console.error('Oh'); fetch('gone.json'); null.x">Break</button><button disabled>Off</button>
      <p style="height: 9000px"></p><iframe loading=lazy src=b.html></iframe>`,
    'b.html': '<title>Second</title><button onclick="window.close()">Close</button>',
    'long.html': Array.from({ length: 900 }, (_, n) => `<p>Paragraph number ${n}.</p>`).join(''),
  };
  const w = await browses(
    [
      [open('a.html')],
      [act('click', 'button "Ask"'), 'dismissed', 'Who?', 'Nobody'],
      [act('click', 'button "Ask"', { answer: 'Ada' }), 'AdaNobody'],
      [act('click', 'button "Break"'), 'Console error: Oh', /Uncaught: TypeError.*a\.html:3/, 'no file gone.json'],
      [act('click', 'button "Off"', { timeoutSeconds: 1 }), 'Could not click', { not: 'Uncaught' }],
      [act('press', undefined, { text: 'Bogus' }), 'no such key'],
      [act('fill', 'link "Tab"'), 'needs "text"'],
      [act('click', 'link "Save"')],
      [act('click', 'link "Tab"'), 'A new tab', 'Title: Second'],
      [act('click', 'button "Ask"'), "is not among the page's", 'button "Close"'],
      [act('back'), 'Title: First'],
      [act('click', 'link "Tab"')],
      [act('click', 'button "Close"'), 'Title: First'],
      [act('click', 'link "Next"'), 'Title: Second'],
      [act('back'), 'Title: First'],
      [open('long.html'), /Lines 1-\d+ of 901/, { not: 'number 899' }],
      [read({ offset: 890 }), 'number 899', { not: 'number 1.' }],
      [read({ find: 'NUMBER 500' }), 'number 500', { not: 'number 510' }],
      [read({ question: 'Is it plain?' }), 'It is plain'],
    ],
    { files, env: await visionModel('It is plain.') },
  );
  expect(w.seen.join()).toContain('downloads/b.html');
  expect(Math.max(...w.seen.map(({ length }) => length))).toBeLessThan(12_000);
});

/** The settings for a vision model of its own, which must be sent a picture. */
async function visionModel(answer) {
  const { env } = await world({
    format: 'anthropic',
    script: ({ raw }) => (raw.includes('image/png') ? answer : 'No picture.'),
  });
  const own = Object.entries(env).filter(([name]) => name.startsWith('ANTHROPIC'));
  return { ...Object.fromEntries(own), HEDDLE_MODEL_VISION: env.HEDDLE_MODEL };
}

test('the reads of one reply take their turns at the page', async () => {
  const calls = ['a.html', 'b.html'].flatMap((url) => [...open(url).calls, ...read().calls]);
  const w = await stepping([load('browser'), { calls }], { files: { 'a.html': 'Apples', 'b.html': 'Pears' } });
  await w.run('--read-only');
  expect(
    w
      .results()
      .slice(1)
      .map((text) => /Apples|Pears/.exec(text)?.[0]),
  ).toEqual(['Apples', 'Apples', 'Pears', 'Pears']);
});

/** The processes of the browsers that were started under a home. */
const browserPids = ({ home }, pattern = '') =>
  spawnSync('pgrep', ['-f', '--', `${pattern}.*${home}/browser/`], { encoding: 'utf8' })
    .stdout.match(/\d+/g)
    ?.map(Number) ?? [];

test('a page that hangs, never loads or crashes is given up, and the next one opens', async () => {
  const silent = await site(() => {});
  const files = { 'a.html': '<button onclick="for (;;);">Spin</button>' };
  const crash = (w) => {
    for (const pid of browserPids(w, '--type=renderer')) process.kill(pid, 'SIGKILL');
    return read();
  };
  await browses(
    [
      [open('a.html')],
      [act('click', 'button "Spin"', { timeoutSeconds: 1 }), 'The page hung'],
      [open(silent.url, { timeoutSeconds: 1 }), 'did not answer in time'],
      [open('a.html'), 'button "Spin"'],
      [crash, 'crashed'],
      [open('a.html'), 'button "Spin"'],
    ],
    { files, before: (w) => allow(w, silent) },
  );
});

test.for(['SIGINT', 'SIGKILL'])('after %s no browser is left, and the resumed run is told', async (signal) => {
  const spinning = await site({ '/': '<script>navigator.sendBeacon("/spinning"); for (;;);</script>' });
  const w = await stepping(
    [load('browser'), open('a.html'), open(spinning.url, { timeoutSeconds: 100 }), read(), open('a.html')],
    {
      files: { 'a.html': 'Hello' },
    },
  );
  allow(w, spinning);
  const { child, done } = w.spawn(['run', 'the goal']);
  await expect.poll(() => spinning.requests.length, { timeout: 40_000 }).toBeGreaterThan(0);
  expect(browserPids(w)).not.toEqual([]);
  child.kill(signal);
  await done;
  await expect.poll(() => browserPids(w), { timeout: 20_000 }).toEqual([]);
  if (signal === 'SIGKILL') expect(readdirSync(join(w.home, 'browser'))).toHaveLength(1);

  await w.resume();
  expect(w.requests.at(-1).raw).toContain('page was reset');
  expect(w.results().slice(-2)).toEqual([expect.stringContaining('No page is open'), expect.stringContaining('Hello')]);
  await expect.poll(() => browserPids(w), { timeout: 20_000 }).toEqual([]);
  expect(readdirSync(join(w.home, 'browser'))).toEqual([]);
});

test('the browser gets no keys or display', async () => {
  const w = await stepping([load('browser'), open('a.html')], {
    files: { 'a.html': 'Hello' },
    env: { DISPLAY: ':77', OPENAI_API_KEY: 'sk-of-the-test' },
  });
  const wrapper = join(w.folder, 'chrome');
  put(wrapper, `#!/bin/sh\nenv > "$0.env"\nexec ${PROGRAM} "$@"`);
  chmodSync(wrapper, 0o755);
  put(join(w.home, 'config.toml'), `[browser]\npath = "${wrapper}"`);
  await w.run();
  expect(w.results().at(-1)).toContain('Hello');
  expect(readFileSync(`${wrapper}.env`, 'utf8')).not.toMatch(/DISPLAY|KEY|HEDDLE_/);
});

test('the browser asks the proxy for nothing of its own, sends nothing around it, and takes no signals', async () => {
  const udp = createSocket('udp4').bind(0, '127.0.0.1');
  onTestFinished(() => udp.close());
  await once(udp, 'listening');
  const packets = [];
  udp.on('message', (packet) => packets.push(packet));
  const page = `<form><input name=email><input name=address><input type=password></form><script>
    const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:${udp.address().port}' }] });
    peer.createDataChannel('');
    peer.setLocalDescription();
    setTimeout(() => document.body.append('Idle'), 2000);</script>`;
  const proxy = await userProxy((_request, response) => response.setHeader('content-type', 'text/html').end(page));
  // With no name resolving here, the gateway hands every request on to the user's proxy.
  const lookup = vi.spyOn(dns.promises, 'lookup').mockRejectedValue(new Error('unknown'));
  onTestFinished(() => lookup.mockRestore());
  const handlers = () => ['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => process.listenerCount(name));
  const before = handlers();
  let during;
  const w = await stepping(
    [load('browser'), open('http://shop.example/'), read({ waitFor: 'Idle' }), () => (during = handlers())],
    { env: { HTTP_PROXY: proxy.url } },
  );
  await (await withEnv(w.env, () => w.open())).run('the goal');
  expect(new Set(lookup.mock.calls.map(([name]) => name))).toEqual(new Set(['shop.example']));
  expect(w.results().at(-1)).toContain('text: Idle');
  expect(proxy.requests.map(({ url }) => url).filter((url) => !url.startsWith('http://shop.example/'))).toEqual([]);
  expect(packets).toEqual([]);
  expect(during).toEqual(before);
});

test('a file that is too large for undo does not hold the browser up', async () => {
  const w = await stepping([open('page.html')], { files: { 'page.html': '<h1>Welcome</h1>', big: 'x'.repeat(2000) } });
  put(join(w.home, 'config.toml'), '[snapshots]\nmax_file_mb = 0.001');
  await w.run();
  expect(w.results()[0]).toContain('Welcome');
});
