import type { Block } from 'heddle/pack';

export interface TableRow {
  readonly cells: readonly string[];
  readonly place?: Omit<Block, 'text'>;
  /** Set where the file shows that these are the column names, which are otherwise guessed. */
  readonly isHeader?: boolean;
  /** Stands before the row's text. */
  readonly mark?: string;
  /** What belongs to the row but fits in no cell, such as comments and pictures. */
  readonly after?: readonly Block[];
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
  const declared = opening.findIndex(({ isHeader }) => isHeader);
  if (declared !== -1) return declared;
  const lower = opening.slice(opening.length >> 1).map(filled);
  // Where no two of the lower rows are alike, they say nothing of what is usual.
  const usual = Math.max(
    2,
    mode(lower.length > 2 && new Set(lower).size === lower.length ? opening.map(filled) : lower),
  );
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
    .map(({ cells, place, isHeader, mark, after }) => ({
      place,
      isHeader,
      mark,
      after,
      cells: Array.from(cells, (cell) => cell?.trim().replaceAll('|', '\\|') ?? ''),
    }))
    .filter((row) => filled(row) || row.after?.length);
  const margin = rows.filter(filled).reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Infinity);
  for (const row of rows) row.cells = row.cells.slice(margin, row.cells.findLastIndex(Boolean) + 1);
  const at = headerIndex(rows);
  const header = rows[at]?.cells.join(' | ').replaceAll('\n', ' ').trim();
  return rows.flatMap(({ cells, place, mark = '', after = [] }, index) => {
    const text = `${mark} ${cells.join(' | ').trim()}`.trim();
    const asides = after.map((block) => ({ ...place, ...block }));
    return text ? [{ text, ...place, ...(header && index > at && { header }) }, ...asides] : asides;
  });
}
