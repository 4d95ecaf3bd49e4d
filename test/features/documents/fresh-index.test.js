import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { serve } from '../../support/served.js';
import { indexed, passageWith, shelf } from '../../support/shelf.js';
import { put } from '../../support/world.js';

const FILES = {
  'docs/leave.md': 'New parents get 16 weeks of leave.',
  'docs/old.md': 'The withdrawn leave policy names a zebra.',
  'docs/desks.md': 'Desks are shared, also on leave.',
};
const OUTDATED = /16 weeks|zebra/;

/** Answers with whichever length of leave it is shown. */
function reader({ raw }) {
  const [quote] = /New parents get \d+ weeks/.exec(raw) ?? [];
  const statements = quote ? [{ passage: passageWith(raw, quote), quote, statement: `${quote}.` }] : [];
  return JSON.stringify({ statements });
}

function edit(w) {
  put(join(w.workspace, 'docs/leave.md'), 'New parents get 8 weeks of leave.');
  rmSync(join(w.workspace, 'docs/old.md'));
}

const sent = (w) => w.requests.map(({ raw }) => raw).join();
const sourcesOf = (hits) => hits.map(({ source }) => source).sort();

test.for([[[]], [['--each']]])('ask %j answers from the files as they are now', async ([flags]) => {
  const w = await indexed(FILES, { script: reader });
  edit(w);
  const { code, stdout } = await w.cli(['ask', 'How much leave?', ...flags]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('New parents get 8 weeks. [1]')]);
  expect(stdout).not.toContain('heddle index');
  expect(sent(w)).not.toMatch(OUTDATED);
  expect(await w.sources()).toEqual(['docs/desks.md', 'docs/leave.md']);
});

test('a new file is found by meaning and by its path, and only its text is embedded', async () => {
  const w = await indexed(FILES);
  put(join(w.workspace, 'docs/cars.md'), 'The car is red.');
  w.embedder.texts.length = 0;
  const hits = await w.hits('automobile', { path: 'docs/cars.md', pipeline: 'vector' });
  expect(sourcesOf(hits)).toEqual(['docs/cars.md']);
  expect(w.embedder.texts).toEqual([expect.stringContaining('The car is red.'), 'automobile']);
});

test("a read-only run's searches, side by side, and a read-only server see the files as they are now", async () => {
  const twice = { calls: ['leave', 'weeks'].flatMap((query) => call('search', { query }).calls) };
  const w = await indexed(FILES, { script: [twice, 'done'] });
  edit(w);
  await w.run('--read-only');
  expect(w.requests[1].results).toEqual(Array(2).fill(expect.stringContaining('8 weeks')));
  expect(sent(w)).not.toMatch(OUTDATED);

  const server = await serve(w, ['--read-only']);
  put(join(w.workspace, 'docs/leave.md'), 'New parents get 9 weeks of leave.');
  const { body } = await server.post('/v1/commands/search', { query: 'weeks' });
  expect(JSON.stringify(body)).toContain('9 weeks');
});

test('an index of keywords stays one, and an embedder that fails costs only the vectors', async () => {
  const w = await shelf(FILES);
  await w.index({ embed: false });
  edit(w);
  expect((await w.hits('weeks'))[0].text).toContain('8 weeks');
  expect(w.embedder.texts).toEqual([]);

  await w.index();
  put(join(w.workspace, 'docs/leave.md'), 'New parents get 9 weeks of leave.');
  w.embedder.before = () => 400;
  const { hits, notes } = await w.invoke('search', { query: 'weeks' });
  expect([hits[0].text, notes[0]]).toEqual([expect.stringContaining('9 weeks'), expect.stringContaining('fully')]);
});

test.for([
  ['missing', () => {}],
  ['an empty mount point', (path) => mkdirSync(path)],
  ['a link to other files', (path) => symlinkSync('../private', path)],
])('a folder that is %s keeps its vectors, and none of its text is given', async ([, replace]) => {
  const many = Array.from({ length: 120 }, (_, i) => [`docs/${i}.md`, 'zebra leave leave']);
  const note = 'A longer note, which mentions leave in passing, among many other things.';
  const w = await shelf({ ...FILES, ...Object.fromEntries(many), 'notes/a.md': note }, { script: reader });
  const [docs, away] = [join(w.workspace, 'docs'), join(w.folder, 'away')];
  await w.index({ paths: [docs, join(w.workspace, 'notes')] });
  put(join(w.folder, 'private/diary.md'), 'A private zebra on leave.');
  renameSync(docs, away);
  replace(docs);

  const { hits, notes } = await w.invoke('search', { query: 'leave' });
  expect([sourcesOf(hits), notes]).toEqual([['notes/a.md'], [expect.stringContaining('Left out 123 files')]]);
  expect((await w.cli(['ask', 'How much leave?'])).stdout).toContain('123 files have changed or gone');
  expect(sent(w)).not.toMatch(OUTDATED);

  rmSync(docs, { recursive: true, force: true });
  renameSync(away, docs);
  w.embedder.texts.length = 0;
  expect((await w.hits('weeks'))[0].source).toBe('docs/leave.md');
  expect(w.embedder.texts).toEqual(['weeks']);
});

test('a file that was indexed by name is dropped when it is deleted', async () => {
  const w = await shelf(FILES);
  await w.index({ paths: Object.keys(FILES).map((path) => join(w.workspace, path)) });
  edit(w);
  expect((await w.invoke('search', { query: 'leave' })).notes).toEqual([]);
  expect(await w.sources()).toEqual(['docs/desks.md', 'docs/leave.md']);
});

test('a question changes no shared collection, and sends nothing of it that its asker has outdated', async () => {
  const w = await shelf(FILES, { script: reader, env: { HEDDLE_COLLECTION: 'team' } });
  await w.cli(['index', 'docs']);
  edit(w);
  put(join(w.workspace, 'docs/draft.md'), 'A draft about leave.');
  for (const flags of [[], ['--each']])
    expect((await w.cli(['ask', 'How much leave?', ...flags])).stdout).toContain(
      '1 file is not indexed yet; 2 files have changed or gone',
    );
  expect(w.requests).toHaveLength(2);
  expect(sent(w)).not.toMatch(OUTDATED);
  const own = await w.cli(['search', 'leave', '--json']);
  expect(sourcesOf(own.json.hits)).toEqual(['docs/desks.md']);
  expect(own.stderr).toContain('docs/leave.md, docs/old.md');
  const others = await w.cli(['search', 'weeks', '--json'], { cwd: w.user });
  expect(others.json.hits[0].text).toContain('16 weeks');
});
