// A sheet's rows, as the tables that a reader sees in it.
import type { Block } from 'heddle/pack';
import { type Cell, type GridRow, gridBlocks, isAmount } from './grid.ts';
import { eachElement, isTrue, type Xml } from './xml.ts';

interface Row extends GridRow {
  readonly cells: (Cell | undefined)[];
  readonly place: { readonly sheet: string; readonly row: number };
  after?: Block[];
}

/** How many rows of titles and headings may open a table. */
const OPENING_ROWS = 5;

/** From 0, for a reference such as "AB12". */
function columnOf(reference = ''): number | undefined {
  const letters = /^[A-Z]{1,3}/.exec(reference)?.[0];
  return letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : undefined;
}

const rowOf = (reference = '') => Number(/\d+/.exec(reference)?.[0]);

/** The elements of a name outside the cells, which are too many to parse twice. */
function outsideCells(source: string, name: string): Xml[] {
  const [start, end] = [source.indexOf('sheetData'), source.lastIndexOf('sheetData')];
  const found: Xml[] = [];
  eachElement(source.slice(0, start) + source.slice(end), name, (element) => found.push(element));
  return found;
}

function rowsOf(source: string, sheet: string, show: (cell: Xml) => string): Map<number, Row> {
  const hidden = outsideCells(source, 'col').filter(
    ({ attributes }) => isTrue(attributes.hidden) || attributes.width === '0',
  );
  const isHidden = (column: number) =>
    hidden.some(({ attributes: { min, max } }) => column >= Number(min) && column <= Number(max));
  const rows = new Map<number, Row>();
  let row = 0;
  eachElement(source, 'row', ({ attributes, children }) => {
    row = Number(attributes.r) || row + 1;
    const cells: Cell[] = [];
    let column = -1;
    for (const cell of children) {
      column = columnOf(cell.attributes.r) ?? column + 1;
      const text = show(cell);
      if (text) cells[column] = { text: isHidden(column + 1) ? `${text} [hidden]` : text };
    }
    const mark = isTrue(attributes.hidden) || attributes.ht === '0' ? '[hidden row]' : undefined;
    if (cells.length > 0) rows.set(row, { cells, mark, place: { sheet, row } });
  });
  return rows;
}

function merge(rows: ReadonlyMap<number, Row>, ranges: readonly Xml[]): void {
  let [width, height] = [0, 0];
  for (const [number, { cells }] of rows) [width, height] = [Math.max(width, cells.length), Math.max(height, number)];
  for (const { attributes } of ranges) {
    const [from, to = from] = (attributes.ref ?? '').split(':');
    const [left = 0, right = 0] = [columnOf(from), columnOf(to)];
    const cell = rows.get(rowOf(from))?.cells[left];
    for (let row = rowOf(from); row <= Math.min(rowOf(to), height); row++) {
      const cells = rows.get(row)?.cells;
      for (let column = left; cells && column <= Math.min(right, width - 1); column++) cells[column] = cell;
    }
  }
}

/** Whether some rows start with words that stand over amounts, as column names do. */
function opensTable(rows: readonly Row[]): boolean {
  const data = rows.findIndex(({ cells }) => cells.some((cell) => isAmount(cell?.text)));
  const names = rows[data - 1]?.cells ?? [];
  const isNamed = (cell: Cell | undefined, at: number) => !isAmount(cell?.text) || !!names[at];
  return new Set(names.filter(Boolean)).size > 1 && !!rows[data]?.cells.every(isNamed);
}

/** Parts a table from one that starts further down beside it, beyond an empty column, whose headings are not its own. */
function sideBySide(rows: readonly Row[]): (readonly Row[])[] {
  const used = new Set<number>();
  for (const { cells } of rows) for (const [at, cell] of cells.entries()) if (cell) used.add(at);
  const firstData = rows.findIndex(({ cells }) => cells.some((cell) => isAmount(cell?.text)));
  for (const column of [...used].sort((a, b) => a - b).slice(1)) {
    if (used.has(column - 1)) continue;
    const start = rows.findIndex(({ cells }) => cells.slice(column).some(Boolean));
    if (start < firstData) continue;
    const right = rows.slice(start).map((row) => ({ ...row, cells: row.cells.slice(column), after: [] }));
    if (!opensTable(right.slice(0, OPENING_ROWS))) continue;
    return [rows.map((row) => ({ ...row, cells: row.cells.slice(0, column) })), ...sideBySide(right)];
  }
  return [rows];
}

/** `comments` are lines by the reference of their cell. A table below an empty row has its own headings, if it shows any. */
export function sheetBlocks(
  source: string,
  sheet: string,
  show: (cell: Xml) => string,
  comments: readonly (readonly [reference: string, line: string])[],
): Block[] {
  const byNumber = rowsOf(source, sheet, show);
  merge(byNumber, outsideCells(source, 'mergeCell'));
  for (const [reference, text] of comments) {
    const place = { sheet, row: rowOf(reference) || 1 };
    const row = byNumber.get(place.row) ?? { cells: [], place };
    row.after = [...(row.after ?? []), { text }];
    byNumber.set(place.row, row);
  }
  const rows = [...byNumber.values()].sort((a, b) => a.place.row - b.place.row);
  const tables: Row[][] = [];
  for (const [at, row] of rows.entries()) {
    const isApart = !byNumber.has(row.place.row - 1);
    if (at === 0 || (isApart && opensTable(rows.slice(at, at + OPENING_ROWS)))) tables.push([]);
    tables.at(-1)?.push(row);
  }
  return tables.flatMap(sideBySide).flatMap(gridBlocks);
}
