import type { Block } from 'heddle/pack';

export interface TableRow {
  readonly cells: readonly string[];
  readonly place?: Omit<Block, 'text'>;
}

// How far down the column names are looked for.
const OPENING_ROWS = 30;

const filled = ({ cells }: TableRow) => cells.filter(Boolean).length;
const isFigure = (cell: string) => /\d/.test(cell) && !/\p{L}/u.test(cell) && !/^(19|20)\d\d$/.test(cell);

/** The commonest number, and of two that are as common the larger. */
export function mode(numbers: readonly number[]): number {
  const groups = [...Map.groupBy(numbers, (number) => number)];
  return groups.sort(([a, as], [b, bs]) => bs.length - as.length || b - a)[0]?.[0] ?? 0;
}

/** The index of the row of column names, below any titles. It is -1 if the table starts with its data. */
function headerIndex(rows: readonly TableRow[]): number {
  const opening = rows.slice(0, OPENING_ROWS);
  const usual = Math.max(2, mode(opening.slice(opening.length >> 1).map(filled)));
  // The corner above a column of labels is often empty.
  const index = opening.findIndex(
    (row) => filled(row) >= usual || (filled(row) === usual - 1 && !row.cells[0] && usual > 2),
  );
  const [first = [], second = []] = [rows[index]?.cells, rows[index + 1]?.cells];
  const shape = (cell = '') => cell.replace(/\d+/g, '0');
  return first.some((cell, column) => isFigure(cell) && shape(cell) === shape(second[column])) ? -1 : index;
}

/** A block for each row that has something in it. An empty cell keeps its place, so that columns line up. */
export function tableBlocks(table: readonly TableRow[]): Block[] {
  const rows = table
    .map(({ cells, place }) => ({ cells: Array.from(cells, (cell) => cell?.trim() ?? ''), place }))
    .filter(filled);
  const margin = rows.reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Infinity);
  for (const row of rows) row.cells = row.cells.slice(margin, row.cells.findLastIndex(Boolean) + 1);
  const at = headerIndex(rows);
  const header = rows[at]?.cells.join(' | ').replaceAll('\n', ' ').trim();
  return rows.map(({ cells, place }, index) => ({
    text: cells.join(' | ').trim(),
    ...place,
    ...(header && index > at && { header }),
  }));
}
