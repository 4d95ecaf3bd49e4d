import sharp from 'sharp';
import { expect, test } from 'vitest';
import { borrowReaders } from '../../support/readers.js';
import { world } from '../../support/world.js';

/** A page is its drawing commands, or `{ draw, keys, annotations }`. The fonts are F, B (bold), S (Symbol) and P (Symbol, in private letters). */
function pdf(...pages) {
  const objects = ['', ''];
  const add = (body) => `${objects.push(body)} 0 R`;
  const stream = (data) => add(`<</Length ${data.length}>>\nstream\n${data}\nendstream`);
  const font = (name, keys = '') => `<</Type/Font/Subtype/Type1/BaseFont/${name}${keys}>>`;
  const privately = stream('begincmap 1 beginbfrange <20> <FF> <F020> endbfrange endcmap');
  const fonts = `/F${font('Helvetica')}/B${font('Helvetica-Bold')}/S${font('Symbol')}/P${font('Symbol', `/ToUnicode ${privately}`)}`;
  const fields = [];
  const kids = pages.map(({ draw, keys = '', annotations = [] }, index) => {
    const added = annotations.map((body) => add(`<</Type/Annot${body}>>`));
    fields.push(...added.filter((_, at) => annotations[at].includes('/Widget')));
    const contents = stream([draw ?? pages[index]].flat(2).join('\n'));
    return add(
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]${keys}/Resources<</Font<<${fonts}>>>>/Annots[${added.join(' ')}]/Contents ${contents}>>`,
    );
  });
  objects[0] = `<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[${fields.join(' ')}]/DA(/F 10 Tf 0 g)/DR<</Font<<${fonts}>>>>>>>>`;
  objects[1] = `<</Type/Pages/Count ${kids.length}/Kids[${kids.join(' ')}]>>`;
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`, 'latin1');
}

const at = (x, y, commands) => `q BT /F 10 Tf ${x} ${y} Td ${commands} ET Q`;
const text = (x, y, words, style = '') => at(x, y, `${style} (${words}) Tj`);
/** A figure that ends at `x`. In Helvetica a point or a comma is half as wide as a digit. */
const amount = (x, y, figure) =>
  text(x - [...figure].reduce((sum, char) => sum + (/\d/.test(char) ? 5.56 : 2.78), 0), y, figure);
const line = (x, y, toX, toY) => `0.5 w ${x} ${y} m ${toX} ${toY} l S`;
const area = (colour, ...box) => `q ${colour} rg ${box.join(' ')} re f Q`;
const picture = (x, y, width, height) =>
  `q ${width} 0 0 ${height} ${x} ${y} cm BI /W 2 /H 1 /CS /G /BPC 8 /F /AHx ID 80C0> EI Q`;
const widget = (box, keys) => `/Subtype/Widget/F 4/Rect[${box.join(' ')}]${keys}`;

async function reading() {
  const { readers } = await borrowReaders(await world());
  const { signal } = new AbortController();
  const blocks = async (...pages) => (await readers.read({ name: 'a.pdf', bytes: pdf(...pages) }, signal)).blocks;
  return {
    blocks,
    texts: async (...pages) => (await blocks(...pages)).map((block) => block.text),
    look: (bytes, page) => readers.picture({ name: 'a.pdf', bytes }, { page }, signal),
  };
}

test('raised, lowered, symbolic, stacked and struck text reads as it looks', async () => {
  const shifted = (rise, words) => `/F 6.5 Tf ${rise} Ts (${words}) Tj /F 10 Tf 0 Ts`;
  const draw = [
    at(
      60,
      700,
      `(10) Tj ${shifted(4, '6')} ( of H) Tj ${shifted(-2, '2')} (O in 12) Tj ${shifted(4.5, '3')} ( cases) Tj`,
    ),
    at(60, 660, '(5 ) Tj /P 10 Tf (m) Tj /F 10 Tf (g ) Tj /S 10 Tf (\\263 \\261 -) Tj /F 10 Tf (2) Tj'),
    [
      text(60, 620, '3'),
      text(67, 624, '1', '/F 7 Tf'),
      line(66.5, 622.5, 71.5, 622.5),
      text(67, 616, '2', '/F 7 Tf'),
      text(75, 620, 'cups'),
    ],
    [text(60, 580, '4035 days'), line(60, 583, 71, 583), line(85, 578.5, 106, 578.5)],
    text(60, 540, 'Old terms'),
  ];
  const annotations = [
    '/Subtype/StrikeOut/Rect[59 537 76 549]/QuadPoints[59 549 76 549 59 537 76 537]/T(Ann)/Contents(Out of date)',
  ];
  expect(await (await reading()).texts({ draw, annotations })).toEqual([
    '10⁶ of H₂O in 12³ cases',
    '5 µg ≥ ± −2',
    '3 1/2 cups',
    '~~40~~35 days',
    '~~Old~~ terms',
    '[Comment by Ann on "~~Old~~": Out of date]',
  ]);
});

test("text that cannot be seen is left out, but for a scan's own", async () => {
  const page = [
    text(60, 700, 'Plain to see'),
    [area('0 0 0.4', 50, 655, 200, 16), text(60, 660, 'White on blue', '1 g')],
    text(60, 620, 'White on white', '1 g'),
    text(60, 580, 'No ink', '3 Tr'),
    text(700, 540, 'Off the page'),
    [text(60, 500, 'Blacked out'), area('0 0 0', 50, 495, 200, 16)],
    `q 0 0 10 10 re W n ${text(60, 460, 'Clipped')} Q`,
  ];
  const scan = [picture(0, 0, 612, 792), text(60, 700, 'Read by the scanner', '3 Tr')];
  expect(await (await reading()).texts(page, scan)).toEqual(['Plain to see', 'White on blue', 'Read by the scanner']);
});

test("a statement's credits stay credits, on a page with no column names and no debits too", async () => {
  const entry = (y, date, what, ...sums) => [
    text(60, y, date),
    text(120, y, what),
    ...sums.map((sum, index) => (sum ? amount(370 + index * 90, y, sum) : '')),
  ];
  const names = Object.entries({ Date: 60, Details: 120, Debit: 300, Credit: 390, Balance: 480 });
  const first = [
    names.map(([name, x]) => text(x, 700, name)),
    entry(682, '1 Mar', 'Rent for the flat in', '900.00', '', '100.00'),
    text(120, 671, 'Mill Lane'),
    entry(653, '2 Mar', 'Salary', '', '2,000.00', '2,100.00'),
    entry(635, '3 Mar', 'Tea', '4.50', '', '2,095.50'),
  ];
  const second = [
    entry(700, '4 Mar', 'Refund', '', '4.50', '2,100.00'),
    entry(682, '5 Mar', 'Interest', '', '1.00', '2,101.00'),
  ];
  const rules = [55, 115, 295, 385, 475, 560].map((x) => line(x, 712, x, 625));
  const header = 'Date | Details | Debit | Credit | Balance';
  const { blocks } = await reading();
  for (const page of [first, [...first, ...rules, ...[712, 695, 625].map((y) => line(55, y, 560, y))]]) {
    expect(await blocks(page, second)).toEqual([
      { text: header, page: 1 },
      { text: '1 Mar | Rent for the flat in Mill Lane | 900.00 |  | 100.00', header, page: 1 },
      { text: '2 Mar | Salary |  | 2,000.00 | 2,100.00', header, page: 1 },
      { text: '3 Mar | Tea | 4.50 |  | 2,095.50', header, page: 1 },
      { text: '4 Mar | Refund |  | 4.50 | 2,100.00', header, page: 2 },
      { text: '5 Mar | Interest |  | 1.00 | 2,101.00', header, page: 2 },
    ]);
  }
});

test('merged cells name each column under them, and a value between two columns is given to neither', async () => {
  const cells = (y, row) => Object.entries(row).map(([x, words]) => text(x, y, words));
  const ruled = [
    [720, 680, 660, 620].map((y) => line(50, y, 350, y)),
    [line(150, 700, 350, 700), line(150, 640, 350, 640), line(250, 700, 250, 640)],
    [50, 150, 350].map((x) => line(x, 720, x, 620)),
    cells(706, { 55: 'Region', 238: 'Sales' }),
    cells(686, { 155: 'Home', 255: 'Abroad' }),
    cells(666, { 55: 'North', 255: '7' }),
    cells(646, { 55: 'South', 155: '1', 255: '2' }),
    cells(626, { 245: '9' }),
  ];
  const loose = [
    cells(700, { 60: 'Item', 200: 'Debit', 300: 'Credit' }),
    cells(685, { 60: 'Tea', 250: '4.50' }),
    cells(670, { 60: 'Jam', 250: '2.10' }),
  ];
  const { texts } = await reading();
  expect(await texts(ruled)).toEqual([
    'Region | Sales / Home | Sales / Abroad',
    'North |  | 7',
    'South | 1 | 2',
    'South | 9 | (merged with left)',
  ]);
  expect((await texts(loose))[1]).toBe(
    'Tea; 4.50 [The columns of this row could not be told apart. Look at the page.]',
  );
});

test("a form's values stay with their printed labels, and its boxes show their state", async () => {
  const box = (x, name, state) =>
    widget([x, 598, x + 10, 608], `/FT/Btn/T(${name})/V/${state}/AS/${state}/AP<</N<</Yes 3 0 R>>>>`);
  const draw = [
    text(60, 700, 'Name:'),
    text(300, 700, 'Town:'),
    text(60, 660, 'Income'),
    text(300, 660, 'Tax paid'),
    text(60, 600, 'Married?'),
    text(134, 600, 'Yes'),
    text(194, 600, 'No'),
  ];
  const annotations = [
    widget([340, 696, 500, 710], '/FT/Tx/T(f2)/V(Oslo)'),
    widget([100, 696, 280, 710], '/FT/Tx/T(f1)/V(Ann Lee)'),
    widget([300, 642, 500, 656], '/FT/Tx/T(f4)/V(1,200)'),
    widget([60, 642, 280, 656], '/FT/Tx/T(f3)'),
    box(120, 'c1', 'Off'),
    box(180, 'c2', 'Yes'),
  ];
  expect(await (await reading()).texts({ draw, annotations })).toEqual([
    'Name: Ann Lee | Town: Oslo',
    'Income | Tax paid: 1,200',
    'Married? | ☐ Yes | ☒ No',
  ]);
});

test("a chart's labels are kept out of the text, its caption is not, and a logo is no figure", async () => {
  const logo = picture(60, 740, 120, 40);
  const chart = [
    logo,
    text(60, 660, 'Sales rose in every quarter of the year, as the chart below shows.'),
    [line(100, 500, 100, 630), line(100, 500, 400, 500), text(85, 497, '0'), text(80, 617, '100')],
    [40, 80, 120].flatMap((height, index) => [
      area('0 0.4 0.8', 120 + index * 90, 500, 50, height),
      text(138 + index * 90, 487, `Q${index + 1}`),
    ]),
    text(100, 470, 'Figure 1: Sales'),
  ];
  const photo = [logo, picture(100, 400, 200, 150), text(100, 385, 'The new mill')];
  expect(await (await reading()).texts(chart, photo)).toEqual([
    'Sales rose in every quarter of the year, as the chart below shows.',
    '[Figure on page 1: 100; 0; Q1; Q2; Q3]',
    'Figure 1: Sales',
    '[Figure on page 2]',
    'The new mill',
  ]);
});

test('a page is drawn turned and cropped, with its filled fields', async () => {
  const { look } = await reading();
  const file = pdf([], {
    keys: '/Rotate 90/CropBox[0 0 200 400]',
    draw: [area('1 0 0', 0, 0, 20, 20)],
    annotations: [widget([50, 200, 150, 220], '/FT/Tx/T(name)/V(Ann Lee)/DA(/F 12 Tf 0 g)')],
  });
  const { data, info } = await sharp(await look(file, 2))
    .raw()
    .toBuffer({ resolveWithObject: true });
  expect([info.width, info.height, ...data.subarray(0, 3)]).toEqual([2000, 1000, 255, 0, 0]);
  expect(
    data.some((value, index) => index % 3 === 0 && value < 50),
    'the black ink of the field',
  ).toBe(true);
  await expect(look(file, 3)).rejects.toThrow('It has 2 pages.');
});

test('a long text that runs up to a figure, or is cut off before it, does not take the figure out of its column', async () => {
  const long = 'Paid against the bill of 29.01.2016';
  const page = [
    [text(60, 700, 'No'), text(100, 700, 'Details'), text(262, 700, 'Debit'), text(332, 700, 'Credit')],
    [text(60, 685, '1'), text(100, 685, 'Tea'), amount(285, 685, '4.50')],
    [text(60, 670, '2'), text(100, 670, long), amount(285, 670, '20.00')],
    [text(60, 655, '3'), `q 90 650 155 15 re W n ${text(100, 655, long)} Q`, amount(285, 655, '300.00')],
    [text(60, 640, '4'), text(100, 640, 'Refund'), amount(360, 640, '9.00')],
  ];
  expect((await (await reading()).texts(page)).slice(2)).toEqual([
    `2 | ${long} | 20.00 |`,
    `3 | ${long} | 300.00 |`,
    '4 | Refund |  | 9.00',
  ]);
});

test("a scanner's spaces make no column and split no number, and names that nearly touch keep their own columns", async () => {
  const row = (y, label, share, mail) =>
    [text(60, y, label), share && amount(278, y, share), mail && amount(345, y, mail)].filter(Boolean);
  const page = [
    [
      text(60, 700, 'Candidate'),
      text(262, 700, '%'),
      text(277, 700, 'Mail and manual'),
      text(400, 700, 'Total'),
      text(450, 700, 'Late'),
    ],
    [row(685, 'Ann Able and Bo Baker', undefined, '14'), amount(422, 685, '363')],
    [row(670, 'Cy Cole and Di Dunmore', '61.63'), amount(422, 670, '59')],
    [row(655, 'Ed Eve and Flo Fairbanks', undefined, '2'), amount(422, 655, '5')],
    [text(60, 640, 'Gil Gay and'), text(125, 640, 'Hal'), at(249, 640, '[(78 ) 150 (.84)] TJ'), amount(422, 640, '1')],
    ...[625, 610, 595, 580, 565].map((y) => [text(60, y, 'Other'), amount(422, y, '0'), amount(470, y, '0')]),
  ];
  expect((await (await reading()).texts(page)).slice(0, 5)).toEqual([
    'Candidate | % | Mail and manual | Total | Late',
    'Ann Able and Bo Baker |  | 14 | 363 |',
    'Cy Cole and Di Dunmore | 61.63 |  | 59 |',
    'Ed Eve and Flo Fairbanks |  | 2 | 5 |',
    'Gil Gay and Hal | 78.84 |  | 1 |',
  ]);
});

test('a number that is set right stays out of the next column, whose text it nearly touches', async () => {
  const page = [
    [text(60, 700, 'Date'), text(140, 700, 'No'), text(190, 700, 'Type'), text(262, 700, 'Debit')],
    [text(60, 685, '13 May'), amount(187, 685, '38'), text(190, 685, 'BP'), amount(285, 685, '4.50')],
    [text(60, 670, '25 June'), amount(187, 670, '5'), text(190, 670, 'BP'), amount(285, 670, '20.00')],
  ];
  expect(await (await reading()).texts(page)).toEqual([
    'Date | No | Type | Debit',
    '13 May | 38 | BP | 4.50',
    '25 June | 5 | BP | 20.00',
  ]);
});
