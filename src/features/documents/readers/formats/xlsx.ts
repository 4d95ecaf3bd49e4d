import type { Block, Document, DocumentFile } from 'heddle/pack';
import { numberFormatter } from '../parsing/number-formats.ts';
import { openPackage, runText } from '../parsing/office.ts';
import { type TableRow, tableBlocks } from '../parsing/table.ts';
import { child, eachElement, findAll, type Xml } from '../parsing/xml.ts';

const unescaped = (text: string) =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16))).replace(/\s+/g, ' ');

/** From 0, for a reference such as "AB12". */
function columnOf(reference = ''): number | undefined {
  const letters = /^[A-Z]{1,3}/.exec(reference)?.[0];
  return letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : undefined;
}

function rowsOf(source: string, sheet: string, show: (cell: Xml) => string): TableRow[] {
  const rows: TableRow[] = [];
  let row = 0;
  eachElement(source, 'row', ({ attributes, children }) => {
    row = Number(attributes.r) || row + 1;
    const cells: string[] = [];
    let column = -1;
    for (const cell of children) {
      column = columnOf(cell.attributes.r) ?? column + 1;
      const text = show(cell);
      if (text) cells[column] = text;
    }
    if (cells.length > 0) rows.push({ cells, place: { sheet, row } });
  });
  return rows;
}

export default async function readXlsx(file: DocumentFile): Promise<Document> {
  const { archive, root, title, links } = await openPackage(file, 'workbook');
  const strings: string[] = [];
  const shared = await archive.text(links.ofType('sharedStrings')[0]);
  eachElement(shared ?? '', 'si', (item) => strings.push(unescaped(runText(item))));
  const from1904 = /^(1|true)$/.test(child(root, 'workbookPr')?.attributes.date1904 ?? '');
  const showNumber = numberFormatter(await archive.xml(links.ofType('styles')[0]), from1904);

  function show(cell: Xml): string {
    const { t: type = 'n', s: style } = cell.attributes;
    if (type === 'inlineStr') return unescaped(runText(cell));
    const value = child(cell, 'v')?.text;
    const formula = child(cell, 'f')?.text;
    // A program that writes a workbook often leaves its formulas uncalculated.
    if (!value) return formula && type !== 'str' ? `=${formula}` : '';
    if (type === 's') return strings[Number(value)] ?? '';
    if (type === 'b') return value === '0' ? 'FALSE' : 'TRUE';
    if (type === 'd') return value.replace(/T00:00:00(\.0+)?Z?$/, '');
    return type === 'n' && Number.isFinite(Number(value))
      ? showNumber(Number(value), Number(style ?? 0))
      : unescaped(value);
  }

  const sheets: Block[][] = [];
  const missing: string[] = [];
  for (const {
    attributes: { id, name = '' },
  } of findAll(root, 'sheet')) {
    const source = await archive.text(links.byId(id));
    if (source !== undefined) sheets.push(tableBlocks(rowsOf(source, name, show)));
    else if (id) missing.push(`the sheet "${name}" is missing from the file`);
  }
  return { title, blocks: sheets.flat(), ...(missing.length > 0 && { gaps: missing.join('; ') }) };
}
