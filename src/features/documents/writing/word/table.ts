import { Paragraph, Table, TableCell, TableRow } from 'docx';
import type { Tokens } from 'marked';
import { sum } from '../../../../lib/statistics.ts';
import { apportion } from '../length.ts';
import { type Conversion, inline } from './inline.ts';
import { ACCENT, LINE, RULE, TEXT_PIXELS, TEXT_WIDTH } from './styles.ts';

const NONE = { style: 'none' } as const;
const HEADER_SHADE = { type: 'clear', color: 'auto', fill: 'E8EDF4' } as const;
/** A table of up to this many rows is kept on one page. */
const MAX_UNBROKEN_ROWS = 12;
/** About what a character of the table's font takes, and a cell's two margins. */
const CHARACTER = 125;
const MARGINS = 300;

const NUMBER = /^[-−+(<>≈~±]?\s?\p{Sc}?[-−]?\d[\d.,\s]*(?:[%×x]|\s?\p{L}{1,3})?\)?$/u;

const shown = ({ text }: Tokens.TableCell) => text.replace(/\[\^[^\]]*\]|\]\([^)]*\)|[*_`~[]/g, '').trim();

/** Each column gets room for its longest word. What is left goes to those whose lines would wrap. */
function widthsOf(columns: readonly (readonly string[])[]): number[] {
  const room = (texts: readonly string[], most: number) =>
    MARGINS + CHARACTER * texts.reduce((longest, { length }) => Math.max(longest, Math.min(most, length)), 3);
  const least = columns.map((cells) =>
    room(
      cells.flatMap((cell) => cell.split(/\s/)),
      24,
    ),
  );
  const wanted = columns.map((cells) => room(cells, 70));
  const spare = TEXT_WIDTH - sum(least, Number);
  if (spare <= 0 || sum(wanted, Number) <= TEXT_WIDTH) return apportion(TEXT_WIDTH, spare <= 0 ? least : wanted);
  const extra = apportion(
    spare,
    wanted.map((width, i) => width - (least[i] ?? 0)),
  );
  return least.map((width, i) => width + (extra[i] ?? 0));
}

function isNumeric(cells: readonly string[]): boolean {
  const filled = cells.filter((cell) => !/^(?:[-–—]|n\/?a)?$/i.test(cell));
  return filled.length > 0 && filled.filter((cell) => NUMBER.test(cell)).length >= 0.75 * filled.length;
}

export function table({ header, rows }: Tokens.Table, to: Conversion): Table {
  to.counts.tables++;
  const columns = header.map((cell, i) => [cell, ...rows.flatMap((row) => row[i] ?? [])].map(shown));
  const columnWidths = widthsOf(columns);
  // Numbers in the first column, such as years, name their rows.
  const alignments = columns.map(
    (cells, i) => header[i]?.align ?? (i > 0 && isNumeric(cells.slice(1)) ? 'right' : undefined),
  );
  const row = (cells: readonly Tokens.TableCell[], index: number) => {
    const isHeader = index === 0;
    const keepNext = isHeader || (rows.length <= MAX_UNBROKEN_ROWS && index < rows.length);
    return new TableRow({
      ...(isHeader && { tableHeader: true }),
      cantSplit: cells.every(({ text }) => text.length < 400),
      children: cells.map(({ tokens }, i) => {
        const size = columnWidths[i] ?? TEXT_WIDTH;
        const pixels = (TEXT_PIXELS * Math.max(MARGINS, size - MARGINS)) / TEXT_WIDTH;
        const children = inline(tokens, { ...to, pixels }, isHeader ? { bold: true, color: ACCENT } : {});
        return new TableCell({
          width: { size, type: 'dxa' },
          ...(isHeader && { shading: HEADER_SHADE, verticalAlign: 'bottom' }),
          children: [new Paragraph({ style: 'TableText', alignment: alignments[i], keepNext, children })],
        });
      }),
    });
  };
  return new Table({
    width: { size: TEXT_WIDTH, type: 'dxa' },
    layout: 'fixed',
    columnWidths,
    margins: { left: 100, right: 100 },
    borders: { top: RULE, bottom: RULE, left: NONE, right: NONE, insideHorizontal: LINE, insideVertical: NONE },
    rows: [header, ...rows].map(row),
  });
}
