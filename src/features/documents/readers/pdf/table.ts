// A table, however it was found: its column names, how it goes on over pages, and its text.

import type { Block } from 'heddle/pack';
import type { Cell, Cells, Paragraph, Table } from './content.ts';
import { overlapOf, widthOf } from './geometry.ts';
import { isFigure } from './layout.ts';

const UNCLEAR = '[The columns of this row could not be told apart. Look at the page.]';
/** Running heads and feet may stand between two parts of a table. */
const MAX_PARAGRAPHS_BETWEEN = 4;
const YEARS = /^\D{0,4}(19|20)\d\d([-–/]\d{2,4})?\D{0,4}$/;
const AMOUNT = /^\W*\d[\d,]*[.,]\d{2,}\W*$/;
const UNIT = /^\(?\D{0,4}['’]?000s?\)?$|^[QH][1-4]\b|^\([\p{L}×]|^\p{L}+ \(/u;

const plain = (cell: Cell | undefined) => cell?.lines.join(' ') ?? '';
const rowText = (row: Cells = []) => row.map(plain).join('');

/** A figure that would not name a column, as a year may. */
export const isValue = (text: string): boolean =>
  isFigure(text) && !YEARS.test(text) && !UNIT.test(text) && !/^\p{L}+-?\d+$/u.test(text);

export const hasValues = (row: Cells): boolean => row.some((cell, column) => column > 0 && isValue(plain(cell)));
export const isBold = (row: Cells): boolean => row.every((cell) => !cell || cell.isBold);

/** The rows of column names, if the first row is set apart as such, or has no values above those of the rest. */
function evidentHeader({ rows, headerDepth }: Table): Cells[] | undefined {
  const [header, body] = [rows.slice(0, headerDepth), rows.slice(headerDepth)];
  const [first = []] = header;
  const isLabelled =
    first.some((cell) => plain(cell).endsWith(':')) || !header.some((row) => row.slice(1).some(Boolean));
  if (body.length === 0 || isLabelled || first.some((cell) => AMOUNT.test(plain(cell)))) return undefined;
  if (headerDepth > 1 && first.some((cell, at) => cell && cell === first[at + 1]) && body.some(hasValues))
    return header;
  if (isBold(first) && !body.some((row, index) => index < 2 && hasValues(row) && isBold(row)) && !body.every(isBold))
    return header;
  const startsWithValue = isValue(plain(first[0])) && isValue(plain(body[0]?.[0]));
  return !hasValues(first) && !startsWithValue && body.filter(hasValues).length >= body.length / 2 ? header : undefined;
}

function ownHeader(table: Table): Cells[] {
  const { rows, columns, headerDepth, carried } = table;
  if (carried) return [];
  // Two cells are as often a label and its value as a table's row.
  const isLikely = columns.length > 2 && rows.length > 1 && !hasValues(rows[0] ?? []) && !/:/.test(rowText(rows[0]));
  return evidentHeader(table) ?? (isLikely ? rows.slice(0, headerDepth) : []);
}

/** For each column, the one of the earlier part that it stands under. Undefined if they do not match one to one. */
function placesUnder(earlier: Table, { columns }: Table): number[] | undefined {
  const placesAt = (shift: number) => {
    const places = columns.map(({ left, right }) => {
      const overlaps = earlier.columns.map((it) => overlapOf(it, { left: left + shift, right: right + shift }));
      const best = Math.max(...overlaps);
      const isClear = overlaps.filter((it) => it > Math.max(3, best / 2)).length < 2;
      return best > 0 && isClear ? overlaps.indexOf(best) : -1;
    });
    return !places.includes(-1) && new Set(places).size === places.length ? places : undefined;
  };
  // Facing pages have different margins.
  const shift = (earlier.columns[0]?.left ?? 0) - (columns[0]?.left ?? 0);
  return columns.length === earlier.columns.length ? (placesAt(0) ?? placesAt(shift)) : placesAt(0);
}

function carryOn(earlier: Table, table: Table, isAllNames = false): boolean {
  const header = earlier.carried ?? (isAllNames ? [...earlier.rows] : ownHeader(earlier));
  const isRepeated = rowText(header[0]) === rowText(table.rows[0]);
  const places = header.length > 0 && !isRepeated && !evidentHeader(table) && placesUnder(earlier, table);
  if (!places || places.length < Math.min(3, earlier.columns.length)) return false;
  for (const row of table.rows) row.splice(0, row.length, ...earlier.columns.map((_, at) => row[places.indexOf(at)]));
  table.columns = earlier.columns.map((column, at) => {
    const own = table.columns[places.indexOf(at)];
    return own && widthOf(own) > widthOf(column) && places.length === earlier.columns.length ? own : column;
  });
  table.carried = header;
  return true;
}

/** Gives a table at the head of a page the columns of the one at the foot of the page before, if it is the same. */
export function carryHeaders(pages: readonly (readonly Paragraph[])[]): void {
  for (const [index, page] of pages.entries()) {
    // Column names that are boxed, or set well apart, are found as a table of their own.
    for (const [at, { table }] of page.entries()) {
      const names = page[at - 1]?.table;
      const isAllNames = names && names.rows.length < 4 && !names.rows.some(hasValues);
      if (!isAllNames || !table?.rows.some(hasValues) || !carryOn(names, table, true)) continue;
      table.rows.unshift(...names.rows.splice(0));
      Object.assign(table, { headerDepth: table.carried?.length, carried: undefined });
    }
    const foot = pages[index - 1]?.slice(-MAX_PARAGRAPHS_BETWEEN - 1) ?? [];
    const earlier = foot.findLast(({ table }) => table && (table.carried || ownHeader(table).length > 0))?.table;
    if (!earlier) continue;
    for (const { table, lines } of page.slice(0, MAX_PARAGRAPHS_BETWEEN + 1)) {
      if (/^Table \w*\d(?!.*\bcont)/i.test(lines[0] ?? '')) break;
      if (table && (carryOn(earlier, table) || table.rows.length > 2)) break;
    }
  }
}

/** The column names as one row, and then each row with them. `join` makes one text of a cell's lines. */
export function tableLines(table: Table, join: (lines: readonly string[]) => string): Pick<Block, 'text' | 'header'>[] {
  const own = ownHeader(table);
  const heads = table.carried ?? own;
  const names = table.columns.map((_, at) => {
    // A name for several columns is a level of its own. Other rows are only the lines of one name.
    const levels: string[][] = [[]];
    for (const [index, row] of heads.entries()) {
      const cell = row[at];
      if (!cell || cell === heads[index - 1]?.[at]) continue;
      levels.at(-1)?.push(...cell.lines);
      if (cell === row[at - 1] || cell === row[at + 1]) levels.push([]);
    }
    return levels.map(join).filter(Boolean).join(' / ');
  });
  const header = names.some(Boolean) ? names.join(' | ').trim() : undefined;
  const body = table.rows.slice(own.length).map((row, index, rows) => {
    const cells = names.map((name, at) => {
      const cell = row[at];
      // An amount that two cells share must not be added up twice.
      const isAmount = cell !== row[0] && isValue(plain(cell));
      if (cell === row[at - 1]) return isAmount && name !== names[at - 1] ? '(merged with left)' : '';
      return isAmount && cell === rows[index - 1]?.[at] ? '(merged with above)' : join(cell?.lines ?? []);
    });
    const text = (cells.slice(1).some(Boolean) ? cells.join(' | ') : (cells[0] ?? '')).trim();
    if (table.unclear?.has(row)) return { text: `${cells.filter(Boolean).join('; ')} ${UNCLEAR}` };
    return { text, ...(header && { header }) };
  });
  return [...(header && own.length > 0 ? [{ text: header }] : []), ...body].filter(({ text }) => text);
}
