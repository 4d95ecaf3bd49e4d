import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { definePack } from 'heddle';
import { provide, Reader } from 'heddle/pack';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { docx, epub, pdf, pptx, scan, xlsx, zip } from '../../support/documents.js';
import { call } from '../../support/model-server.js';
import { borrowReaders } from '../../support/readers.js';
import { stepping } from '../../support/steps.js';
import { hasProgram, put, requires, root, start, world } from '../../support/world.js';

/** A stranger's reader, which does what the file says. */
const MOODY = `
import { appendFileSync, writeFileSync } from 'node:fs';
export default ({ bytes }) => {
  const [order, path] = Buffer.from(bytes).toString().split(' ');
  console.log('noise');
  console.error('noise');
  if (order === 'hang' && path) writeFileSync(path, String(process.pid));
  if (order === 'hang') for (;;);
  if (order === 'eat') for (const kept = []; ; ) kept.push(Buffer.alloc(1e7, 1));
  if (order === 'crash') process.exit(3);
  if (order === 'throw') throw new Error('the header is missing');
  if (order === 'mumble') return 'text';
  if (order === 'count') appendFileSync(path, 'x');
  if (order === 'poison') globalThis.poisoned = true;
  else if (globalThis.poisoned) process.exit(4);
  return { blocks: [{ text: order === 'env' ? Object.keys(process.env).join(' ') : order }, { text: 'end' }] };
};`;

async function reading({ limits, files, extensions = ['.mood'] } = {}) {
  const w = await world({ files });
  put(join(w.folder, 'moody.mjs'), MOODY);
  const module = pathToFileURL(join(w.folder, 'moody.mjs')).href;
  const pack = definePack({
    name: 'stranger',
    provides: [provide(Reader, () => ({ extensions, module, packed: true }), { name: 'moody' })],
  });
  const { heddle, readers } = await borrowReaders(w, { packs: [pack], config: { readers: limits ?? {} } });
  const read = (name, content, { password, signal = new AbortController().signal } = {}) =>
    readers.read({ name, bytes: Buffer.from(content), password }, signal);
  return {
    ...w,
    heddle,
    readers,
    module,
    read,
    blocks: async (...args) => (await read(...args)).blocks,
    texts: async (...args) => (await read(...args)).blocks.map(({ text }) => text),
    refusal: (...args) =>
      read(...args).then(
        () => 'read',
        ({ code, message }) => `${code}: ${message}`,
      ),
  };
}

describe('text formats', () => {
  test('Markdown, code and text come as their own lines', async () => {
    const { read, blocks } = await reading();
    const markdown =
      '---\ntitle: "Guide"\n---\n# One\nText\n\nTwo\n---\n````sh\n# no\n```\n\n````\n|a|b|\n|-|-|\n|1|2|\n';
    expect(await read('A.MD', markdown.replaceAll('\n', '\r\n'))).toEqual({
      title: 'Guide',
      blocks: [
        { text: 'title: "Guide"', lines: [2, 2] },
        { text: '# One', heading: 1, lines: [4, 4] },
        { text: 'Text', lines: [5, 5] },
        { text: 'Two', heading: 2, lines: [7, 7] },
        { text: '````sh\n# no\n```\n\n````', lines: [9, 13] },
        { text: '|a|b|\n|-|-|', lines: [14, 15] },
        { text: '|1|2|', header: '|a|b|', lines: [16, 16] },
      ],
    });
    expect(await blocks('a.py', '# Why\ndef f():\n  a()\n\n  b()\n\n\ndef g(): pass\n')).toEqual([
      { text: '# Why\ndef f():\n  a()\n\n  b()', lines: [1, 5] },
      { text: 'def g(): pass', lines: [8, 8] },
    ]);
    expect(await blocks('NOTES', '\nsame\n \nsame')).toEqual([
      { text: 'same', lines: [2, 2] },
      { text: 'same', lines: [4, 4] },
    ]);
  });

  test('HTML gives its main content, in the charset that it declares', async () => {
    const page = `<meta charset="koi8-r"><title>Да</title><p>Banner</p>
      <main><nav>Menu</nav><h2>Q &amp; <b>A</b></h2><script>let a = '<p>x</p>'</script>
      <p>One
      two<p hidden>Secret<pre>a\n  b</pre>
      <table><tr><th>Team<th>Name<tr><td rowspan=2>Red<td>Ann<tr><td>Bo</table></main>`;
    expect(await (await reading()).read('a.htm', iconv.encode(page, 'koi8-r'))).toMatchObject({
      title: 'Да',
      blocks: [
        { text: 'Q & A', heading: 2, lines: [2, 2] },
        { text: 'One two', lines: [3, 4] },
        { text: 'a\n  b', lines: [4, 5] },
        { text: 'Team | Name' },
        { text: 'Red | Ann', header: 'Team | Name', lines: [6, 6] },
        { text: 'Red | Bo', header: 'Team | Name' },
      ],
    });
  });

  test('a CSV file is understood whatever its separator, titles and quoting', async () => {
    const { blocks, texts } = await reading();
    expect(await blocks('a.csv', 'Sales, by town\n\ntown;note;sum\nOslo;"two\nlines";1,5\nRome;;2,5\n')).toEqual([
      { text: 'Sales, by town', lines: [1, 1] },
      { text: 'town | note | sum', lines: [3, 3] },
      { text: 'Oslo | two\nlines | 1,5', header: 'town | note | sum', lines: [4, 5] },
      { text: 'Rome |  | 2,5', header: 'town | note | sum', lines: [6, 6] },
    ]);
    expect((await blocks('a.csv', 'sep=:\na:b,c\n1:2,3'))[1]).toEqual({
      text: '1 | 2,3',
      header: 'a | b,c',
      lines: [3, 3],
    });
    expect(await texts('a.tsv', 'a\tb\n"open\t1\nnext\t2')).toEqual(['a | b', '"open | 1', 'next | 2']);
    expect((await blocks('a.csv', 'Ann,12\nBo,7'))[1].header).toBeUndefined();
  });

  test('each JSON line is a readable record, and a bad one loses nothing', async () => {
    const lines = '{"id":12345678901234567890,"a":{"b":"caf\\u00e9\\nbar"},"tags":["x","y"]}\n\n{"cut":\n"plain"';
    expect(await (await reading()).blocks('a.jsonl', lines)).toEqual([
      { text: 'id: 12345678901234567890\na.b: café\nbar\ntags: x, y', alone: true, lines: [1, 1] },
      { text: '{"cut":', alone: true, lines: [3, 3] },
      { text: 'plain', alone: true, lines: [4, 4] },
    ]);
  });

  test('legacy encodings are detected in a sentence or two', async () => {
    const { texts } = await reading();
    const samples = {
      cp932: ['今日の会議では、新しい配備の計画について話し合いました。'],
      gbk: ['今天我们在会议上讨论了部署方案，下个星期就可以开始工作了。'],
      big5: ['今天我們在會議上討論了部署方案，下個星期就可以開始工作了。'],
      'euc-kr': ['오늘 회의에서 배포 계획을 논의했습니다.'],
      'koi8-r': ['Сегодня мы обсудили план развертывания.'],
      win1251: ['Сегодня мы обсудили план развертывания.'],
      win1250: ['Dzisiaj omówiliśmy plan wdrożenia, który będzie gotowy w przyszłą środę.'],
      win1252: ['Die Größe der Wohnung ist 50 m².', '“It’s €5…”', 'São João, ação, coração'],
      'utf-16': ['a mark'],
    };
    for (const [encoding, list] of Object.entries(samples)) {
      for (const text of list) expect(await texts('a.txt', iconv.encode(text, encoding)), encoding).toEqual([text]);
    }
  });

  test('a log that ends in a stray zero is still text', async () => {
    const log = 'started '.repeat(20).trim();
    expect(await (await reading()).texts('a.log', `${log}.\n\0`)).toEqual([`${log}.`]);
  });

  test('names decide what is a document, and a later pack takes an extension over', async () => {
    const { readers, refusal, texts } = await reading({ extensions: ['.csv'] });
    const skipped = ['a.PNG', 'a.tar.gz', 'a.exe', 'yarn.lock', 'package-lock.json', 'app.min.js', '~$report.docx'];
    expect(skipped.filter((name) => readers.versionFor(name))).toEqual([]);
    expect(['a.PDF', 'Makefile', 'a.csv'].map(readers.versionFor)).toEqual(['pdf@2', 'text@1', 'moody@1']);
    expect(await texts('a.csv', 'a,b')).toEqual(['a,b', 'end']);
    expect(await refusal('a.xls', 'x')).toMatch(/^unsupported: It is a \.xls file.*Save it as \.xlsx/);
    expect(await refusal('program', [127, 69, 76, 70, 2, 1, 1, 0, 0, 0, 0, 0])).toMatch(/^binary: It/);
  });
});

describe('PDF', () => {
  const column = (x, top, lines) => lines.map((text, index) => ({ text, x, y: top - index * 13 }));
  const row = (y, cells) => cells.map((text, index) => ({ text, x: 60 + index * 130, y }));

  test('columns are read in turn, between a title and a table that span them', async () => {
    const page = [
      { text: 'A title that runs across both of the columns', x: 110, y: 740, size: 20 },
      ...column(60, 700, [
        'The veriﬁcation of a well-known claim',
        'takes a long time, and the well-',
        'known way to do it is by experi-',
      ]),
      ...column(320, 700, [
        'ment, which goes on in this column',
        'for two more lines of ordinary text',
        'and then comes to its end.',
      ]),
      ...row(620, ['Land', 'City', 'People', 'Area']),
      ...row(606, ['Peru', 'Lima', '34', '1285']),
      { text: '1', x: 300, y: 40 },
    ].sort((a, b) => b.y - a.y);
    expect(await (await reading()).read('a.pdf', pdf([page, 'One.\n\nTwo.'], { title: 'Paper' }))).toEqual({
      title: 'Paper',
      blocks: [
        { text: 'A title that runs across both of the columns', heading: 1, page: 1 },
        {
          text: 'The verification of a well-known claim takes a long time, and the well-known way to do it is by experiment, which goes on in this column for two more lines of ordinary text and then comes to its end.',
          page: 1,
        },
        { text: 'Land | City | People | Area', page: 1 },
        { text: 'Peru | Lima | 34 | 1285', header: 'Land | City | People | Area', page: 1 },
        { text: 'One.', page: 2 },
        { text: 'Two.', page: 2 },
      ],
    });
  });

  test('an encrypted file opens with its password only, and a broken one is corrupt', async () => {
    const { refusal, texts } = await reading();
    const locked = pdf(['The secret'], { password: 'sesame' });
    expect(await refusal('a.pdf', locked)).toMatch(/^encrypted: It is encrypted\. .*heddle index --password/);
    expect(await refusal('a.pdf', locked, { password: 'no' })).toMatch(/^encrypted: .*does not open it/);
    expect(await texts('a.pdf', locked, { password: 'sesame' })).toEqual(['The secret']);
    expect(await refusal('a.pdf', '%PDF-1.4 and no more')).toMatch(/^corrupt: It could not be read/);
  });

  test('without Tesseract, a scan is refused with the way to read it, and scanned pages are named', async () => {
    const page = scan('THE HILL');
    const files = { 'all.pdf': pdf([page]), 'some.pdf': pdf(['Typed', page, page, '']) };
    const script = [call('read_file', { path: 'all.pdf' }), call('read_file', { path: 'some.pdf' })];
    const w = await stepping(script, { files, env: { PATH: '/nowhere', HEDDLE_SANDBOX: 'none' } });
    await w.run();
    expect(w.results()[0]).toMatch(/all\.pdf: It is a scan.*apt install tesseract-ocr/);
    expect(w.results()[1]).toContain('Typed\n[Not shown: pages 2 and 3 are scanned');
  });

  test('with Tesseract, a scanned page is read', async (context) => {
    requires(context, hasProgram('tesseract'), 'apt-get install tesseract-ocr');
    const files = { 'a.pdf': pdf(['Typed', scan('THE LITTLE HILL')]) };
    const w = await stepping([call('read_file', { path: 'a.pdf' })], { files });
    await w.run();
    expect(w.results()[0]).toMatch(/\[Page 2\]\nTHE LITTLE HILL/);
  });
});

describe('zipped formats', () => {
  test('a Word file has headings, tables and footnotes, with its changes accepted', async () => {
    const changed = `<w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>ten</w:delText></w:r></w:del>
      <w:moveFrom><w:r><w:t>soon</w:t></w:r></w:moveFrom><w:ins><w:r><w:t>six</w:t></w:r></w:ins>
      <w:r><w:footnoteReference w:id="1"/></w:r></w:p>`;
    const table = [
      ['Item', 'Cost'],
      ['Tea & cake', '3'],
    ];
    const file = docx(['## Terms', { xml: changed }, table], { footnotes: ['In euros.'] });
    expect(await (await reading()).blocks('a.docx', file)).toEqual([
      { text: 'Terms', heading: 2 },
      { text: 'Pay six[^1]' },
      { text: '[^1]: In euros.' },
      { text: 'Item | Cost' },
      { text: 'Tea & cake | 3', header: 'Item | Cost' },
    ]);
  });

  test('slides and chapters come in the order that they are shown', async () => {
    const { blocks, read, refusal } = await reading();
    const slides = [{ title: 'Plan', body: 'a\nb', notes: 'Smile' }, { table: [['x', 'y']] }];
    expect(await blocks('a.pptx', pptx(slides))).toEqual([
      { text: 'Plan', heading: 1, slide: 1 },
      { text: 'a\nb', slide: 1 },
      { text: 'Notes: Smile', slide: 1 },
      { text: 'x | y', slide: 2 },
    ]);
    expect(await read('a.epub', epub(['<h1>First</h1>', '<p>Second</p>']))).toEqual({
      title: 'A book',
      blocks: [{ text: 'First', heading: 1 }, { text: 'Second' }],
    });
    expect(await refusal('a.epub', epub(['x'], { locked: true }))).toMatch(/^encrypted: It is locked with DRM/);
  });

  test('a workbook is read as it is displayed', async () => {
    const { blocks, texts } = await reading();
    const rich = { type: 'inlineStr', xml: '<is><r><t>Te</t></r><r><t>a</t></r><rPh><t>ti</t></rPh></is>' };
    const Sales = [
      ['Report'],
      [],
      ['Item', 'Day', 'Share', 'Sum'],
      [rich, { value: 45366, format: 14 }, { value: 0.256, format: '0.0%' }, { value: 1234.5, format: '"$"#,##0.00' }],
      ['Jam', null, 0.1 + 0.2, { xml: '<f>6*7</f><v>42</v>' }],
    ];
    const header = 'Item | Day | Share | Sum';
    expect(await blocks('a.xlsx', xlsx({ Sales, Other: [[123456789012345]] }))).toEqual([
      { text: 'Report', sheet: 'Sales', row: 1 },
      { text: header, sheet: 'Sales', row: 3 },
      { text: 'Tea | 2024-03-15 | 25.6% | $1,234.50', header, sheet: 'Sales', row: 4 },
      { text: 'Jam |  | 0.3 | 42', header, sheet: 'Sales', row: 5 },
      { text: '123456789012345', sheet: 'Other', row: 1 },
    ]);
    const mac = xlsx({ A: [[{ value: 43904, format: 'd mmm yyyy' }]] }, { date1904: true });
    expect(await texts('a.xlsx', mac)).toEqual(['15 Mar 2024']);
  });

  test('bombs, entities, locks and damage are each refused or harmless', async () => {
    const { refusal, texts } = await reading({ limits: { max_unpacked_mb: 1 } });
    const bomb = docx(['a'.repeat(2e6)]);
    expect(await refusal('a.docx', bomb)).toMatch(/^too_large: It unpacks.*max_unpacked_mb/);
    bomb.writeUInt32LE(100, bomb.lastIndexOf('word/document.xml') - 46 + 24);
    expect(await refusal('a.docx', bomb)).toMatch(/^too_large/);

    const entities = '<!DOCTYPE d [<!ENTITY a "boom"><!ENTITY b SYSTEM "styles.xml">]>';
    const xml = `${entities}<w:p><w:t>&a;&b;</w:t></w:p>`;
    expect(await texts('a.docx', docx([{ xml }]))).toEqual(['&a;&b;']);

    const container = Buffer.from('d0cf11e0a1b11ae1', 'hex');
    const locked = Buffer.concat([container, Buffer.from('EncryptedPackage', 'utf16le')]);
    expect(await refusal('a.xlsx', locked)).toMatch(/^encrypted: It/);
    expect(await refusal('a.xlsx', container)).toMatch(/^unsupported: It/);
    for (const broken of [docx(['x']).subarray(0, 200), zip({ 'a.txt': 'x' }), '']) {
      expect(await refusal('a.docx', broken)).toMatch(/^corrupt: It could not be read/);
    }
  });
});

describe('workers', () => {
  const isAlive = (pid) => /^\s*[^\sZ]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout);
  async function pidIn(path) {
    await expect.poll(() => existsSync(path) && readFileSync(path, 'utf8'), { timeout: 20_000 }).toBeTruthy();
    return readFileSync(path, 'utf8');
  }

  test('a reader that hangs, eats memory or crashes costs only the file that made it', async () => {
    const { refusal } = await reading({ limits: { max_seconds: 4, max_memory_mb: 200 } });
    const orders = ['ok', 'eat', 'ok', 'crash', 'throw', 'mumble', 'poison', 'ok', 'hang', 'ok'];
    expect(await Promise.all(orders.map((order) => refusal('a.mood', order)))).toEqual([
      'read',
      expect.stringMatching(/^out_of_memory: It needed more than 200 MB.*max_memory_mb/),
      'read',
      expect.stringMatching(/^corrupt: It crashed its reader \(exit code 3\)/),
      expect.stringMatching(/^corrupt: It could not be read \(the header is missing\)/),
      expect.stringMatching(/^corrupt: .*must give \{ blocks/),
      'read',
      'read',
      expect.stringMatching(/^too_slow: It took more than 4 s.*max_seconds/),
      'read',
    ]);
  });

  test('an abort ends the read and its process, and spares the reads beside it', async () => {
    const { read, texts, folder } = await reading();
    const controller = new AbortController();
    const hung = read('a.mood', `hang ${join(folder, 'pid')}`, { signal: controller.signal });
    const other = texts('b.txt', 'fine');
    const pid = await pidIn(join(folder, 'pid'));
    controller.abort(new Error('enough'));
    await expect(hung).rejects.toThrow('enough');
    expect(await other).toEqual(['fine']);
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  /** A program that reads one file through the library, and never closes it. */
  async function embedder(order) {
    const w = await reading();
    put(join(w.workspace, 'a.mood'), `${order(w)} \0`);
    const source = `import { open, definePack } from 'heddle';
      import { provide, Reader } from 'heddle/pack';
      const reader = { extensions: ['.mood'], module: '${w.module}', packed: true };
      const pack = definePack({ name: 'p', provides: [provide(Reader, () => reader)] });
      const heddle = await open({ workspace: '${w.workspace}', home: '${w.home}', packs: [pack] });
      console.log((await heddle.invoke('read_file', { path: 'a.mood' })).value.text);`;
    const env = { ...w.env, OPENAI_API_KEY: 'sk-test' };
    return { ...w, ...start(process.execPath, ['--input-type=module', '-e', source], { cwd: root, env }) };
  }

  test('a worker has no keys, prints nothing, and lets its parent end', async () => {
    const started = Date.now();
    const { code, stdout, stderr } = await (await embedder(() => 'env')).done;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toContain('HEDDLE_OCR_LANGUAGES');
    expect(stdout).not.toMatch(/KEY|HOME|noise/);
    expect(Date.now() - started).toBeLessThan(9000);
  });

  test('a spinning worker dies with a parent that is killed', async () => {
    const { child, folder } = await embedder((w) => `hang ${join(w.folder, 'pid')}`);
    const pid = await pidIn(join(folder, 'pid'));
    expect(isAlive(pid)).toBe(true);
    child.kill('SIGKILL');
    await expect.poll(() => isAlive(pid), { timeout: 5000 }).toBe(false);
  });

  test('a workspace may lower a limit, and needs trust to raise one', async () => {
    const w = await world({ files: { 'heddle.toml': '[readers]\nmax_seconds = 5' } });
    expect((await w.cli(['config'])).code).toBe(0);
    put(join(w.workspace, 'heddle.toml'), '[readers]\nmax_seconds = 500');
    expect((await w.cli(['config'])).stderr).toContain('readers.max_seconds applies only in a trusted workspace');
  });
});

describe('read_file', () => {
  test('a model sees the places in a document and how to cite it, and cannot overwrite it as text', async () => {
    const files = {
      'docs/a.pdf': pdf(['One', 'Two']),
      'b.xlsx': xlsx({ Sales: [['x', 1]] }),
      'c.pptx': pptx([{ title: 'Hi' }]),
    };
    const reads = Object.keys(files).map((path) => call('read_file', { path }));
    const w = await stepping([...reads, call('write_file', { path: 'docs/a.pdf', content: 'One' })], { files });
    await w.run();
    expect(w.results()).toEqual([
      expect.stringContaining(
        '[Page 1]\nOne\n\n[Page 2]\nTwo\nTo cite it, write [docs/a.pdf: "exact words"] after the claim.',
      ),
      expect.stringContaining('[Sheet Sales]\nx | 1\n'),
      expect.stringContaining('[Slide 1]\n# Hi\n'),
      expect.stringContaining('binary file'),
    ]);
    expect(w.read('docs/a.pdf', null)).toEqual(files['docs/a.pdf']);
  });

  test('a document is parsed once for all its pages, and again when it changes', async () => {
    const { heddle, workspace, folder } = await reading();
    const page = async (offset) => (await heddle.invoke('read_file', { path: 'a.mood', offset, limit: 1 })).value.text;
    put(join(workspace, 'a.mood'), `count ${join(folder, 'count')} \0`);
    expect([await page(1), await page(3)]).toEqual(['count', 'end']);
    expect(readFileSync(join(folder, 'count'), 'utf8')).toBe('x');
    put(join(workspace, 'a.mood'), 'changed \0');
    expect(await page(1)).toBe('changed');
  });

  test('a file over the limit is refused before it is loaded', async () => {
    const { heddle, workspace } = await reading({ files: { 'a.pdf': '' } });
    truncateSync(join(workspace, 'a.pdf'), 5e9);
    expect(await heddle.invoke('read_file', { path: 'a.pdf' })).toMatchObject({
      code: 'too_large',
      reason: expect.stringMatching(/^a\.pdf: It is 5\.0 GB, over the limit of 100 MB.*max_file_mb/),
    });
  });

  test('Shift_JIS is shown as Japanese, and an edit keeps its bytes', async () => {
    const saved = (age) =>
      iconv.encode(`名前,年齢,メモ\r\n山田花子,${age},来週の会議には出られないとのことです\r\n`, 'cp932');
    const w = await world({ files: { 'a.csv': saved(30) } });
    const heddle = await w.open();
    expect((await heddle.invoke('read_file', { path: 'a.csv' })).value).toMatchObject({
      text: '名前,年齢,メモ\n山田花子,30,来週の会議には出られないとのことです',
      note: expect.stringContaining('shift_jis'),
    });
    await heddle.invoke('edit_file', { path: 'a.csv', old: '30', new: '31' });
    expect(w.read('a.csv', null)).toEqual(saved(31));
  });
});
