import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { afterAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { call, hang } from '../../support/model-server.js';
import { gate, serve } from '../../support/served.js';
import { hasProgram, requires, world } from '../../support/world.js';

const PROGRAM = ['chromium', 'google-chrome'].find(hasProgram);
const HOSTILE = '<img src=x onerror="document.title=1"></style><body><script>document.title=1</script>';

let launching;
beforeEach((context) => requires(context, PROGRAM, 'apt-get install chromium'));
afterAll(async () => (await launching)?.close());

/** A page that reaches only this machine. Its `problems` are its uncaught errors, and what its policy refused. */
async function visit(url, options) {
  launching ??= chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v "$0"', PROGRAM], { encoding: 'utf8' }).trim(),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    env: { PATH: process.env.PATH },
  });
  const page = await (await launching).newPage(options);
  onTestFinished(() => page.close());
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Security Policy/i.test(message.text()) && problems.push(message.text()));
  await page.goto(url);
  const sees = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
  return { page, problems, sees, button: (name) => page.getByRole('button', { name, exact: true }) };
}

test('a person starts a run and answers its questions from the page, and all text stays text', async () => {
  const script = [
    call('ask_user', { question: `Which? ${HOSTILE}`, choices: ['red', HOSTILE] }),
    call('ask_user', { question: 'Why?' }),
    call('write_file', { path: 'a.html', content: HOSTILE }),
    `Painted. ${HOSTILE}`,
  ];
  const w = await world({ script });
  const s = await serve(w);
  const { page, problems, sees, button } = await visit(s.link);
  await page.getByLabel('New run').fill(`Paint ${HOSTILE}`);
  expect(page.url()).toBe(`${s.url}/`);
  await button('Start').click();
  await sees('#question', `Which? ${HOSTILE}`);
  await sees('#runs a', 'Waiting for you');
  expect(await page.title()).toBe('(1) Heddle');
  await button(HOSTILE).click();

  await sees('#question', 'Why?');
  await page.getByLabel('Your answer').pressSequentially('Because');
  await page.keyboard.press('Control+Enter');
  await sees('#report #answer', `Painted. ${HOSTILE}`);
  expect(w.requests[2].results).toEqual([HOSTILE, 'Because']);
  await page.reload();
  await sees('#report #diff', HOSTILE);
  expect([await page.locator('img').count(), await page.locator('script').count(), problems]).toEqual([0, 1, []]);
});

test("updates keep a reader's place, open sections and draft, and a run is cancelled and resumed", async () => {
  const reads = { calls: Array.from({ length: 30 }, (_, i) => ({ name: 'list_files', args: { glob: `${i}*` } })) };
  const held = gate(call('list_files', {}));
  const w = await world({ script: [reads, held, hang, call('ask_user', { question: 'More?' }), hang] });
  const s = await serve(w, ['--max-runs', '1']);
  const { runId } = (await s.post('/v1/runs', { goal: 'Look' })).body;
  await w.untilRequests(2);
  const { page, problems, sees, button } = await visit(s.link, { viewport: { width: 360, height: 640 } });
  await page.getByRole('link', { name: /Look/ }).click();
  await page.getByRole('link', { name: 'Timeline' }).click();
  const section = page.locator('#step-1 details').nth(20);
  await section.locator('summary').click();
  const before = await section.boundingBox();
  held.open();
  await sees('#step-2', 'list_files');
  expect(await page.evaluate(() => [scrollY > 500, document.documentElement.scrollWidth])).toEqual([true, 360]);
  expect([await section.boundingBox(), await section.getAttribute('open')]).toEqual([before, '']);

  await w.untilRequests(3);
  await button('Cancel run').click();
  await sees('#status', 'Cancelled');
  await button('Resume').click();
  const draft = page.getByLabel('Your answer');
  await draft.fill('half a thought');
  await s.post('/v1/runs', { goal: 'Another' });
  await page.getByRole('link', { name: '← Runs' }).click();
  await sees('#runs a', 'Another');
  await page.locator('#runs a').first().click();
  expect(page.url()).toContain(runId);
  await button('Send').click();
  await sees('#reply .problem', 'limit of runs');
  expect([await draft.inputValue(), problems]).toEqual(['half a thought', []]);

  s.child.kill('SIGTERM');
  await sees('#offline', 'cannot be reached');
});

test('without the token the page asks for it', async () => {
  const s = await serve(await world());
  const { page, sees } = await visit(s.url);
  const enter = async (token) => {
    await page.getByLabel('paste its token').fill(token);
    await page.keyboard.press('Enter');
  };
  await enter('not-the-token');
  await sees('#unlock .problem', 'not this server');
  await enter(s.token);
  await sees('#none', 'No runs yet');
});

test("a browser's EventSource gets each event once, and then gives up", async () => {
  const w = await world({ script: [call('list_files', {}), 'done'] });
  const s = await serve(w);
  // As a proxy would, since an EventSource cannot send the header itself.
  const { page } = await visit(s.url, { extraHTTPHeaders: { authorization: `Bearer ${s.token}` } });
  const { runId } = (await s.post('/v1/runs', { goal: 'g' })).body;
  const seen = await page.evaluate((url) => {
    const [source, events] = [new EventSource(url), []];
    source.onmessage = ({ data }) => events.push(JSON.parse(data));
    return new Promise((resolve) => {
      source.onerror = () => source.readyState === EventSource.CLOSED && resolve(events);
    });
  }, `/v1/runs/${runId}/events`);
  expect(seen.at(-1).stop).toBe('answered');
  expect(seen).toEqual(await s.events(runId));
});
