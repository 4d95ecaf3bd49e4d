// What a reader sees in Word, slides, sheets, HTML and EPUB is what the model gets.

import { encode } from 'fast-png';
import { describe, expect, test } from 'vitest';
import { xlsx, zip } from '../../support/documents.js';
import { borrowReaders } from '../../support/readers.js';
import { world } from '../../support/world.js';

async function reading() {
  const { readers } = await borrowReaders(await world());
  const { signal } = new AbortController();
  const blocks = async (name, content, served) =>
    (await readers.read({ name, bytes: Buffer.from(content), served }, signal)).blocks;
  return {
    blocks,
    texts: async (...args) => (await blocks(...args)).map(({ text }) => text),
    picture: async (name, content, picture) =>
      Buffer.from(await readers.picture({ name, bytes: Buffer.from(content) }, { picture }, signal)),
  };
}

const PNG = Buffer.from(encode({ width: 1, height: 1, data: new Uint8Array(4) }));
const WMF = Buffer.from('d7cdc69a0000', 'hex');

/** A part is its content, or `[content, parts that it links to]`. A link's name is its id, and without digits its type. */
function office(main) {
  const files = {};
  const link = (from, parts) => {
    const links = Object.entries(parts).map(([id, part]) => {
      const [content, inner = {}] = Array.isArray(part) ? part : [part];
      files[`${from}-${id}`] = content;
      link(`${from}-${id}`, inner);
      return `<Relationship Id="${id}" Type="x/${id.replace(/\d/g, '')}" Target="${from}-${id}"/>`;
    });
    files[`_rels/${from}.rels`] = `<Relationships>${links.join('')}</Relationships>`;
  };
  link('', { officeDocument: main });
  return zip(files);
}

const tag =
  (name) =>
  (...inside) =>
    `<${name}>${inside.join('')}</${name}>`;
const [p, tr, tbl] = ['p', 'tr', 'tbl'].map(tag);
const val = (name, value) => `<${name} val="${value}"/>`;
const r = (text, look = '') => `<r><rPr>${look}</rPr><t>${text}</t></r>`;
const half = (above, below) => `<f><num>${r(above)}</num><den>${r(below)}</den></f>`;
const points = (values) => values.map((value, at) => (value ? `<pt idx="${at}"><v>${value}</v></pt>` : '')).join('');
const CHART = `<chartSpace><title>${p(r('Margin'))}</title><ser><tx><v>North</v></tx><cat>${points(['Jan', 'Feb', 'Mar'])}</cat>
  <val><formatCode>0%</formatCode>${points([0.1, null, 0.3])}</val></ser></chartSpace>`;
const CHART_TEXT = ['[Chart: Margin]', '| North', 'Jan | 10%', 'Feb', 'Mar | 30%'];

describe('Word', () => {
  const word = (body, parts) => office([`<document><body>${body.join('')}</body></document>`, parts]);
  const style = (id, inside) => `<style styleId="${id}">${inside}</style>`;

  test('raised, struck and hidden text, symbols, equations and fields read as they look', async () => {
    const styles = style('Up', `<rPr>${val('vertAlign', 'superscript')}</rPr>`) + style('Power', val('basedOn', 'Up'));
    const step = (type, inside = '') => `<r><fldChar fldCharType="${type}">${inside}</fldChar></r>`;
    const body = [
      p(
        r('10'),
        r('6', val('vertAlign', 'superscript')),
        r(' 10'),
        r('-1', val('rStyle', 'Power')),
        r('.5', val('position', 6)),
      ),
      p(
        r('5 '),
        '<r><sym font="Symbol" char="F06D"/></r>',
        r('g '),
        r('W', '<rFonts ascii="Symbol"/>'),
        r(' ü', '<rFonts ascii="Wingdings"/>'),
      ),
      p(
        r('1'),
        `<oMath>${half(3, 4)}</oMath>`,
        r(' or '),
        `<oMath>${r(1)}${half(3, 4)}${r('+')}${half('a+b', '2c')}${r('x')}</oMath>`,
      ),
      p(r('4', '<strike/>'), r('0', '<strike/>'), r('35', val('strike', 0)), r('99', '<vanish/>')),
      p(
        step('begin', '<ffData><checkBox><checked/></checkBox></ffData>'),
        step('end'),
        step('begin'),
        r('IF 7'),
        step('separate'),
        r(' Paid'),
        step('end'),
      ),
      p(`<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>${r('100')}</sdtContent></sdt>`),
      p(
        '<commentRangeStart id="0"/>',
        r('Net 30'),
        '<commentRangeEnd id="0"/><r><commentReference id="0"/><footnoteReference id="7"/></r>',
      ),
      p('<pPr><framePr dropCap="drop"/></pPr>', r('F', val('position', -9))),
      p('<pPr><rPr><del/></rPr></pPr>', r('ee 1')),
      p(r('00')),
    ];
    const comments = `<comment id="0" author="Ann">${p(r('Was 60'))}</comment>`;
    const footnotes = `<footnote id="7">${p(r('Days.'))}</footnote>`;
    expect(await (await reading()).texts('a.docx', word(body, { styles, comments, footnotes }))).toEqual([
      '10⁶ 10^(-1.5)',
      '5 µg Ω ✓',
      '1 3/4 or 1 3/4+((a+b)/(2c))x',
      '~~40~~35',
      '☒ Paid',
      '[not filled in: 100]',
      'Net 30[^1]',
      '[Comment by Ann on "Net 30": Was 60]',
      '[^1]: Days.',
      'Fee 100',
    ]);
  });

  test('automatic numbers are worked out', async () => {
    const level = (at, format, text, start = 1) =>
      `<lvl ilvl="${at}">${val('start', start)}${val('numFmt', format)}${val('lvlText', text)}</lvl>`;
    const numbering = `<abstractNum abstractNumId="0">${level(0, 'decimal', '%1.', 3)}${level(1, 'decimal', '%1.%2')}${level(2, 'lowerRoman', '(%3)')}</abstractNum>
      <num numId="1">${val('abstractNumId', 0)}</num><num numId="2">${val('abstractNumId', 0)}<lvlOverride ilvl="0">${val('startOverride', 9)}</lvlOverride></num>`;
    const styles = style('H', `${val('name', 'heading 1')}<pPr><numPr>${val('numId', 1)}</numPr></pPr>`);
    const item = (at, id = 1) => p(`<pPr><numPr>${val('ilvl', at)}${val('numId', id)}</numPr></pPr>`, r('x'));
    const body = [
      p(`<pPr>${val('pStyle', 'H')}</pPr>`, r('Terms')),
      item(1),
      item(2),
      item(2),
      item(1),
      item(2),
      item(0, 2),
      item(0, 2),
      item(0, 0),
    ];
    const [heading, ...items] = await (await reading()).blocks('a.docx', word(body, { styles, numbering }));
    expect(heading).toEqual({ text: '3. Terms', heading: 1 });
    expect(items.map(({ text }) => text).join()).toBe('3.1 x,(i) x,(ii) x,3.2 x,(i) x,9. x,10. x,x');
  });

  test('each value of a table stays under its heading, and a merged amount is given once', async () => {
    const tc = (text, look = '') =>
      `<tc><tcPr>${look}</tcPr>${text
        .split('\n')
        .map((line) => p(r(line)))
        .join('')}</tc>`;
    const [down, on, across] = [val('vMerge', 'restart'), tc('', '<vMerge/>'), val('gridSpan', 2)];
    const table = tbl(
      tr(tc('Item', down), tc('2024', across)),
      tr(on, tc('Debit'), tc('Credit')),
      tr(tc('Rent', down), tc('500', down), tc('1\n200')),
      tr(on, on, tc('a|b')),
      tr(`<trPr>${val('gridBefore', 2)}</trPr>`, tc('70')),
      tr(tc('Both'), tc('90', across)),
    );
    const { blocks, texts } = await reading();
    const header = 'Item | 2024 / Debit | 2024 / Credit';
    const rows = [
      'Rent | 500 | 1; 200',
      'Rent | (merged with above) | a\\|b',
      '|  | 70',
      'Both | 90 | (merged with left)',
    ];
    expect(await blocks('a.docx', word([table]))).toEqual([
      { text: header },
      ...rows.map((text) => ({ text, header })),
    ]);
    const sliver = '<tblGrid><gridCol w="20"/><gridCol w="900"/><gridCol w="900"/></tblGrid>';
    const nudged = tbl(
      sliver,
      tr(`<trPr>${val('gridBefore', 1)}</trPr>`, tc('In'), tc('Out')),
      tr(tc('1', across), tc('2')),
    );
    expect(await texts('a.docx', word([nudged]))).toEqual(['In | Out', '1 | 2']);
    const uneven = tbl(tr(tc('A'), tc('B'), tc('C')), tr(tc('1'), tc('2')));
    expect((await texts('a.docx', word([uneven])))[0]).toMatch(/cannot be told/);
  });

  test('pictures and charts stand in their places, and a picture can be had', async () => {
    const drawing = (inside, size = 2e6) =>
      p(
        `<r><drawing><inline><extent cx="${size}" cy="${size}"/><docPr descr="A map"/>${inside}</inline></drawing></r>`,
      );
    const image = (id, size) => drawing(`<pic><blip embed="${id}"/></pic>`, size);
    const body = [image('image2', 1e5), image('image1'), drawing('<chart id="chart"/>'), image('image2')];
    const file = word(body, { image1: PNG, image2: WMF, chart: CHART });
    const { texts, picture } = await reading();
    expect(await texts('a.docx', file)).toEqual(['[Picture 1: A map]', ...CHART_TEXT, '[Picture 2: A map]']);
    expect(await picture('a.docx', file, 1)).toEqual(PNG);
    await expect(picture('a.docx', file, 2)).rejects.toThrow('EMF or WMF');
    await expect(picture('a.docx', file, 3)).rejects.toThrow('It has 2 pictures');
  });
});

test('a slide gives its numbers, raised text, merged cells and comments, and says if it is hidden', async () => {
  const run = (text, look) => `<r><rPr ${look}/><t>${text}</t></r>`;
  const item = (...runs) => p('<pPr><buAutoNum type="alphaLcParenR" startAt="2"/></pPr>', ...runs);
  const tc = (text, look = '') => `<tc ${look}>${p(r(text))}</tc>`;
  const slide = `<sld show="0"><sp>${item(r('10'), run('6', 'baseline="30000"'))}${item(run('40', 'strike="sngStrike"'))}</sp>
    <sp><nvSpPr><cNvPr hidden="1"/></nvSpPr>${p(r('Unseen'))}</sp><pic><blip embed="image"/></pic>
    <graphicFrame>${tbl(tr(tc('Tea'), tc('5', 'rowSpan="2"')), tr(tc('Jam'), tc('old', 'vMerge="1"')))}</graphicFrame></sld>`;
  const file = office([
    '<presentation><sldIdLst><sldId id="slide"/></sldIdLst></presentation>',
    {
      slide: [slide, { image: PNG, comments: '<cm authorId="0"><text>Cut</text></cm>' }],
      commentAuthors: '<cmAuthor id="0" name="Bo"/>',
    },
  ]);
  const { texts, picture } = await reading();
  expect(await texts('a.pptx', file)).toEqual([
    '[Hidden slide]',
    'b) 10⁶\nc) ~~40~~',
    '[Picture 1]',
    'Tea | 5',
    'Jam | (merged with above)',
    '[Comment by Bo: Cut]',
  ]);
  expect(await picture('a.pptx', file, 1)).toEqual(PNG);
});

test('a sheet marks what is hidden, merged or struck, and each of its tables has its own headings', async () => {
  const cell = (it) =>
    typeof it === 'number'
      ? `<c><v>${it}</v></c>`
      : it.startsWith('<c')
        ? it
        : `<c t="inlineStr"><is>${it.startsWith('<') ? it : r(it)}</is></c>`;
  const row = (number, cells, look = '') => `<row r="${number}" ${look}>${cells.map(cell).join('')}</row>`;
  const sheet = `<worksheet><cols><col min="3" max="3" hidden="1"/></cols><sheetData>
    ${row(1, ['Room', r('m') + r('2', val('vertAlign', 'superscript')), 'Cost'])}${row(2, ['Hall', 12, 7])}${row(3, ['Den', 99])}
    ${row(4, ['Loft', '<c s="1"><v>40</v></c>'], 'hidden="1"')}${row(6, ['Name', 'Age'])}${row(7, ['Ann', 31])}
    </sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells></worksheet>`;
  const comments = `<author>Bo</author><comment ref="B2" authorId="0"><text>${r('Rough')}</text></comment>`;
  const drawing = ['<oneCellAnchor><graphicFrame><chart id="chart"/></graphicFrame></oneCellAnchor>', { chart: CHART }];
  const file = office([
    '<workbook><sheet name="Old" state="hidden" id="worksheet"/></workbook>',
    {
      worksheet: [sheet, { comments, drawing }],
      styles: '<fonts><font/><font><strike/></font></fonts><cellXfs><xf fontId="0"/><xf fontId="1"/></cellXfs>',
    },
  ]);
  const blocks = await (await reading()).blocks('a.xlsx', file);
  expect(blocks.map(({ text }) => text)).toEqual([
    '[Hidden sheet]',
    'Room | m² | Cost [hidden]',
    'Hall | 12 | 7 [hidden]',
    '[Comment by Bo on B2: Rough]',
    'Den | (merged with above)',
    '[hidden row] Loft | ~~40~~',
    'Name | Age',
    'Ann | 31',
    ...CHART_TEXT,
  ]);
  expect(blocks[7]).toEqual({ text: 'Ann | 31', header: 'Name | Age', sheet: 'Old', row: 7 });
});

test('a table beside another on a sheet keeps its own headings', async () => {
  const A = [
    ['Town', 'Sum'],
    ['Oslo', 1, null, 'Tax', 'Rate'],
    ['Rome', 2, null, 'VAT', 20],
  ];
  const blocks = await (await reading()).blocks('a.xlsx', xlsx({ A }));
  expect(blocks.filter(({ row }) => row === 3)).toMatchObject([
    { text: 'Rome | 2', header: 'Town | Sum' },
    { text: 'VAT | 20', header: 'Tax | Rate' },
  ]);
});

describe('HTML', () => {
  test('a page reads as it looks, whether it is indexed or fetched', async () => {
    const page = `<style>p .up { vertical-align: super } .was { text-decoration: line-through } .off { display: none }
      .tab { display: none } :checked + .tab { display: block } @media print { p { display: none } }</style>
      <p>10<sup>6</sup> H<sub>2</sub>O 2<span class="up">10</span> <span class="was">40</span>35<span class="off">99</span></p>
      <p class="tab">1<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math> <math><msqrt><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt></math></p>
      <ol type="i" reversed start="4"><li><input type="checkbox" checked>a<li value="9">b<li>c</ol><div><td>12</td><td>34</td></div>
      <table><tr><th rowspan="2">Item<th colspan="2">2024<tr><th>Q1<th>Q2<tr><td>Tea<td>1<td rowspan="2">50
      <tr><td>Jam<td><table><tr><td>7<td>8<tr><td>5<td>6</table></table>`;
    const { texts } = await reading();
    const lines = ['10⁶ H₂O 2¹⁰ ~~40~~35', '1 3/4 √(x²+1)', 'iv. ☒ a', 'ix. b', 'viii. c', '12 | 34'];
    const rows = ['Item | 2024 / Q1 | 2024 / Q2', 'Tea | 1 | 50', 'Jam | [7 \\| 8] [5 \\| 6] | (merged with above)'];
    expect(await texts('a.html', page)).toEqual([...lines, ...rows]);
    const [fetched] = await texts('a.html', page, { address: 'https://a.test/' });
    expect(fetched.split(/\n+/)).toEqual([
      ...lines,
      ...rows.toSpliced(1, 0, '--- | --- | ---').map((row) => `| ${row} |`),
    ]);
  });

  test('a page holds the pictures that are written into it, and a book those that are packed with it', async () => {
    const { texts, picture } = await reading();
    const page = `<img src="i.png" width="16"><img alt="Map" src="data:image/png;base64,${PNG.toString('base64')}"><img alt="Plan" src="art/b.png">`;
    expect(await texts('a.html', page)).toEqual(['[Picture 1: Map]', '[Picture 2: Plan (at art/b.png)]']);
    expect(await picture('a.html', page, 1)).toEqual(PNG);
    const svg = `<img src="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/%3E">`;
    expect((await picture('a.html', svg, 1)).toString('latin1', 1, 4)).toBe('PNG');
    await expect(picture('a.html', page, 2)).rejects.toThrow('is at art/b.png');
    const book = zip({
      'META-INF/container.xml': '<rootfile full-path="a.opf"/>',
      'a.opf': '<item id="c" href="text/c.xhtml"/><itemref idref="c"/>',
      'text/c.xhtml': '<link rel="stylesheet" href="../a.css"/><p>10<span class="s">6</span><img src="../b.png"/></p>',
      'a.css': '.s{vertical-align:super}',
      'b.png': PNG,
    });
    expect(await texts('a.epub', book)).toEqual(['10⁶', '[Picture 1]']);
    expect(await picture('a.epub', book, 1)).toEqual(PNG);
  });
});
