import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DomUtils, parseDocument } from 'htmlparser2';
import { expect, test } from 'vitest';
import { assessed, decided, storeRuns } from '../../support/journals.js';
import { call, hang } from '../../support/model-server.js';
import { finds, proving } from '../../support/proof.js';
import { sh, stepping } from '../../support/steps.js';
import { root, world } from '../../support/world.js';

const TAGS = `html head meta title style body header nav main section footer h1 h2 h3 p div span strong a code pre
  blockquote dl dt dd ul ol li details summary table thead tbody tr th td`.split(/\s+/);
const ATTRIBUTES = 'lang charset http-equiv content name class id href open scope tabindex aria-label aria-hidden';

/** Parses a report, and holds it to what is true of every one: it is inert, and its links lead within it. */
async function report(w, run) {
  const { value } = await (await w.open()).invoke('runs report', { run, out: '-' });
  const elements = DomUtils.findAll(() => true, parseDocument(value.html).children);
  const ids = new Map(elements.map((element) => [`#${element.attribs.id}`, element]));
  const links = elements.flatMap(({ attribs }) => attribs.href ?? []);
  expect(TAGS).toEqual(expect.arrayContaining([...new Set(elements.map(({ name }) => name))]));
  const attributes = new Set(elements.flatMap(({ attribs }) => Object.keys(attribs)));
  expect(ATTRIBUTES.split(' ')).toEqual(expect.arrayContaining([...attributes]));
  expect(links.filter((link) => !ids.has(link))).toEqual([]);
  expect(value.html).not.toMatch(/[^\P{Cc}\t\n]|\p{Bidi_Control}/u);
  const find = (key) => ids.get(key) ?? elements.find(({ name }) => name === key);
  return { html: value.html, elements, links, text: (key) => DomUtils.textContent(find(key)) };
}

const stopped = { type: 'run.stopped', stop: 'answered' };
const calling = (model, name, input) => decided(model, { type: 'call', id: 'c', name, args: JSON.stringify(input) });
const finished = (observation) => ({ type: 'tool.finished', index: 0, outcome: 'produced', observation });

const HOSTILE = `</pre></title>"'><script>x</script><img src=x onerror=x>&lt;\u001b\u202e\u200f`;
const SHOWN = `</pre></title>"'><script>x</script><img src=x onerror=x>&lt;\\u001b\\u202e\\u200f`;

test('hostile text in every field stays text, under a policy that allows only the stylesheet and embedded pictures', async () => {
  const fields = [];
  const bad = (field) => fields.push(field) && `${field}${HOSTILE}`;
  const billed = { model: bad('billed'), role: bad('role') };
  const w = await world();
  const events = [
    { type: 'model.started', ...billed },
    calling(bad('decider'), bad('tool'), { [bad('key')]: bad('value') }),
    { type: 'delegated', index: 0, event: calling('m', bad('child'), {}) },
    { type: 'delegated', index: 0, event: finished(bad('result')) },
    { ...finished(bad('observation')), files: [bad('file')] },
    { type: 'noted', about: 'repeating', text: bad('note') },
    decided('m', { type: 'reasoning', text: bad('reasoning') }, { type: 'text', text: bad('text') }),
    { type: 'reviewed', by: bad('by'), objection: bad('objection') },
    { type: 'run.resumed', model: bad('resumed'), guards: {}, limits: {} },
    decided('m', { type: 'text', text: 'done' }),
    {
      type: 'reviewed',
      by: 'citations',
      answer: bad('answer'),
      citations: [
        { supported: true, number: 1, source: bad('source'), quote: bad('quote'), sheet: bad('sheet') },
        { supported: false, cited: bad('cited'), quote: bad('invented'), problem: bad('problem') },
      ],
    },
    assessed('rejected', {
      reason: bad('reason'),
      criteria: [{ text: bad('criterion'), status: 'unmet', reason: bad('why'), steps: [1, 99] }],
      checks: [
        { kind: 'command', name: bad('check'), chosenBy: 'model', passed: false, output: bad('output') },
        {
          kind: 'command',
          name: 'make',
          chosenBy: 'project',
          passed: false,
          output: '',
          runner: bad('runner'),
          environment: bad('environment'),
          trouble: bad('trouble'),
          counts: { regression: 1 },
          tests: [{ name: bad('test'), finding: 'regression', message: bad('message') }],
        },
      ],
      commands: [{ step: 1, command: bad('command'), exitCode: 1 }],
      altered: [bad('altered')],
      lines: [{ path: bad('loose'), from: 1, to: 2, status: 'reached' }],
      specialCases: [{ path: bad('suspect'), line: 1, code: bad('special') }],
      dispute: bad('dispute'),
    }),
    { type: 'run.stopped', stop: 'failed', cause: { code: 'error', message: bad('cause') } },
  ];
  await storeRuns(w, [events], { goal: bad('goal'), sessionId: bad('session') });
  const page = await report(w);
  const body = page.text('body');
  expect(fields.filter((field) => !body.includes(`${field}${SHOWN}`))).toEqual([]);
  expect(page.text('title')).toBe(`Rejected: goal${SHOWN}`);
  expect(page.text('header')).toContain('This run failed.');
  expect(page.text('#criteria')).toContain('Step 99 (no such step)');
  expect(page.text('#diff')).toContain('has no snapshots');
  const hash = createHash('sha256').update(page.text('style')).digest('base64');
  expect(page.elements.find(({ attribs }) => attribs['http-equiv'] === 'Content-Security-Policy').attribs.content).toBe(
    `default-src 'none'; img-src data:; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'`,
  );
});

test('a run that mends a failing check leads with its verdict, and links its criteria to its steps', async () => {
  const write = (content) => call('write_file', { path: 'a.txt', content });
  const w = await proving([write('wrong\n'), 'Done.', write('right\n'), 'Mended.'], {
    judge: (request) => finds(request, 'met', [3]),
  });
  await w.run('--check', 'grep right a.txt');
  const page = await report(w);
  expect(page.text('body')).toMatch(/✓ Verified.*the goal.*Mended.*The work is done.*chosen by the user.*\+right/s);
  expect(page.links).toContain('#step-3');
  expect(page.text('#step-2')).toMatch(/Objection: checks.*grep right a.txt/s);
});

test('each test has its finding, and one that was updated or that failed before is no fault', async () => {
  const w = await world();
  const tests = ['proof', 'updated', 'failing'].map((finding) => ({ name: `test_${finding}`, finding }));
  const suite = { kind: 'command', name: 'pytest', chosenBy: 'project', passed: false, exitCode: 1, output: '' };
  const checks = [
    { ...suite, passedOnOriginals: false, counts: { passed: 30, proof: 25, updated: 1, failing: 1 }, tests },
    { ...suite, name: 'slow', exitCode: undefined, counts: { passed: 2 }, isPartial: true },
    { ...suite, name: 'cargo test', environment: 'There is no cargo. Install it.' },
  ];
  const lines = ['pinned', 'unreached', 'untried'].map((status, at) => ({ path: 'a.py', from: at + 1, to: 3, status }));
  await storeRuns(w, [[assessed('unchecked', { checks, lines, dispute: 'Rust is missing.' }), stopped]]);
  const page = await report(w);
  expect(page.text('header')).toMatch(/The agent saysRust is missing.*Checks that hold1 of 3/s);
  expect(page.text('#checks')).toMatch(
    /– Updated.*test_updated.*– Failing.*test_failing.*✓ Proof.*test_proofAnd 24 more.*cut shortslow.*left out.*cannot run.*Install it/s,
  );
  expect(page.text('#checks')).not.toContain('✕');
  expect(page.text('#lines')).toMatch(/not pinneda.py:2-3.*not trieda.py:3.*✓ pinneda.py:1-3/);
});

test('a receipt that the released version stored is shown', async () => {
  const w = await world();
  await w.cli(['sessions', 'import', join(root, 'test/stores/export-1.jsonl')]);
  const pages = [];
  for (const { id } of (await w.cli(['runs', 'list', '--json'])).json.runs)
    pages.push((await report(w, id)).text('body'));
  expect(pages).toContainEqual(expect.stringMatching(/Unchecked.*Criteria met2 of 2.*✓ metThe work is done/s));
});

test('a question has no verdict', async () => {
  const w = await world();
  await w.run();
  const page = await report(w);
  expect([page.text('h1'), page.text('body')]).toEqual(['– Answered', expect.not.stringMatching(/check/i)]);
});

test('a receipt with no findings for its tests says who chose each check, and what its result on the original files means', async () => {
  const w = await world();
  const checks = [
    { kind: 'command', name: 'make', chosenBy: 'user', passed: true, output: '', passedOnOriginals: false },
    { kind: 'exercise', name: 'greets', chosenBy: 'model', passed: true, output: '', provesNothing: true },
  ];
  await storeRuns(w, [[assessed('rejected', { checks }), stopped]]);
  const page = await report(w);
  expect(page.text('header')).toContain('Checks that hold0 of 2');
  expect(page.text('#checks')).toMatch(
    /make.*by the user✕ Fails with the altered files.*greets.*by the model! Shows nothing/,
  );
});

test('the diff numbers its lines, and is not misled by what files hold or are named', async () => {
  const odd = '<b>\ndiff --git x';
  const w = await stepping(
    [
      call('write_file', { path: 'b.txt', content: `${HOSTILE}\rdiff --git a b\n@@ -1 +1 @@\n` }),
      sh(`printf 'one\\n++ 2\\r\\nthree' > a.txt; printf '\\0' > c.bin; rm '${odd}'`),
    ],
    { files: { 'a.txt': 'one\n-- two\nthree', [odd]: 'gone\n' } },
  );
  await w.run();
  const page = await report(w);
  const lines = page.elements
    .filter(({ name, parent }) => name === 'tr' && parent.parent.attribs.class === 'diff')
    .map(({ children }) => children.map(DomUtils.textContent).join('|'));
  expect(lines).toEqual(
    expect.arrayContaining(['1|1| |one', '2||-|-- two', '|2|+|++ 2␍', '3|3| |three', '|2|+|@@ -1 +1 @@', '1||-|gone']),
  );
  for (const text of [`${odd}deleted +0 −1`, 'a.txtmodified +1 −1', 'b.txtadded +2 −0'])
    expect(page.text('#files')).toContain(text);
  expect(page.text('#diff')).toContain(SHOWN);
  expect(page.text('#diff')).toContain('Binary files');
});

test('a huge diff is cut, and says how to get the rest', async () => {
  const w = await stepping([sh('seq 30000 > a; printf %9000s x > b; for i in $(seq 210); do seq 60 > f$i; done')]);
  await w.run();
  const page = await report(w);
  expect(page.text('#diff')).toMatch(/heddle runs diff \w+ prints all.*28,000 more lines.*8,500 more characters/s);
  expect(page.text('#files')).toContain('f210');
  expect(page.html.length).toBeLessThan(1_500_000);
});

test('a run of 1,000 steps keeps every step, and shortens their texts', async () => {
  const w = await world();
  const step = [calling('m', 'shell', { command: 'ls' }), finished(`start ${'x'.repeat(10_000)} end`)];
  await storeRuns(w, [Array(1000).fill(step).flat()]);
  const page = await report(w);
  expect(page.text('#step-1000')).toMatch(/at 33 min 19 s.*start .*characters left out.* end/s);
  expect(page.text('header')).toContain('This run was interrupted.');
  expect(page.html.length).toBeLessThan(3_000_000);
});

test('a run that is still going is shown as far as it has come', async () => {
  const w = await world({ script: [call('write_file', { path: 'a.txt', content: 'early' }), hang] });
  w.spawn(['run', 'go']);
  await w.untilRequests(2);
  const page = await report(w);
  expect(page.text('header')).toMatch(/Unchecked.*still going/s);
  expect(page.text('#diff')).toContain('early');
});

test('the page is private and outside the workspace by default, and "-" prints it', async () => {
  const w = await world();
  expect(await w.cli(['runs', 'report'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no runs yet') });
  const file = join(w.home, 'reports', `${(await w.run()).result.runId}.html`);
  expect((await w.cli(['runs', 'report'])).stdout).toBe(`${file}\n`);
  expect([file, dirname(file)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
  expect((await w.cli(['runs', 'report', '--out', '-'])).stdout.trim()).toBe(readFileSync(file, 'utf8').trim());
  expect(readdirSync(w.workspace)).toEqual([]);
});

test('replacing any file but an earlier report needs consent', async () => {
  const w = await world({ files: { 'mine.html': 'mine' } });
  await w.run();
  const write = async (...args) => (await w.cli(['runs', 'report', '--out', ...args])).code;
  symlinkSync('mine.html', join(w.workspace, 'link'));
  expect([await write('mine.html'), await write('link'), await write('.', '--yes')]).toEqual([3, 3, 2]);
  expect(w.read('mine.html')).toBe('mine');
  expect([await write('mine.html', '--yes'), await write('mine.html')]).toEqual([0, 0]);
  expect(w.read('mine.html')).toMatch(/^<!doctype html>/);
  expect(readdirSync(w.workspace)).toEqual(['link', 'mine.html']);
});
