import { join } from 'node:path';
import * as docx from 'docx';
import { encode } from 'fast-png';
import { strFromU8, unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { world } from '../../support/world.js';

const sources = {
  'review.md':
    '# Harbour Review\n\n## Cargo\n\nCargo rose to 120 tonnes in 2024. It was 100 tonnes in 2023.\n\nThe port employs 85 pilots.\n',
  'ports.csv': 'Port,2023,2024\nOslo,51,60\nBergen,49,62\n',
};
const reading = { calls: Object.keys(sources).map((path) => ({ name: 'read_file', args: { path } })) };

const REPORT = `# Cargo

## Summary

Cargo grew by 20%, and the port employs 85 pilots. We suggest 95 pilots (proposed).

## Findings

Cargo reached 120 tonnes [review.md: "Cargo rose to 120 tonnes"]. It grew by 20% [review.md: "It was 100 tonnes in 2023"] [calc: (120 - 100) / 100 = 20%].

| Port | 2023 | 2024 |
|---|---|---|
| Bergen | 49 | 62 |

\`\`\`chart
bar: Cargo by port [ports.csv: "Oslo,51,60"]
Port | 2023 | 2024
Oslo | 51 | 60
\`\`\`
`;

const partsOf = (w, path) => unzipSync(w.read(path, null));
const xmlOf = (w, path, part = 'document') => strFromU8(partsOf(w, path)[`word/${part}.xml`]);
const textOf = async (w, path) => (await w.cli(['call', 'read_file', path])).stdout;
const write = (path, content) => call(path.endsWith('.md') ? 'write_file' : 'write_docx', { path, content });

async function run(files, ...script) {
  const w = await world({ files, script: [...script, 'Done.', 'Done.'] });
  const { result } = await w.cli(['run', 'Write a report on the cargo', '--json']);
  // What a check finds in a Markdown file comes in a note beside the call's result.
  const told = w.requests.slice(1).flatMap(({ results, said }, i) => {
    const before = w.requests[i];
    const notes = said.slice(before.said.length).filter((text) => /report\.md/.test(text));
    return results.slice(before.results.length).map((text) => [text, ...notes].join('\n'));
  });
  return { ...w, result, results: told };
}

describe.each(['report.docx', 'report.md'])('a cited report in %s', (path) => {
  test('has footnotes with titles and places, a list of sources and a chart, and is verified', async () => {
    const w = await run(sources, reading, write(path, REPORT));
    expect(w.results[2]).toMatch(/Checked report\.\w+ as saved: its 3 citations and \d+ numbers agree/);
    const text = await textOf(w, path);
    expect(text).toContain('Cargo reached 120 tonnes.[^1]');
    expect(text).toContain('[^1]: Harbour Review (review.md), under “Cargo”: “Cargo rose to 120 tonnes”.');
    expect(text).toMatch(/## Sources\s.*- Harbour Review \(review\.md\)\..*- ports\.csv\./s);
    if (path === 'report.md') expect(w.read('report-chart-1.svg')).toContain('>Oslo<');
    else expect(xmlOf(w, path, 'charts/chart1')).toContain('<c:v>51</c:v>');
    expect(w.result.verdict).toBe('verified');
  });

  test('a wrong figure anywhere is told at once and marked, and small edits mend it', async () => {
    const slips = [
      ['employs 85', 'employs 58'],
      ['reached 120', 'reached 210'],
      ['Bergen | 49 | 62', 'Bergen | 62 | 49'],
      ['Oslo | 51 | 60', 'Oslo | 51 | 62'],
    ];
    const wrong = slips.reduce((text, [right, slip]) => text.replace(right, slip), REPORT);
    const [first, ...more] = slips.map(([right, slip]) => ({ old: slip, new: right }));
    const w = await run(
      sources,
      reading,
      write(path, wrong),
      call('read_file', { path }),
      call('edit_file', { path, ...first, more }),
    );
    const [told, marked, mended] = w.results.slice(2);
    expect(told).toMatch(
      /under "Summary": .* has 58,.*under "Findings": .* has 210,.*has 62, which is 49 under "2023".*has 62, which is 60/s,
    );
    expect(marked.match(/\[unconfirmed: \d+\]/g)).toHaveLength(4);
    expect(mended).toContain('agree with the sources');
    expect(await textOf(w, path)).not.toContain('unconfirmed');
    expect(w.result.verdict).toBe('verified');
    if (path === 'report.md') expect(w.read('report-chart-1.svg')).not.toContain('>62<');
    else {
      const book = Object.entries(partsOf(w, path)).find(([name]) => name.endsWith('.xlsx'))[1];
      expect(strFromU8(unzipSync(book)['xl/worksheets/sheet1.xml'])).toContain('<v>60</v>');
    }
  });

  test('a quote that fails can be cited anew, and a figure that stays wrong rejects the run with no further request', async () => {
    const wrong = REPORT.replace('Cargo rose to', 'Cargo soared to').replace('employs 85', 'employs 58');
    const edit = { path, old: 'tonnes [unsupported].', new: 'tonnes [review.md: "rose to 120 tonnes"].' };
    const w = await run(sources, reading, write(path, wrong), call('edit_file', edit));
    expect(w.results[2]).toContain('does not contain the words "Cargo soared to 120 tonnes"');
    expect(await textOf(w, path)).toMatch(/\[unconfirmed: 58\].*120 tonnes\.\[\^\d\].*“rose to 120 tonnes”/s);
    // LibreOffice takes footnotes in the order in which they are stored.
    if (path === 'report.docx') expect(xmlOf(w, path, 'footnotes')).toMatch(/rose to 120.*It was 100/);
    expect(w.requests).toHaveLength(4);
    expect(w.result.verdict).toBe('rejected');
    expect(w.result.answer).toMatch(
      /Check these before you send it.*\n- report\.\w+, under "Summary": .* has 58,[^\n]*$/,
    );
  });
});

test('a report that a command changes is checked again', async () => {
  const command = "sed -i.old 's/reached 120/reached 130/' report.md";
  const w = await run(sources, reading, write('report.md', REPORT), call('shell', { command }));
  expect(w.results[3]).toContain('has 130,');
  expect(w.read('report.md')).toContain('**[unconfirmed: 130]**');
  expect(w.result.verdict).toBe('rejected');
});

test("a script's result can be cited, but not words that the command only repeats", async () => {
  const command = `awk -F, 'NR > 1 { all += $3 } END { print "All ports in 2024:", all }' ports.csv; echo "Ships in 2024: 777"`;
  const report = (claim) => write('report.md', `${REPORT}\n${claim}\n`);
  const tally = [reading, call('shell', { command })];

  const right = await run(sources, ...tally, report('The ports took 122 [shell: "All ports in 2024: 122"].'));
  expect(right.read('report.md')).toContain('Computed by a script (shell): “All ports in 2024: 122”.');
  expect(right.read('report.md')).not.toContain('- Computed');
  expect(right.result.verdict).toBe('verified');
  expect(right.result.citations.at(-1)).toMatchObject({ supported: true, computed: true });

  const claims = 'The ports took 212 [shell: "All ports in 2024: 122"]. 777 ships came [shell: "Ships in 2024: 777"].';
  const wrong = await run(sources, ...tally, report(claims));
  expect(wrong.read('report.md')).toContain('777 ships came [unsupported]. **[unconfirmed: 212]**');
  expect(wrong.result.verdict).toBe('rejected');
});

test("a chart's short name for a month finds its row, and a quote from an unread part is said to be that", async () => {
  const rows = ['July', 'August'].flatMap((month, m) =>
    Array.from({ length: 14 }, (_, i) => `${month} ${2000 + i},${500 + m * 50 + i}`),
  );
  const files = { 'months.csv': `Month,Tonnes\n${rows.join('\n')}\nThe last line,999\n` };
  const chart = (value) =>
    `\`\`\`chart\nbar: Cargo [months.csv: "July 2000,500"]\nMonth | Tonnes\nAug 2013 (partial) | ${value}\n\`\`\`\n`;
  const w = await run(
    files,
    call('read_file', { path: 'months.csv', limit: 29 }),
    write('report.docx', chart(563)),
    write('report.docx', `${chart(513)}\nIt ends at 999 [months.csv: "The last line,999"].`),
  );
  expect(w.results[1]).toContain('agree with the sources');
  expect(w.results[2]).toContain('has 513, which is 563 under "Tonnes"');
  expect(w.results[2]).toContain('"The last line,999", in the parts that read_file has shown');
});

test('a row is cited with the names of its own table, and a share times 100 is a percentage', async () => {
  const tables = [
    'Ship | Flag | Crew | Year',
    'Anna | Malta | 12 | 1999',
    '',
    'Port | Calls | Tonnes',
    'Oslo | 40 | 250',
    '',
    '[Page 2]',
    'Bergen | 30 | 750',
  ];
  const report =
    'Bergen took 750 [log.txt: "Bergen | 30 | 750"].\n\nOslo took 250, or 25% [log.txt: "Oslo | 40 | 250"] [calc: 250 / (250 + 750) * 100 = 25].';
  const prose = 'Of 85 pilots, 17 are new.';
  const share = '17 pilots are new, or 20% [staff.txt: "17 are new"] [calc: 17 / 85 * 100 = 20].';
  const files = { 'log.txt': tables.join('\n'), 'staff.txt': prose };
  const reads = { calls: Object.keys(files).map((path) => ({ name: 'read_file', args: { path } })) };
  const w = await run(files, reads, write('report.docx', `${report}\n\n${share}`));
  expect(w.results[2]).toContain('agree with the sources');
  const names = ['Port', 'Calls', 'Tonnes'];
  expect(w.result.citations.map(({ columns }) => columns)).toEqual([names, names, undefined]);
});

test('a README, a source file and a page with no citation are written as they are', async () => {
  const files = { 'README.md': REPORT, 'notes.js': `/* ${REPORT} */`, 'plan.md': 'We need 7 boats: "soon" [1].\n' };
  const calls = Object.entries(files).map(([path, content]) => ({ name: 'write_file', args: { path, content } }));
  const w = await run(sources, reading, { calls }, write('plain.docx', 'We need 7 boats.'));
  for (const [path, content] of Object.entries(files)) expect(w.read(path)).toBe(content);
  expect(w.results.join()).not.toContain('Checked');
});

test('write_docx makes pictures, footnotes and raised text, and says what it could not make', async () => {
  const files = {
    'chart.png': Buffer.from(encode({ width: 1200, height: 600, data: new Uint8Array(1200 * 600 * 4) })),
    'plan.svg': '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"><circle r="40"/></svg>',
    'linked.svg': '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="chart.png"/></svg>',
  };
  const content = `Some 10<sup>6</sup> fish,[^1] at $5 or $6.[^2] <u>So</u> $x^2$.

![The catch](chart.png)

![](plan.svg) ![](linked.svg) ![](none.png) ![](https://example.invalid/a.png)

| Fish | Tonnes |
|---|---|
| Cod | 1,200 |

\`\`\`chart
bar: Fish
Fish | Tonnes
Cod | many
\`\`\`

[^1]: Counted *twice*.
[^3]: Unused.
`;
  const w = await run(files, write('a.docx', content));
  expect(w.results[0].split('\n')).toEqual(
    [
      '1 footnote, 1 table, 2 pictures',
      'Not as you wrote it',
      '[^2] has no line',
      'HTML is not drawn',
      'Maths is not typeset, and stays as it was written: $x^2$',
      'refers to other files',
      'none.png does not exist',
      'never fetched',
      '"many" is not a number',
      '[^3] is left out',
    ].map((words) => expect.stringContaining(words)),
  );
  for (const mark of [
    'cx="5715000" cy="2857500"',
    'descr="The catch"',
    '"Caption"',
    '"superscript"',
    '<w:jc w:val="right"/>',
  ])
    expect(xmlOf(w, 'a.docx')).toContain(mark);
  expect(await textOf(w, 'a.docx')).toContain('[^1]: Counted twice.');
});

describe('a change to a Word file', () => {
  const { Paragraph, TextRun } = docx;
  const cell = (text) => new docx.TableCell({ children: [new Paragraph(text)] });
  const contract = () =>
    docx.Packer.toBuffer(
      new docx.Document({
        footnotes: { 1: { children: [new Paragraph('Working days.')] } },
        comments: { children: [{ id: 0, author: 'Ann', children: [new Paragraph('Too long?')] }] },
        sections: [
          {
            children: [
              new Paragraph({
                children: [
                  new TextRun('The buyer’s due in '),
                  new docx.CommentRangeStart(0),
                  new TextRun({ text: '3', bold: true }),
                  new TextRun({ text: '0 days', bold: true }),
                  new docx.CommentRangeEnd(0),
                  new TextRun({ children: [new docx.CommentReference(0)] }),
                  new docx.FootnoteReferenceRun(1),
                  new TextRun(' of delivery.'),
                ],
              }),
              new Paragraph('Old clause.'),
              new Paragraph({
                children: [new TextRun('See delivery on page '), new docx.SimpleField('PAGEREF a', '4')],
              }),
              new docx.Table({ rows: [new docx.TableRow({ children: [cell('Fee'), cell('130')] })] }),
            ],
          },
        ],
      }),
    );

  test('keeps formatting, notes, comments and every other part, and undo takes it back', async () => {
    const before = await contract();
    const more = [
      { old: 'Fee | 130', new: 'Fee | 150' },
      { old: 'Old clause.', new: '' },
      { old: 'of receipt.', new: 'of receipt.\n\nNew & better.' },
    ];
    const edit = { old: "buyer's due in 30 days[^1] of delivery", new: "buyer's due in 45 days[^1] of receipt" };
    const w = await run({ 'a.docx': before }, call('edit_file', { path: 'a.docx', ...edit, more }));
    expect(w.results).toEqual(['Edited a.docx (4 replacements).']);
    expect(await textOf(w, 'a.docx')).toMatch(
      /buyer’s due in 45 days\[\^1\] of receipt\.\n.*\nNew & better\.\n\nSee .*Fee \| 150/s,
    );
    expect(xmlOf(w, 'a.docx')).toMatch(
      /commentRangeStart w:id="0"\/><w:r><w:rPr><w:b\/><w:bCs\/><\/w:rPr><w:t [^>]*>45</,
    );
    const others = ({ 'word/document.xml': _, ...parts }) => parts;
    expect(others(partsOf(w, 'a.docx'))).toEqual(others(unzipSync(before)));
    await w.cli(['runs', 'undo', 'last']);
    expect(w.read('a.docx', null).equals(before)).toBe(true);
  });

  test('strikes just what the new text strikes, and tells 103 from 10³', async () => {
    const lines = [
      'Price ~~40~~ 35.',
      'Fee ~~90~~',
      'Tax ~~9~~',
      'Rent 70 net',
      'Dose 10<sup>3</sup>, room 103.',
      'At 10<sup>5</sup>, 105.',
    ];
    const [first, ...more] = [
      { old: 'Price ~~40~~ 35', new: 'Price 40' },
      { old: 'Fee ~~90~~', new: 'Fee ~~90~~ 80' },
      { old: '90~~ 80', new: '90~~ 85' },
      { old: 'Tax ~~9~~', new: 'Tax 8' },
      { old: 'Rent 70 net', new: 'Rent ~~70~~ 60 net' },
      { old: '103', new: '104', all: true },
      { old: '10⁵', new: '10⁶', all: true },
    ];
    const w = await run({}, write('a.docx', lines.join('\n\n')), call('edit_docx', { path: 'a.docx', ...first, more }));
    expect(
      (await textOf(w, 'a.docx'))
        .split('\n\n')
        .slice(0, 6)
        .map((line) => line.trim()),
    ).toEqual(['Price 40.', 'Fee ~~90~~ 85', 'Tax 8', 'Rent ~~70~~ 60 net', 'Dose 10³, room 104.', 'At 10⁶, 105.']);
  });

  test('that is unclear or cannot be made is refused, and changes nothing', async () => {
    const before = await contract();
    const refusals = [
      [{ old: 'delivery', new: 'receipt' }, 'occurs 2 times'],
      [{ old: 'on page 4', new: 'on page 5' }, 'crosses a field'],
      [{ old: 'Fee | 130', new: 'Fee 130' }, "the edge of a table's cell"],
      [{ old: 'delivery.\n\nOld', new: 'delivery, old' }, 'joins two paragraphs'],
      [{ old: 'Fee', new: 'Price', more: [{ old: '13', new: '15' }] }, 'Edit 2 of 2 failed'],
      [{ path: 'b.docx', old: 'a', new: 'b' }, 'not a Word file'],
      [{ path: join('..', 'a.docx'), old: 'a', new: 'b' }, 'outside the workspace'],
    ];
    const calls = refusals.map(([args]) => ({ name: 'edit_docx', args: { path: 'a.docx', ...args } }));
    const w = await run({ 'a.docx': before, 'b.docx': 'text' }, { calls });
    expect(w.results).toEqual(refusals.map(([, reason]) => expect.stringContaining(reason)));
    expect(w.read('a.docx', null).equals(before)).toBe(true);
  });
});
