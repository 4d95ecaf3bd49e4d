import { isRightToLeft, type Row, type Span } from './rows.ts';

export interface Paragraph {
  readonly lines: string[];
  /** Of the type. It is not known for a scanned page. */
  readonly size?: number;
  readonly isRow?: boolean;
}

interface Line extends Span {
  readonly isRow: boolean;
}

const CELL_GAP = 1.8;
const MARKER = /^([•◦▪‣●■–*\uF0A7\uF0B7-]|\(?\d{1,3}(\.\d+)*[.)]?|\[\d+\]|\(?[a-z]\))$/;
const STARTS_ITEM = /^([•◦▪‣●■\uF0A7\uF0B7]|(-|\d{1,2}[.)]|\[\d+\]) )/;

function toLine(row: Row): Line {
  const main = row.reduce((a, b) => (b.text.length > a.text.length ? b : a));
  const spans = isRightToLeft(main.text) ? row.toReversed() : row;
  const widestGap = Math.max(...row.map(({ left }, index) => left - (row[index - 1]?.right ?? left))) / main.size;
  const isLabelled = spans.length === 2 && MARKER.test(spans[0]?.text ?? '') && widestGap < 3;
  const isRow = widestGap > CELL_GAP && !isLabelled;
  return {
    ...main,
    text: spans.map(({ text }) => text.replace(/\s+/g, ' ').trim()).join(isRow ? ' | ' : ' '),
    left: row[0]?.left ?? main.left,
    right: row.at(-1)?.right ?? main.right,
    isRow,
  };
}

/** The usual distance between lines, in ems: the lower quartile, since gaps between paragraphs are among them. */
function leadingOf(lines: readonly Line[]): number {
  const steps = lines.flatMap((line, index) => {
    const step = (line.y - (lines[index - 1]?.y ?? line.y)) / line.size;
    return step > 0.9 && step < 2.5 ? [step] : [];
  });
  return steps.length < 3 ? 1.3 : (steps.sort((a, b) => a - b)[steps.length >> 2] ?? 1.3);
}

const endsSentence = ({ text }: Line) => /[.!?:。]["'”’)]?$/.test(text);
const isAlike = (a: Line, b: Line) => !a.isRow && !b.isRow && Math.abs(a.size - b.size) < a.size * 0.08;

function followsDown(above: Line, line: Line, leading: number): boolean {
  if (line.y - above.y > line.size * leading * 1.25 || STARTS_ITEM.test(line.text)) return false;
  const indented = line.left - above.left > line.size * 0.7;
  const stoppedShort = line.right - above.right > line.size * 8;
  return !(endsSentence(above) && (indented || stoppedShort));
}

/** A page's paragraphs. One that runs from the foot of a column to the head of the next stays whole. */
export function paragraphsOf(stretches: readonly (readonly Row[])[]): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  let above: Line | undefined;
  for (const rows of stretches) {
    const lines = rows.map(toLine);
    const leading = leadingOf(lines);
    for (const [index, line] of lines.entries()) {
      const follows = (previous: Line) =>
        index > 0 || line.y > previous.y
          ? followsDown(previous, line, leading)
          : !endsSentence(previous) && /^[\p{Ll}\p{Lo}]/u.test(line.text);
      if (above && isAlike(above, line) && follows(above)) paragraphs.at(-1)?.lines.push(line.text);
      else paragraphs.push({ lines: [line.text], size: line.size, isRow: line.isRow });
      above = line;
    }
  }
  return paragraphs;
}
