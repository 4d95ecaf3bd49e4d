import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { docx, pdf, scan } from '../../support/documents.js';
import { call } from '../../support/model-server.js';
import { indexed, shelf } from '../../support/shelf.js';
import { stepping } from '../../support/steps.js';
import { put, tempFolder } from '../../support/world.js';

async function plotted(source, ...colours) {
  const outputs = [];
  for (const background of colours) {
    const side = background === 'black' ? 32 : 400;
    const png = await sharp({ create: { width: side, height: side, channels: 3, background } })
      .png()
      .toBuffer();
    outputs.push({ output_type: 'display_data', data: { 'image/png': png.toString('base64') } });
  }
  return JSON.stringify({ cells: [{ cell_type: 'code', source, outputs }] });
}

const look = (path, number) => call('read_file', { path, look: number });
const lastResults = (w) => w.requests.flatMap(({ results }) => results.slice(-1));

test('the agent sees any page of a PDF, or is told why not', async () => {
  const files = { 'a.pdf': pdf(['One', 'Two']), 'locked.pdf': pdf(['One'], { password: 'x' }), 'cut.pdf': '%PDF-1.4' };
  const w = await stepping([look('a.pdf', 2), look('a.pdf', 3), look('locked.pdf', 1), look('cut.pdf', 1)], { files });
  await w.run();
  expect(w.requests.at(-1).pictures).toHaveLength(1);
  const expected = [/This is page 2/, /a\.pdf: .*2 pages/, /password/, /cut\.pdf: It /];
  expect(lastResults(w)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test('a scan that no Tesseract can read is still looked at', async () => {
  const steps = [call('read_file', { path: 'scan.pdf' }), look('scan.pdf', 1)];
  const w = await stepping(steps, { files: { 'scan.pdf': pdf([scan('THE FILE')]) }, env: { PATH: tempFolder() } });
  await w.run();
  expect(lastResults(w)).toEqual([
    expect.stringMatching(/Tesseract.*as "look"/is),
    expect.stringContaining('This is page 1'),
  ]);
  expect(w.requests.at(-1).pictures.length).toBeGreaterThan(0);
});

test('a file outside the workspace can be looked at only once search has given it, and many figures wait to be asked for', async () => {
  const path = join(tempFolder(), 'far.ipynb');
  const many = await plotted('plot(rainfall)', 'red', 'green', 'blue', 'pink', 'grey');
  put(path, many);
  const steps = [
    look(path, 1),
    call('search', { query: 'rainfall' }),
    look(path, 1),
    call('read_file', { path: 'b.ipynb' }),
  ];
  const w = await stepping(steps, { files: { 'b.ipynb': many } });
  await w.cli(['index', path, '--no-embed']);
  await w.run();
  const expected = [/outside the workspace/, /as "look"/, /This is picture 1/, /as "look"/];
  expect(lastResults(w)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(w.requests.at(-1).pictures).toHaveLength(1);
});

test('figures are described after the cost is stated and agreed, and none is paid for twice', async () => {
  const key = `sk-ant-api03-${'aB3dE5fG7h'.repeat(9)}`;
  const files = { 'a.ipynb': await plotted('plot()', 'red', 'black', 'blue', 'red') };
  let isDown = true;
  const script = () =>
    isDown && w.requests.length > 1 ? { status: 401, error: { message: 'No.' } } : `Bars of rainfall. ${key}`;
  const w = await shelf(files, { script });
  expect((await w.cli(['index'])).stdout).toContain('heddle index --describe');
  const refused = await w.cli(['index', '--describe']);
  expect(refused.stderr).toMatch(/2 figures takes 2 requests to .*price is unknown/);
  expect((await w.cli(['index', '--describe', '--yes', '--max-cost', '1'])).stderr).toContain('cannot be kept');
  expect(w.requests).toEqual([]);

  expect(await w.cli(['index', '--describe', '--yes'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('the other 1'),
  });
  isDown = false;
  expect((await w.cli(['index', '--describe', '--yes'])).stdout).toContain('Described 1 figure');
  put(join(w.workspace, 'a.ipynb'), await plotted('plot(again)', 'blue', 'red'));
  const [hit] = await w.hits('rainfall', { pipeline: 'keyword' });
  expect(hit.text).toMatch(/again.*\[Picture 1: Described by a model: Bars of rainfall.*\[Picture 2: Described/s);
  expect(hit.text).not.toContain(key);
  expect((await w.cli(['index', '--describe', '--force'])).stdout).toContain('no new figure');
  expect(w.requests).toHaveLength(3);
});

test('every passage of a table has its whole header, and so has a later page of read_file', async () => {
  const header = Array.from({ length: 30 }, (_, i) => `Takings of shop ${String.fromCharCode(97 + (i % 26))}${i}`);
  const rows = [header, ...Array.from({ length: 40 }, (_, row) => header.map((_, i) => `okapi ${row * 100 + i}`))];
  const [first, ...rest] = rows.map((row) => `| ${row.join(' | ')} |`);
  const files = {
    'a.md': [first, '|---'.repeat(30), ...rest].join('\n'),
    'a.csv': rows.map(String).join('\n'),
    'a.docx': docx([rows]),
  };
  const reads = Object.keys(files).flatMap((path) => call('read_file', { path, offset: 20, limit: 1 }).calls);
  const w = await indexed(files, { script: [{ calls: reads }, 'done'] });
  const hits = await w.hits('okapi', { limit: 100, pipeline: 'keyword' });
  expect(hits.length).toBeGreaterThan(20);
  for (const { context, text } of hits) expect(context + text).toContain(header.join(' | '));
  await w.run();
  expect(w.requests[1].results).toEqual(Array(3).fill(expect.stringMatching(/\[Columns: .*shop d29/)));
});
