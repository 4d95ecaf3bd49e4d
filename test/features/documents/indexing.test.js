import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { launcher } from '../../support/build.js';
import { docx, epub, pdf, pptx, xlsx } from '../../support/documents.js';
import { indexed, shelf } from '../../support/shelf.js';
import { hasProgram, put, requires, start } from '../../support/world.js';

const paragraphs = (count, word) =>
  Array.from({ length: count }, (_, i) => `# Part ${i}\n\nThe ${word} number ${i} is described here.`).join('\n\n');

test('a hit has its place in every format', async () => {
  const w = await indexed({
    'guide.md': '# Guide\n\nOpening words.\n\n## Backups\n\nThe aardvark runs nightly.\n',
    'main.py': 'import os\n\n\ndef feed():\n    return "the buffalo"\n',
    'page.html': '<html><body>\n<h1>Zoo</h1>\n<p>A cheetah sleeps.</p>\n<script>var dingo;</script></body></html>',
    'paper.pdf': pdf(['First page.', 'An elephant walks.']),
    'chinese.pdf': pdf(['今天讨论了部署方案']),
    'memo.docx': docx(['# Birds', 'A flamingo stands.']),
    'talk.pptx': pptx([{ title: 'Welcome' }, { title: 'Apes', body: 'A gorilla climbs.' }]),
    'stock.xlsx': xlsx({
      Fish: [['name'], ['cod']],
      Mammals: [
        ['name', 'count'],
        ['hippo', 2],
      ],
    }),
    'keepers.csv': 'name;animal\nAda;ibis\n',
    'tale.epub': epub(['<h1>Night</h1><p>A jackal howls.</p>']),
    'log.jsonl': '{"seen":"koala"}\n{"seen":"lemur"}\n',
  });
  const first = async (query) => (await w.hits(query, { pipeline: 'keyword' }))[0];
  expect(await first('aardvark')).toMatchObject({ source: 'guide.md', lines: [5, 7], section: 'Guide > Backups' });
  expect(await first('buffalo')).toMatchObject({ source: 'main.py', lines: [1, 5] });
  expect(await first('cheetah')).toMatchObject({ source: 'page.html', lines: [2, 3] });
  expect(await first('dingo')).toBeUndefined();
  expect(await first('elephant')).toMatchObject({ source: 'paper.pdf', page: 2 });
  expect(await first('部署')).toMatchObject({ source: 'chinese.pdf', page: 1 });
  expect(await first('flamingo')).toMatchObject({ source: 'memo.docx', section: 'Birds' });
  expect(await first('gorilla')).toMatchObject({ source: 'talk.pptx', slide: 2 });
  expect(await first('hippo')).toMatchObject({ source: 'stock.xlsx', sheet: 'Mammals', rows: [1, 2] });
  expect(await first('ibis')).toMatchObject({ source: 'keepers.csv', lines: [1, 2] });
  expect(await first('jackal')).toMatchObject({ source: 'tale.epub', section: 'Night' });
  expect(await first('lemur')).toMatchObject({ source: 'log.jsonl', lines: [2, 2] });
});

test('a row far down a table is found with its column names', async () => {
  const rows = Array.from({ length: 400 }, (_, i) => `item${i},${i * 3}`);
  const w = await indexed({ 'prices.csv': ['product,price in euros', ...rows].join('\n') });
  const [hit] = await w.hits('item377');
  expect(hit.context).toContain('price in euros');
  expect(hit.lines[0]).toBeGreaterThan(200);
  expect(hit.text.split('\n')[379 - hit.lines[0]]).toContain('item377');
});

test('chunks lose no text, keep to their size, and give true line numbers', async () => {
  const w = await shelf({});
  const word = fc.oneof(
    { weight: 20, arbitrary: fc.constantFrom('alpha', 'Beta.', 'gamma,', '部署方案', '😀') },
    { weight: 1, arbitrary: fc.integer({ min: 1, max: 2000 }).map((count) => '😀字'.repeat(count)) },
  );
  const line = fc.array(word, { maxLength: 200, size: 'medium' }).map((words) => words.join(' '));
  const texts = await fc.sample(
    fc.array(fc.oneof(line, fc.constant('')), { minLength: 1, maxLength: 25, size: 'max' }),
    {
      seed: 5,
      numRuns: 20,
    },
  );
  for (const [i, lines] of texts.entries()) put(join(w.workspace, `${i}.txt`), `${lines.join('\n')}\nend`);
  await w.index({ embed: false });
  for (const [i, given] of texts.entries()) {
    const lines = [...given, 'end'];
    // Every passage is indexed under its file's name.
    const hits = (await w.hits('txt', { path: `${i}.txt`, limit: 1000 })).sort((a, b) => a.id - b.id);
    const bare = (text) => text.replace(/\s/g, '');
    expect(bare(hits.map(({ text }) => text).join(''))).toBe(bare(lines.join('')));
    for (const hit of hits) {
      expect(hit.text.isWellFormed()).toBe(true);
      expect(Buffer.byteLength(hit.text)).toBeLessThan(3600);
      const own = hit.text.split('\n');
      expect(lines[hit.lines[0] - 1]).toContain(own[0]);
      expect(lines[hit.lines[1] - 1]).toContain(own.at(-1));
    }
  }
});

test('ignored, hidden, linked and rebuildable files are left out, unless one is named', async () => {
  const w = await shelf({
    '.gitignore': 'drafts/\n*.log\n',
    'a.md': 'kept',
    'drafts/b.md': 'draft',
    'docs/c.log': 'log',
    'docs/~$memo.docx': 'lock',
    '.env': 'KEY=1',
    'node_modules/x/readme.md': 'package',
    '__pycache__/x.txt': 'cache',
    'photo.png': Buffer.from([0x89, 0x50, 0, 0]),
    'data.unknown': Buffer.from([1, 0, 0, 2, 0, 0, 0, 3, 0xff]),
  });
  put(join(w.folder, 'outside.md'), 'outside');
  symlinkSync(join(w.folder, 'outside.md'), join(w.workspace, 'link.md'));
  expect(await w.index()).toMatchObject({ added: 1, skipped: 2, problems: [] });
  expect(await w.sources()).toEqual(['a.md']);

  await w.index({ paths: [join(w.workspace, 'docs/c.log'), join(w.folder, 'outside.md')] });
  await w.index();
  expect(await w.sources()).toEqual([join(w.folder, 'outside.md'), 'a.md', 'docs/c.log']);
});

test('credentials and a missing path are refused', async () => {
  const w = await shelf({});
  put(join(w.user, '.ssh/id_rsa'), 'secret');
  expect(await w.cli(['index', '~/.ssh'])).toMatchObject({ code: 1, stderr: expect.stringContaining('is private') });
  expect(await w.cli(['index', 'nowhere'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nowhere does not exist'),
  });
});

test('only what changed is indexed and embedded again, and deleted files are dropped', async () => {
  const w = await indexed({ 'a.md': paragraphs(5, 'apple'), 'b.md': 'banana', 'c.md': 'cherry', 'd.md': 'damson' });
  w.embedder.texts.length = 0;
  put(join(w.workspace, 'a.md'), paragraphs(5, 'apple').replace('apple number 3', 'apricot number 3'));
  rmSync(join(w.workspace, 'b.md'));
  put(join(w.workspace, 'c.md'), 'cherry');
  put(join(w.workspace, 'e.md'), 'elder');

  expect(await w.index({ paths: [] })).toMatchObject({
    added: 1,
    updated: 1,
    unchanged: 2,
    removed: 1,
    passages: 8,
    embedded: 8,
  });
  expect(w.embedder.texts).toEqual([expect.stringContaining('apricot'), 'elder']);
  expect(await w.hits('banana', { pipeline: 'keyword' })).toEqual([]);
});

test('a folder that is renamed keeps its vectors', async () => {
  const w = await indexed({ 'old/a.md': paragraphs(3, 'apple'), 'old/b.md': '# B\n\nbanana' });
  w.embedder.texts.length = 0;
  renameSync(join(w.workspace, 'old'), join(w.workspace, 'new'));
  expect(await w.index()).toMatchObject({ added: 2, removed: 2, passages: 4, embedded: 4 });
  expect(w.embedder.texts).toEqual([]);
  expect((await w.hits('banana'))[0]).toMatchObject({ source: 'new/b.md' });
});

test('an edit that keeps the size and the time is noticed', async () => {
  const w = await shelf({ 'a.md': 'first' });
  const path = join(w.workspace, 'a.md');
  utimesSync(path, 1000, 1000);
  await w.index();
  put(path, 'other');
  utimesSync(path, 1000, 1000);
  expect(await w.index()).toMatchObject({ updated: 1 });
});

test('indexing an unchanged folder opens none of its files', async (context) => {
  requires(context, hasProgram('strace'), 'apt-get install strace');
  const w = await shelf({
    'a.md': 'apple',
    'b.pdf': pdf(['banana']),
    'c.pdf': 'not a PDF',
    'd.blob': Buffer.from([0, 0, 0, 1, 0xff]),
  });
  const opened = async () => {
    const log = join(w.folder, 'trace');
    const program = [process.execPath, launcher(), 'index'];
    const traced = start('strace', ['-f', '-e', 'trace=open,openat', '-o', log, ...program], {
      cwd: w.workspace,
      env: { ...w.env, UV_USE_IO_URING: '0' },
    });
    expect((await traced.done).code).toBe(0);
    return [...new Set(readFileSync(log, 'utf8').match(/(?<=workspace\/)[a-d]\.\w+/g))].sort();
  };
  expect(await opened()).toEqual(['a.md', 'b.pdf', 'c.pdf', 'd.blob']);
  expect(await opened()).toEqual([]);
});

test('a bad file is listed with its reason, and stops no other', async () => {
  const w = await shelf(
    {
      'broken.docx': 'PK\x03\x04 cut off',
      'huge.txt': 'word '.repeat(300_000),
      'locked.pdf': pdf(['The vault code.'], { password: 'sesame' }),
      'z.md': 'fine',
    },
    { env: { HEDDLE_EMBEDDER: 'none' } },
  );
  put(join(w.home, 'config.toml'), '[readers]\nmax_file_mb = 1\n');
  const { code, stdout } = await w.cli(['index', '.']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/1 added, 3 with a problem/);
  expect(stdout).toMatch(/huge\.txt: .*limit of 1 MB/);
  expect(stdout).toMatch(/locked\.pdf: .*--password/);
  const problems = async () =>
    (await w.cli(['sources', 'list', '--problems', '--json'])).json.sources.map(({ problem }) => problem.code);
  expect(await problems()).toEqual(['corrupt', 'too_large', 'encrypted']);

  rmSync(join(w.home, 'config.toml'));
  await w.cli(['index', '--password', '-'], { input: 'sesame\n' });
  expect(await problems()).toEqual(['corrupt']);
  await w.cli(['index', '--force']);
  expect((await w.cli(['search', 'vault code', '--json'])).json.hits[0]).toMatchObject({
    source: 'locked.pdf',
    page: 1,
  });
});

test('keywords can be searched while embedding goes on, and a kill loses no finished batch', async () => {
  const w = await shelf({ 'long.md': paragraphs(200, 'widget'), 'z.md': 'The last zebra.' });
  const stuck = Promise.withResolvers();
  w.embedder.before = (input) =>
    w.embedder.texts.length >= 128 && input.length > 1 ? new Promise(() => stuck.resolve()) : undefined;
  const indexing = w.spawn(['index', '.']);
  await stuck.promise;

  const during = await w.cli(['search', 'zebra', '--json']);
  expect(during.json.hits[0].source).toBe('z.md');
  expect(during.stderr).toContain('Only 128 of 201 passages are embedded so far');
  indexing.child.kill('SIGKILL');
  await indexing.done;

  w.embedder.before = undefined;
  w.embedder.texts.length = 0;
  expect(await w.index()).toMatchObject({ unchanged: 2, passages: 201, embedded: 201 });
  expect(w.embedder.texts).toHaveLength(201 - 128);
});

test('a kill while files are being read is resumed from the last batch', async () => {
  const files = Object.fromEntries(Array.from({ length: 400 }, (_, i) => [`${i}.md`, paragraphs(40, `thing${i}`)]));
  const w = await shelf(files);
  const indexing = w.spawn(['index', '.', '--no-embed']);
  const heddle = await w.openLibrary();
  await expect
    .poll(async () => (await heddle.invoke('search', { query: 'part', pipeline: 'keyword' })).kind, {
      timeout: 20_000,
      interval: 5,
    })
    .toBe('produced');
  indexing.child.kill('SIGKILL');
  await indexing.done;

  const { added, unchanged, passages } = await w.index({ embed: false });
  expect(unchanged).toBeGreaterThan(0);
  expect([added + unchanged, passages]).toEqual([400, 16_000]);
});

test('two embedders are never mixed, and vectors are dropped only when that is asked for', async () => {
  const w = await indexed({ 'a.md': 'The car is red.' });
  const env = { HEDDLE_EMBEDDER: 'openai/other' };
  put(join(w.workspace, 'b.md'), 'The doctor is in.');
  const refused = await w.cli(['index', '--json'], { env });
  expect(refused).toMatchObject({
    code: 1,
    json: { added: 1, embedded: 1, embedder: 'openai/meaning', embeddingFault: { code: 'embedder_mismatch' } },
  });
  const searched = await w.cli(['search', 'doctor'], { env });
  expect(searched.stdout).toContain('b.md');
  expect(searched.stderr).toMatch(/by keyword only.*--reembed/);

  w.embedder.before = () => 401;
  expect((await w.cli(['index', '--reembed', '--json'], { env })).json).toMatchObject({
    embedded: 1,
    embedder: 'openai/meaning',
  });
  w.embedder.before = undefined;
  expect((await w.cli(['index', '--reembed', '--json'], { env })).json).toMatchObject({
    embedded: 2,
    embedder: 'openai/other',
  });
});

test('offline with no embedder on disk, indexing succeeds and search says that it is by keyword', async () => {
  const w = await shelf({ 'a.md': 'The car is red.' }, { env: { HEDDLE_EMBEDDER: '', HEDDLE_OFFLINE: '1' } });
  expect(await w.cli(['index', '.'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/keyword only.*HEDDLE_OFFLINE/s),
  });
  for (const pipeline of ['hybrid', 'vector']) {
    const { json, stderr } = await w.cli(['search', 'car', '--json', '--pipeline', pipeline]);
    expect(json.hits[0].source).toBe('a.md');
    expect(stderr).toContain('by keyword only');
  }
});

test('an index belongs to its workspace, and is kept privately in the home folder', async () => {
  const w = await indexed({ 'a.md': 'apple' });
  const other = join(w.folder, 'other');
  mkdirSync(other);
  expect((await w.cli(['search', 'apple'], { cwd: other })).stderr).toContain(
    `No readable document is indexed for ${other}`,
  );
  expect(readdirSync(w.workspace)).toEqual(['a.md']);
  const files = readdirSync(join(w.home, 'indexes')).map(
    (name) => statSync(join(w.home, 'indexes', name)).mode & 0o777,
  );
  expect(new Set(files)).toEqual(new Set([0o600]));
});

test('a folder that is missing keeps its place in the index until it is removed', async () => {
  const w = await shelf({ 'disk/a.md': 'apple', 'single.md': 'plum' });
  await w.cli(['index', 'disk', 'single.md']);
  renameSync(join(w.workspace, 'disk'), join(w.folder, 'away'));
  rmSync(join(w.workspace, 'single.md'));
  expect((await w.cli(['index'])).stderr).toContain('is missing, and was left in the index');
  expect(await w.sources()).toEqual(['disk/a.md']);
  expect((await w.cli(['sources', 'remove', 'disk', '--yes'])).stdout).toContain('Removed 1 file');
});

test('removing a source needs consent, leaves the file, and removes nothing if a path is wrong', async () => {
  const w = await indexed({ 'docs/a.md': 'apple', 'docs-old/b.md': 'banana' });
  expect((await w.cli(['sources', 'remove', 'docs'])).code).toBe(3);
  expect((await w.cli(['sources', 'remove', 'docs', 'dcos', '--yes'])).code).toBe(2);
  expect(await w.sources()).toHaveLength(2);
  expect((await w.cli(['sources', 'remove', 'docs', '--yes'])).stdout).toMatch(/Removed 1 file.*adds them again/);
  expect(await w.sources()).toEqual(['docs-old/b.md']);
  expect(w.has('docs/a.md')).toBe(true);
});
