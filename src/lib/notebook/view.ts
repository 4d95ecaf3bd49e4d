// A notebook as the text that a model reads and edits, and the way back from that text to cells.
import { type Cell, type CellType, withoutLastLineEnds } from './cells.ts';

export interface ViewCell {
  /** The number on its first line. A new cell may have none. */
  readonly number?: number;
  readonly type: CellType;
  readonly source: string;
  readonly output: string;
}

const CELL_LINE = /^\[Cell(?: (\d+))?: (code|markdown|raw)\]$/;
const OUTPUT_LINE = '[Output]';

/** A cell's own line that reads as one of the two above gets a backslash before it. */
export const escapeLines = (text: string): string => text.replace(/^(?=\\*\[(?:Cell\b.*|Output)\]$)/gm, '\\');
const unescapeLines = (text: string) => text.replace(/^\\(?=\\*\[(?:Cell\b.*|Output)\]$)/gm, '');

export const startsWithCell = (text: string): boolean => CELL_LINE.test(text.trimStart().split(/\r?\n/, 1)[0] ?? '');

export const viewCells = (cells: readonly Cell[]): ViewCell[] =>
  cells.map(({ type, source, outputs }, at) => ({ number: at + 1, type, source, output: outputs.join('\n') }));

export const cellLine = ({ number, type }: Pick<ViewCell, 'number' | 'type'>): string =>
  `[Cell${number ? ` ${number}` : ''}: ${type}]`;

export function showCell(cell: ViewCell): string {
  const output = cell.output && `${OUTPUT_LINE}\n${escapeLines(cell.output)}`;
  return [cellLine(cell), escapeLines(cell.source), output].filter(Boolean).join('\n');
}

export const showCells = (cells: readonly ViewCell[]): string => cells.map((cell) => `${showCell(cell)}\n`).join('\n');

/** Undefined if there is text before the first cell. */
export function parseView(text: string): ViewCell[] | undefined {
  const cells: { number?: number; type: CellType; source: string[]; output: string[] }[] = [];
  let lines: string[] | undefined;
  for (const line of text.split('\n')) {
    const [, number, type] = CELL_LINE.exec(line) ?? [];
    if (type) {
      lines = [];
      cells.push({ ...(number && { number: Number(number) }), type: type as CellType, source: lines, output: [] });
    } else if (line === OUTPUT_LINE && lines) lines = cells.at(-1)?.output;
    else if (lines) lines.push(line);
    else if (line.trim()) return undefined;
  }
  const textOf = (part: readonly string[]) => withoutLastLineEnds(unescapeLines(part.join('\n')));
  return cells.map((cell) => ({ ...cell, source: textOf(cell.source), output: textOf(cell.output) }));
}
