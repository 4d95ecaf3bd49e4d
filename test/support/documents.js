// Builds small documents in each packed format.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { zipSync } from 'fflate';

const md5 = (...parts) => createHash('md5').update(Buffer.concat(parts)).digest();
const PADDING = Buffer.from('28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a', 'hex');

/** Node's own RC4 is switched off with OpenSSL's other legacy ciphers. */
function rc4(key, data) {
  const box = Uint8Array.from({ length: 256 }, (_, index) => index);
  let [i, j] = [0, 0];
  const swap = () => {
    [box[i], box[j]] = [box[j], box[i]];
  };
  for (; i < 256; i++) {
    j = (j + box[i] + key[i % key.length]) & 255;
    swap();
  }
  [i, j] = [0, 0];
  return Buffer.from(data).map((byte) => {
    i = (i + 1) & 255;
    j = (j + box[i]) & 255;
    swap();
    return byte ^ box[(box[i] + box[j]) & 255];
  });
}

/** PDF's 40-bit standard security. */
function security(password) {
  const padded = Buffer.concat([Buffer.from(password), PADDING]).subarray(0, 32);
  const id = Buffer.alloc(16, 7);
  const owner = rc4(md5(padded).subarray(0, 5), padded);
  const key = md5(padded, owner, Buffer.from('fcffffff', 'hex'), id).subarray(0, 5);
  const hex = (bytes) => `<${bytes.toString('hex')}>`;
  return {
    trailer: `/ID[${hex(id)}${hex(id)}]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${hex(owner)}/U${hex(rc4(key, PADDING))}>>`,
    seal: (number, data) => rc4(md5(key, Buffer.of(number, number >> 8, 0, 0, 0)).subarray(0, 10), data),
  };
}

/** Text as lines down a page. A blank line parts paragraphs, and "# " starts a heading. */
function typeset(text) {
  const lines = text.split('\n').flatMap((line) => line.match(/\S.{0,89}(?=\s|$)|\S+/g) ?? ['']);
  return lines.map((line, index) => ({
    text: line.replace(/^# /, ''),
    x: 60,
    y: 740 - index * 14,
    size: line.startsWith('# ') ? 16 : 11,
  }));
}

/**
 * A page is a string, a list of `{ text, x, y, size }` with `y` from the foot of a page of 612 by 792, or a scan:
 * `{ width, height, pixels }` in grey. Text is Latin-1, with the ligature "ﬁ", or Chinese in a font that is not embedded.
 */
export function pdf(pages, { title, password } = {}) {
  const lock = password && security(password);
  const objects = ['<</Type/Catalog/Pages 2 0 R>>', ''];
  const add = (body) => `${objects.push(body)} 0 R`;
  const sealed = (data) => (lock ? lock.seal(objects.length + 1, data) : data);
  const stream = (keys, data) =>
    add(`<<${keys}/Length ${data.length}>>\nstream\n${sealed(data).toString('latin1')}\nendstream`);
  const font = add(
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/fi]>>>>',
  );
  const collection = '/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>';
  const described = `/BaseFont/STSong-Light/FontDescriptor<</FontName/STSong-Light/Flags 6>>${collection}`;
  const chinese = `<</Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Subtype/CIDFontType0${described}>>]>>`;
  const show = ({ text, x, y, size = 11 }) =>
    /\p{sc=Han}/u.test(text)
      ? `BT /C ${size} Tf ${x} ${y} Td <${Buffer.from(text, 'utf16le').swap16().toString('hex')}> Tj ET`
      : `BT /F ${size} Tf ${x} ${y} Td (${text.replace(/[\\()]/g, '\\$&').replaceAll('ﬁ', '\\001')}) Tj ET`;

  const kids = pages.map((page) => {
    const keys = `/Subtype/Image/Width ${page.width}/Height ${page.height}/ColorSpace/DeviceGray/BitsPerComponent 8`;
    const image = page.pixels && stream(`${keys}/Filter/FlateDecode`, deflateSync(page.pixels));
    const drawing = image
      ? '612 0 0 792 0 0 cm /I Do'
      : (typeof page === 'string' ? typeset(page) : page).map(show).join('\n');
    const resources = `/Font<</F ${font}/C ${chinese}>>${image ? `/XObject<</I ${image}>>` : ''}`;
    const contents = stream('', Buffer.from(drawing, 'latin1'));
    return add(`<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<<${resources}>>/Contents ${contents}>>`);
  });
  objects[1] = `<</Type/Pages/Count ${kids.length}/Kids[${kids.join(' ')}]>>`;
  const info = title ? `/Info ${add(`<</Title<${sealed(Buffer.from(title, 'latin1')).toString('hex')}>>>`)}` : '';

  let file = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, body] of objects.entries()) {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`;
    file += `${index + 1} 0 obj\n${body}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R${info}${lock ? lock.trailer : ''}>>`;
  return Buffer.from(`${file}${table}${trailer}\nstartxref\n${file.length}\n%%EOF\n`, 'latin1');
}

export const zip = (parts) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, data]) => [name, Buffer.from(data)]))));

const escaped = (text) => String(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const each = (items, make) => items.map(make).join('');

const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
/** From `[type, target]` pairs. Their ids are r0, r1 and so on. */
const relations = (links) =>
  `<Relationships>${each(links, ([type, target], i) => `<Relationship Id="r${i}" Type="${OFFICE}/${type}" Target="${target}"/>`)}</Relationships>`;

const office = (main, parts) => zip({ '_rels/.rels': relations([['officeDocument', main]]), ...parts });

/** An item is a paragraph, a heading that starts with "#", a table as a list of rows, or `{ xml }`. */
export function docx(items, { footnotes = [] } = {}) {
  const paragraph = (text) => {
    const [, hashes, words] = /^(?:(#+) )?(.*)$/s.exec(text);
    const style = hashes ? `<w:pPr><w:pStyle w:val="Titre${hashes.length}"/></w:pPr>` : '';
    return `<w:p>${style}<w:r><w:t>${escaped(words)}</w:t></w:r></w:p>`;
  };
  const table = (rows) =>
    `<w:tbl>${each(rows, (row) => `<w:tr>${each(row, (cell) => `<w:tc>${paragraph(cell)}</w:tc>`)}</w:tr>`)}</w:tbl>`;
  const body = each(items, (item) => item.xml ?? (Array.isArray(item) ? table(item) : paragraph(item)));
  return office('word/document.xml', {
    'word/document.xml': `<w:document><w:body>${body}</w:body></w:document>`,
    'word/_rels/document.xml.rels': relations([
      ['styles', 'styles.xml'],
      ['footnotes', 'footnotes.xml'],
    ]),
    'word/styles.xml': `<w:styles>${each([1, 2, 3], (n) => `<w:style w:styleId="Titre${n}"><w:name w:val="heading ${n}"/></w:style>`)}</w:styles>`,
    'word/footnotes.xml': `<w:footnotes>${each(footnotes, (text, i) => `<w:footnote w:id="${i + 1}">${paragraph(text)}</w:footnote>`)}</w:footnotes>`,
  });
}

/** From lists of rows by sheet name. A cell is a string, a number, null, `{ value, format }` or `{ type, xml }`. */
export function xlsx(sheets, { date1904 = false } = {}) {
  const [strings, formats] = [[], []];
  const cell = (it, place) => {
    if (it === null) return '';
    if (typeof it === 'string') return `<c r="${place}" t="s"><v>${strings.push(it) - 1}</v></c>`;
    if (it.xml) return `<c r="${place}" t="${it.type ?? 'n'}">${it.xml}</c>`;
    return `<c r="${place}" s="${it.format ? formats.push(it.format) : 0}"><v>${it.value ?? it}</v></c>`;
  };
  const row = (cells, r) =>
    `<row r="${r + 1}">${each(cells, (it, c) => cell(it, `${String.fromCharCode(65 + c)}${r + 1}`))}</row>`;
  const names = Object.keys(sheets);
  const parts = names.map((name, i) => [
    `xl/worksheets/sheet${i}.xml`,
    `<worksheet><sheetData>${each(sheets[name], row)}</sheetData></worksheet>`,
  ]);
  // A format is one of the built-in numbers, or a code.
  const idOf = (format, i) => (typeof format === 'number' ? format : 164 + i);
  const codes = each(formats, (format, i) =>
    typeof format === 'number'
      ? ''
      : `<numFmt numFmtId="${164 + i}" formatCode="${escaped(format).replaceAll('"', '&quot;')}"/>`,
  );
  return office('xl/workbook.xml', {
    'xl/workbook.xml': `<workbook><workbookPr date1904="${Number(date1904)}"/><sheets>${each(names, (name, i) => `<sheet name="${escaped(name)}" r:id="r${i}"/>`)}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations([
      ...names.map((_, i) => ['worksheet', `worksheets/sheet${i}.xml`]),
      ['sharedStrings', 'sharedStrings.xml'],
      ['styles', 'styles.xml'],
    ]),
    'xl/sharedStrings.xml': `<sst>${each(strings, (text) => `<si><t>${escaped(text)}</t></si>`)}</sst>`,
    'xl/styles.xml': `<styleSheet><numFmts>${codes}</numFmts><cellXfs><xf numFmtId="0"/>${each(formats, (format, i) => `<xf numFmtId="${idOf(format, i)}"/>`)}</cellXfs></styleSheet>`,
    ...Object.fromEntries(parts),
  });
}

/** A slide is `{ title, body, table, notes }`. The parts are numbered backwards, as after slides have been moved. */
export function pptx(slides) {
  const lines = (text) => each(text.split('\n'), (line) => `<a:p><a:r><a:t>${escaped(line)}</a:t></a:r></a:p>`);
  const shape = (type, text) =>
    text
      ? `<p:sp><p:nvSpPr><p:nvPr><p:ph type="${type}"/></p:nvPr></p:nvSpPr><p:txBody>${lines(text)}</p:txBody></p:sp>`
      : '';
  const grid = (rows) =>
    `<p:graphicFrame><a:tbl>${each(rows, (row) => `<a:tr>${each(row, (cell) => `<a:tc><a:txBody>${lines(cell)}</a:txBody></a:tc>`)}</a:tr>`)}</a:tbl></p:graphicFrame>`;
  const tree = (root, shapes) => `<p:${root}><p:cSld><p:spTree>${shapes}</p:spTree></p:cSld></p:${root}>`;
  const fileOf = (i) => `slide${slides.length - i}.xml`;
  const parts = slides.flatMap(({ title, body, table, notes }, i) => [
    [`ppt/slides/${fileOf(i)}`, tree('sld', shape('body', body) + shape('title', title) + (table ? grid(table) : ''))],
    [`ppt/slides/_rels/${fileOf(i)}.rels`, relations([['notesSlide', `../notesSlides/${fileOf(i)}`]])],
    [`ppt/notesSlides/${fileOf(i)}`, tree('notes', shape('body', notes) + shape('sldNum', String(i + 1)))],
  ]);
  return office('ppt/presentation.xml', {
    'ppt/presentation.xml': `<p:presentation><p:sldIdLst>${each(slides, (_, i) => `<p:sldId id="${256 + i}" r:id="r${i}"/>`)}</p:sldIdLst></p:presentation>`,
    'ppt/_rels/presentation.xml.rels': relations(slides.map((_, i) => ['slide', `slides/${fileOf(i)}`])),
    ...Object.fromEntries(parts),
  });
}

/** A chapter is the HTML of its body. Only the spine has their order. `locked` marks the first as encrypted. */
export function epub(chapters, { title = 'A book', locked = false } = {}) {
  const fileOf = (i) => `part ${chapters.length - i}.xhtml`;
  const items = chapters.map((_, i) => `<item id="c${i}" href="${encodeURI(fileOf(i))}"/>`).reverse();
  return zip({
    mimetype: 'application/epub+zip',
    'META-INF/container.xml': '<container><rootfiles><rootfile full-path="book/content.opf"/></rootfiles></container>',
    'book/content.opf': `<package><metadata><dc:title>${escaped(title)}</dc:title></metadata><manifest>${items.join('')}</manifest><spine>${each(chapters, (_, i) => `<itemref idref="c${i}"/>`)}</spine></package>`,
    ...Object.fromEntries(
      chapters.map((body, i) => [`book/${fileOf(i)}`, `<html><head><title/></head><body>${body}</body></html>`]),
    ),
    ...(locked && {
      'META-INF/encryption.xml': `<encryption><EncryptedData><CipherData><CipherReference URI="book/${encodeURI(fileOf(0))}"/></CipherData></EncryptedData></encryption>`,
    }),
  });
}

const GLYPHS = {
  H: ['#...#', '#...#', '#...#', '#####', '#...#', '#...#', '#...#'],
  E: ['#####', '#....', '#....', '####.', '#....', '#....', '#####'],
  L: ['#....', '#....', '#....', '#....', '#....', '#....', '#####'],
  T: ['#####', '..#..', '..#..', '..#..', '..#..', '..#..', '..#..'],
  F: ['#####', '#....', '#....', '####.', '#....', '#....', '#....'],
  I: ['.###.', '..#..', '..#..', '..#..', '..#..', '..#..', '.###.'],
};

/** A page for `pdf` that is only a picture of a line of text, in the capitals E, F, H, I, L and T. */
export function scan(line) {
  const [width, height, dot] = [700, 400, 3];
  const pixels = Buffer.alloc(width * height).map((_, index) => {
    const [x, y] = [Math.floor((index % width) / dot) - 10, Math.floor(index / width / dot) - 20];
    return GLYPHS[line[Math.floor(x / 6)]]?.[y]?.[x % 6] === '#' ? 0 : 255;
  });
  return { width, height, pixels };
}
