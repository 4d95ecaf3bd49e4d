import { Paragraph, Table, TableCell, TableRow } from 'docx';
import type { Tokens } from 'marked';
import { apportion } from '../length.ts';
import { inline } from './inline.ts';
import { LINE, SHADE, TEXT_WIDTH } from './styles.ts';

export function table({ header, rows }: Tokens.Table): Table {
  const longest = header.map((cell, i) =>
    rows.reduce((most, row) => Math.max(most, row[i]?.text.length ?? 0), cell.text.length),
  );
  const columnWidths = apportion(
    TEXT_WIDTH,
    longest.map((length) => Math.min(40, length) + 6),
  );
  const row = (cells: readonly Tokens.TableCell[], isHeader: boolean) =>
    new TableRow({
      ...(isHeader && { tableHeader: true }),
      children: cells.map(({ tokens, align }) => {
        const children = inline(tokens, isHeader ? { bold: true } : {});
        const paragraph = new Paragraph({ style: 'TableText', alignment: align ?? undefined, children });
        return new TableCell({ shading: isHeader ? SHADE : undefined, children: [paragraph] });
      }),
    });
  return new Table({
    width: { size: TEXT_WIDTH, type: 'dxa' },
    columnWidths,
    margins: { left: 100, right: 100 },
    borders: { top: LINE, bottom: LINE, left: LINE, right: LINE, insideHorizontal: LINE, insideVertical: LINE },
    rows: [row(header, true), ...rows.map((cells) => row(cells, false))],
  });
}
