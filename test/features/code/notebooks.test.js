import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { indexed } from '../../support/shelf.js';
import { stepping } from '../../support/steps.js';

const png = async (width, height) =>
  (
    await sharp({ create: { width, height, channels: 3, background: 'red' } })
      .png()
      .toBuffer()
  ).toString('base64');
const [plot, logo] = [await png(400, 300), await png(64, 64)];
const KEY = `sk-ant-api03-${'aB3dE5fG7h'.repeat(9)}`;
const FRAME =
  '<style>td {}</style><table><tr><th></th><th>debit</th><th>credit</th></tr><tr><th>May</th><td></td><td>40</td></tr></table>';

const lines = (text) => text.split(/(?<=\n)/);
const shown = (data) => ({ data, metadata: {}, output_type: 'display_data' });
const code = (id, source, outputs) => ({
  cell_type: 'code',
  execution_count: 7,
  id,
  metadata: { tags: ['kept'] },
  outputs,
  source: lines(source),
});
const CELLS = [
  {
    cell_type: 'markdown',
    id: 'intro',
    metadata: {},
    source: lines(`# Café sales\n![logo](data:image/png;base64,${logo})`),
  },
  code('load', `key = "${KEY}"\nledger = load("may.csv")`, [shown({ 'text/html': FRAME, 'text/plain': 'x' })]),
  code('plot', 'plot(ledger)', [
    { name: 'stdout', output_type: 'stream', text: Array.from({ length: 900 }, (_, i) => `epoch ${i}\n`) },
    shown({ 'image/png': plot, 'text/plain': '<Figure>' }),
  ]),
  code('ratio', 'ratio = 1 / 0', [
    {
      ename: 'E',
      evalue: '',
      output_type: 'error',
      traceback: ['----> ratio = 1 / 0', '\x1b[31mZeroDivisionError\x1b[0m: zero'],
    },
  ]),
];
/** As Python writes it, with a number that JavaScript would write otherwise. */
const stored = (cells, indent = 1) =>
  `${JSON.stringify({ cells, metadata: { scale: 'ONE' }, nbformat: 4, nbformat_minor: 5 }, null, indent).replace('"ONE"', '1.0')}\n`;
const rerun = (cell, source) => ({ ...cell, execution_count: null, outputs: [], source: lines(source) });

const path = 'a.ipynb';
async function after(steps, { file = stored(CELLS), ...options } = {}) {
  const w = await stepping(steps, { files: { [path]: file }, ...options });
  await w.run();
  const text = readFileSync(join(w.workspace, path), 'utf8');
  return { ...w, text, results: w.requests.flatMap(({ results }) => results.slice(-1)) };
}

test('a notebook is read and searched as cells with short outputs, and its plot is shown at once', async () => {
  const { results, requests } = await after([
    call('read_file', { path }),
    call('grep', { pattern: '^ledger = load\\("|iVBOR' }),
  ]);
  const [read, found] = results;
  expect(read).toContain('[Output]\n | debit | credit\nMay |  | 40\n\n[Cell 3: code]\nplot(ledger)\n[Output]\nepoch 0');
  expect(read).toMatch(/more lines\)\n.*epoch 899\n\[Picture 2\].*\nZeroDivisionError: zero/s);
  expect(read).not.toMatch(/iVBOR|cell_type|sk-ant/);
  expect(requests[1].pictures).toHaveLength(1);
  expect(found).toMatch(/^a\.ipynb:\d+: ledger = load\("may\.csv"\)$/);
});

test.for([
  ['Jupyter', (cells) => stored(cells)],
  [
    'CRLF, a BOM and escapes',
    (cells) => `\uFEFF${stored(cells, 2).replaceAll('\n', '\r\n').replaceAll('é', '\\u00e9')}`,
  ],
  ['one line', (cells) => stored(cells, 0)],
])('%s: an edit changes its cells alone, clears their outputs, and keeps secrets and pictures', async ([, store]) => {
  const more = [
    { old: '"may.csv"', new: '"june.csv"' },
    { old: 'Café sales', new: 'Café takings' },
  ];
  const { text, results } = await after([call('edit_file', { path, old: '1 / 0', new: '1 / 2', more })], {
    file: store(CELLS),
  });
  expect(text).toBe(
    store([
      { ...CELLS[0], source: CELLS[0].source.with(0, '# Café takings\n') },
      rerun(CELLS[1], `key = "${KEY}"\nledger = load("june.csv")`),
      CELLS[2],
      rerun(CELLS[3], 'ratio = 1 / 2'),
    ]),
  );
  expect(results[0]).toContain('[Cell 4: code]\nratio = 1 / 2\n[Stale outputs were cleared.]');
  expect(results[0]).not.toContain(KEY);
});

test("cells are inserted, replaced and deleted, in Heddle's words or Claude Code's", async () => {
  const cellEdit = (input) => call('NotebookEdit', { notebook_path: path, ...input });
  const { text, results } = await after([
    call('edit_file', { path, old: '[Cell 3: code]\n', new: '[Cell 3: markdown]\nNow plot.\n\n[Cell 4: code]\n' }),
    cellEdit({ cell_id: 'load', edit_mode: 'insert', cell_type: 'code', new_source: 'clean()' }),
    cellEdit({ cell_id: '6', new_source: 'ratio = 3' }),
    cellEdit({ cell_id: 'intro', edit_mode: 'delete', new_source: '' }),
    cellEdit({ cell_id: 'cell-2', new_source: 'which?' }),
    call('edit_file', { path, old: 'epoch 899', new: 'epoch 1000' }),
  ]);
  const id = expect.stringMatching(/^[\da-f]{8}$/);
  expect(JSON.parse(text).cells).toEqual([
    CELLS[1],
    { cell_type: 'code', execution_count: null, id, metadata: {}, outputs: [], source: ['clean()'] },
    { cell_type: 'markdown', id, metadata: {}, source: ['Now plot.'] },
    CELLS[2],
    rerun(CELLS[3], 'ratio = 3'),
  ]);
  expect(text).toBe(stored(JSON.parse(text).cells));
  expect(results.slice(-2)).toEqual([
    expect.stringContaining('may be cell 2 or 3'),
    expect.stringContaining('cannot be edited'),
  ]);
});

test('a patch and a write take cells too, and broken JSON can be mended as text', async () => {
  const input = `*** Begin Patch\n*** Update File: ${path}\n@@\n [Cell 4: code]\n-ratio = 1 / 0\n+ratio = 2\n*** End Patch`;
  const steps = [
    call('edit_file', { path, old: '<<<<<<<\n', new: '' }),
    call('apply_patch', { input }),
    call('write_file', { path: 'b.ipynb', content: '[Cell: code]\nprint(1)\n' }),
  ];
  const { text, workspace } = await after(steps, { file: `<<<<<<<\n${stored(CELLS)}` });
  expect(text).toBe(stored(CELLS.with(3, rerun(CELLS[3], 'ratio = 2'))));
  expect(JSON.parse(readFileSync(join(workspace, 'b.ipynb'), 'utf8'))).toMatchObject({
    nbformat: 4,
    cells: [{ source: ['print(1)'], outputs: [] }],
  });
});

test('the index has a notebook by cell', async () => {
  const w = await indexed({ [path]: stored(CELLS) });
  const [hit] = await w.hits('credit', { pipeline: 'keyword' });
  expect(hit).toMatchObject({ cell: 2, section: 'Café sales', text: expect.stringContaining('May |  | 40') });
  expect(hit.text).not.toContain(KEY);
});
