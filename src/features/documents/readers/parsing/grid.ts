// Tables whose cells may be merged, as rows in which each value stands under its own heading.
import type { Block } from 'heddle/pack';
import { type TableRow, tableBlocks } from './table.ts';

export interface Cell {
  readonly text: string;
}

export interface GridRow extends Omit<TableRow, 'cells'> {
  /** By column. A merged cell is the same object in every place that it covers. */
  readonly cells: readonly (Cell | undefined)[];
}

export const MAX_SPANNED = 1000;
/** How many rows of titles may stand above the headings, and how many rows the headings may have. */
const MAX_TITLE_ROWS = 6;
const MAX_HEADER_ROWS = 4;

const isDate = (text: string) => /^(?:(?:19|20)\d\d(?:[-–/]\d+){0,2}|\d\d?([./-])\d\d?\1\d{2,4})$/.test(text);
export const isAmount = (text = ''): boolean =>
  /^[^\p{L}\d]*(?:[A-Z]{3} ?|[A-Z]{1,2}\$)?\d[^\p{L}]*(?:\p{L}{1,3}\P{L}*)?$/u.test(text) && !isDate(text);

/** A cell's lines as one. Numbers on two lines stay two numbers. */
const onOneLine = (text: string) =>
  !/\s/.test(text)
    ? text
    : text
        .trim()
        .replace(/[^\S\n\t]+/g, ' ')
        .replace(/(?<=[\d%)]) ?[\n\t]\s*(?=[-−+(\p{Sc}]*\d)/gu, '; ')
        .replace(/\s+/g, ' ');

/** A cell's blocks as its text. Each row of a table inside it is in brackets. */
export const cellText = (blocks: readonly Block[]): string =>
  blocks.map(({ text }) => (/(?:^| )\| /.test(text) && blocks.length > 1 ? `[${text}]` : text)).join('\n');

const named = (row: GridRow | undefined) => new Set(row?.cells.filter((cell) => cell?.text));

/** Whether a row names the parts of merged headings above it, and so is no row of data. */
function subdivides(above: GridRow, below: GridRow): boolean {
  if (below.cells.some((cell, at) => cell !== above.cells[at] && isAmount(cell?.text))) return false;
  const parts = Array.from(above.cells, (cell, at) => {
    const under = below.cells[at];
    if (!cell?.text || !under?.text || cell === under) return 'free';
    return cell === above.cells[at - 1] || cell === above.cells[at + 1] ? 'part' : 'clash';
  });
  return parts.includes('part') && !parts.includes('clash');
}

/** The rows of headings, from the first to the one after the last, where the file or its merged cells show them. */
function headerRange(rows: readonly GridRow[]): [number, number] {
  const isTitle = (row: GridRow, next: GridRow | undefined) => {
    const [only, other] = named(row);
    const isOverLabels = row.cells.indexOf(only) <= (next?.cells.findIndex((cell) => cell?.text) ?? 0);
    const isOverAll = next?.cells.every((cell, at) => !cell?.text || row.cells[at] === only);
    const isMerged = row.cells.indexOf(only) !== row.cells.lastIndexOf(only);
    return !other && (row.isHeader ? row.cells[0] === only : isOverLabels || !isMerged || !!isOverAll);
  };
  const start = rows.slice(0, MAX_TITLE_ROWS).findIndex((row, at) => !isTitle(row, rows[at + 1]));
  if (start === -1) return [0, 0];
  let end = start + 1;
  for (; end < Math.min(rows.length - 1, start + MAX_HEADER_ROWS); end++) {
    const [above, below] = [rows[end - 1], rows[end]];
    if (!above || !below || !((above.isHeader && below.isHeader && named(below).size > 1) || subdivides(above, below)))
      break;
  }
  return end > start + 1 || rows[start]?.isHeader ? [start, end] : [0, 0];
}

/** What stands in a place that a merged cell covers. A label is repeated, but an amount would then count twice. */
function covered({ text }: Cell, isBeside: boolean, isLabel: boolean): string {
  if (isBeside) return isLabel && !isAmount(text) ? '' : '(merged with left)';
  const hasAmount = isLabel ? isAmount(text) : /(?<![\p{L}\d])\d/u.test(text) && !isDate(text);
  return hasAmount ? '(merged with above)' : text;
}

/** The text in each row and column. Several rows of headings become one, as in "2024 / Q1". */
export function unmerge(grid: readonly GridRow[]): TableRow[] {
  const [started, spanned] = [new Set<number>(), new Set<number>()];
  const rows = grid.filter(({ cells, after }, index) => {
    cells.forEach((cell, at) => {
      if (!cell?.text) return;
      if (cell === cells[at - 1]) spanned.add(at);
      else started.add(at);
    });
    return cells.some((cell, at) => cell?.text && cell !== grid[index - 1]?.cells[at]) || after?.length;
  });
  // A column that only ever widens its neighbour is none to a reader.
  const shown = (texts: string[]) =>
    spanned.size === 0 ? texts : texts.filter((_, at) => started.has(at) || !spanned.has(at));
  const first = Math.min(...started);
  const [start, end] = headerRange(rows);
  return rows.flatMap((row, index): TableRow | [] => {
    if (index > start && index < end) return [];
    if (index === start && end > start) {
      const headings = rows.slice(start, end);
      const names = Array.from({ length: Math.max(...headings.map(({ cells }) => cells.length)) }, (_, at) =>
        [...new Set(headings.map(({ cells }) => cells[at]))]
          .flatMap((cell) => onOneLine(cell?.text ?? '') || [])
          .join(' / '),
      );
      return { ...row, cells: shown(names), isHeader: true, after: headings.flatMap(({ after = [] }) => after) };
    }
    const texts = Array.from(row.cells, (cell, at) => {
      if (!cell?.text) return '';
      const [isBelow, isBeside] = [rows[index - 1]?.cells[at] === cell, row.cells[at - 1] === cell];
      if (!isBelow && !isBeside) return onOneLine(cell.text);
      return onOneLine(
        covered(cell, isBeside, row.cells[first] === cell || row.cells.every((it) => it === cell || !it?.text)),
      );
    });
    return { cells: shown(texts), place: row.place, mark: row.mark, after: row.after };
  });
}

export const gridBlocks = (grid: readonly GridRow[]): Block[] => tableBlocks(unmerge(grid));
