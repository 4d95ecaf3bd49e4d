import { DomUtils } from 'htmlparser2';
import { type Cell, type GridRow, MAX_SPANNED } from '../grid.ts';
import { type Element, isElement, isUnread, type Node, named } from './page.ts';

/** A cell that holds a table and more text than this is a part of a page's layout. */
const MAX_NESTING_CELL_LENGTH = 400;

export const cellsOf = (row: Element): Element[] =>
  row.children.filter(isElement).flatMap((it) => (isUnread(it) ? [] : it.name === 'form' ? cellsOf(it) : it));

const headingsIn = (row: Element) => cellsOf(row).filter(named(/^th$/)).length;
const groupOf = ({ parent }: Element) => (parent && 'name' in parent ? parent.name : '');

/** The rows of a table of data, in the order that they are shown. A table that lays out a page has none. */
export function dataRows(table: Element): Element[] {
  const rowsIn = (node: Node): Element[] => {
    if (!isElement(node) || isUnread(node)) return [];
    return node.name === 'tr' ? [node] : node.children.flatMap(rowsIn);
  };
  const rank = (row: Element) => Number(groupOf(row) === 'tfoot') - Number(groupOf(row) === 'thead');
  const rows = rowsIn(table).sort((a, b) => rank(a) - rank(b));
  if (rows.length > 1 && rows[0] && headingsIn(rows[0]) > 1) return rows;
  if (DomUtils.existsOne(named(/^(h[1-3]|pre)$/), table.children)) return [];
  const nesting = rows.flatMap(cellsOf).filter(({ children }) => DomUtils.existsOne(named(/^table$/), children));
  if (nesting.length === 0) return rows;
  const isGrid = rows.filter((row) => cellsOf(row).length > 1).length > 1;
  const isShort = (cell: Element) => DomUtils.textContent(cell).replace(/\s+/g, ' ').length <= MAX_NESTING_CELL_LENGTH;
  return isGrid && nesting.every(isShort) ? rows : [];
}

/** With a label at the start of every row, the first row names no columns. */
export const isLabelled = (rows: readonly Element[]): boolean =>
  rows.every((row) => headingsIn(row) < 2 && groupOf(row) !== 'thead') && rows.slice(1).some(headingsIn);

/** Places each cell as a browser does. `describe` is called for each row in turn, after `textOf` for its cells. */
export function gridOf(
  rows: readonly Element[],
  textOf: (cell: Element) => string,
  describe?: (row: Element) => Omit<GridRow, 'cells'>,
): GridRow[] {
  const grid = rows.map((): (Cell | undefined)[] => []);
  let isHeader = true;
  return rows.map((row, index) => {
    const cells = grid[index] ?? [];
    let column = 0;
    for (const element of cellsOf(row)) {
      while (cells[column]) column++;
      const { rowspan, colspan, 'aria-rowspan': down = rowspan, 'aria-colspan': across = colspan } = element.attribs;
      const cell = { text: textOf(element) };
      const width = Math.min(Math.max(Number.parseInt(across ?? '', 10) || 1, 1), MAX_SPANNED);
      // Zero is to the end of the group of rows, which no cell goes beyond.
      const height = down === '0' ? rows.length : Math.max(Number.parseInt(down ?? '', 10) || 1, 1);
      for (let at = index; at < index + height && rows[at]?.parent === row.parent; at++) {
        const covered = grid[at] ?? [];
        for (let more = 0; more < width; more++) covered[column + more] ??= cell;
      }
    }
    const isAllHeadings = cellsOf(row).every((cell) => cell.name === 'th' || !DomUtils.textContent(cell).trim());
    isHeader &&= groupOf(row) === 'thead' || (isAllHeadings && (headingsIn(row) > 1 || cellsOf(row).length === 1));
    return { cells, isHeader, ...describe?.(row) };
  });
}
