// Joins a table's lines of print into its rows, where rules do not show them.

import { quantile } from '../../../../lib/statistics.ts';
import type { Cell, Cells } from './content.ts';
import { isFigure, type Span } from './layout.ts';

export interface TableLine {
  readonly cells: Cells;
  readonly y: number;
  readonly size: number;
  /** Whether a rule runs across the table just above it. */
  readonly isRuledOff?: boolean;
  readonly isUnclear?: boolean;
}

export const cellOf = (lines: readonly (readonly Span[])[]): Cell => ({
  lines: lines.map((spans) => spans.map(({ text }) => text).join(' ')),
  isBold: lines.flat().every(({ words }) => words.some(({ isBold }) => isBold)),
});

const countOf = ({ cells }: TableLine) => new Set(cells.filter(Boolean)).size;
const runsOn = (cell: Cell | undefined) => /^[\p{Ll}(]/u.test(cell?.lines[0] ?? '');

/** Groups of lines, one for each row. Lines that each have figures of their own are never one row. */
export function recordsOf(lines: readonly TableLine[]): TableLine[][] {
  const width = Math.max(...lines.map(({ cells }) => cells.length));
  const figureColumns = Array.from({ length: width }, (_, at) => at).filter((at) => {
    const texts = lines.flatMap(({ cells }) => cells[at]?.lines ?? []);
    return texts.filter(isFigure).length > texts.length * 0.6;
  });
  const figuresIn = ({ cells }: TableLine) => figureColumns.filter((at) => cells[at]);
  const gaps = lines.map((line, index) => (line.y - (lines[index - 1]?.y ?? -Infinity)) / line.size);
  const pitch = quantile(gaps.slice(1), 0.75);
  const fullest = Math.max(...lines.map(countOf));
  const isRuled = lines.filter(({ isRuledOff }) => isRuledOff).length > Math.max(3, lines.length / 4);

  function continues(record: readonly TableLine[], line: TableLine, index: number): boolean {
    const [gap = 0, gapBelow = Infinity] = gaps.slice(index);
    const [held, own] = [record.flatMap(figuresIn), figuresIn(line)];
    if (line.isRuledOff || gap > 1.7 || own.some((at) => held.includes(at))) return false;
    // Cells that are centred in their row lie half a line apart.
    if (gap < 0.85) return true;
    if (held.length > 0 && own.length > 0) return false;
    if (own.length === 0 && gapBelow < gap * 0.88 && !lines[index + 1]?.isRuledOff) return false;
    const label = record.at(-1)?.cells[0];
    if (label && line.cells[0] && label.isBold !== line.cells[0].isBold) return false;
    if (own.length > 0 && line.cells[0] && /:[\s\p{No}]*$/u.test(label?.lines.at(-1) ?? '')) return false;
    const isPartial = countOf(line) < fullest;
    if ((isRuled || gap < pitch * 0.88) && (isPartial || record.every((it) => countOf(it) < fullest))) return true;
    if (own.length > 0) return runsOn(line.cells[0]) && record.every((it) => countOf(it) === 1 && it.cells[0]);
    const isUnder = line.cells.every((cell, at) => !cell || record.some(({ cells }) => cells[at]));
    return isUnder && isPartial && (!line.cells[0] || runsOn(line.cells[0]));
  }

  const records: TableLine[][] = [];
  for (const [index, line] of lines.entries()) {
    const record = records.at(-1);
    if (record && continues(record, line, index)) record.push(line);
    else records.push([line]);
  }
  return records;
}

export function rowOf(record: readonly TableLine[]): Cells {
  const [first, ...rest] = record;
  const row = [...(first?.cells ?? [])];
  for (const { cells } of rest) {
    for (const [at, cell] of cells.entries()) {
      if (!cell || cell === cells[at - 1]) continue;
      if (row[at]) row[at].lines.push(...cell.lines);
      else row[at] = cell;
    }
  }
  return row;
}
