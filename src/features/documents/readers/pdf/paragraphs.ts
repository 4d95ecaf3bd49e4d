// Joins a PDF's rows into paragraphs, and those into blocks with headings.

import type { Block } from 'heddle/pack';
import type { Paragraph } from './content.ts';
import type { Row, Span } from './layout.ts';
import { carryHeaders, tableLines } from './table.ts';
import { isRightToLeft } from './words.ts';

interface Line extends Span {
  readonly isRow: boolean;
}

export const CELL_GAP = 1.8;
export const MARKER = /^([•◦▪‣●■–*\uF0A7\uF0B7-]|\(?\d{1,3}(\.\d+)*[.)]?|\[\d+\]|\(?[a-z]\))$/;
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

/** A page's paragraphs, with its tables and figures among them. One that runs from the foot of a column to the head of the next stays whole. */
export function paragraphsOf(regions: readonly (readonly Row[])[]): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  let above: Line | undefined;
  for (const rows of regions) {
    const parted = rows.flatMap((row) => [...Map.groupBy(row, (span) => span.words[0]?.paragraphs).values()]);
    const lines = parted.map(toLine);
    const leading = leadingOf(lines);
    for (const [index, line] of lines.entries()) {
      const made = line.words[0]?.paragraphs;
      if (made) {
        paragraphs.push(...made);
        above = undefined;
        continue;
      }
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

const HEADING_SCALE = 1.15;
const UNSPACED = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}、。，]{2}$/u;

const brokenWord = (line: string) => /(\p{L}+)[-\u2010\u00AD]$/u.exec(line.slice(-40))?.[1];

/** A hyphen at a line's end is dropped, unless the document spells the word with one elsewhere. */
function joinLines(lines: readonly string[], compounds: ReadonlySet<string>): string {
  const parts = lines.map((line, index) => {
    const next = lines[index + 1];
    if (next === undefined) return line;
    const [start, rest] = [brokenWord(line), /^\p{Ll}+/u.exec(next)?.[0]];
    if (start && rest) return compounds.has(`${start}-${rest}`.toLowerCase()) ? line : line.slice(0, -1);
    return /\S-$/.test(line) || UNSPACED.test(line.slice(-1) + next.charAt(0)) ? line : `${line} `;
  });
  return parts.join('').replaceAll('\u00AD', '');
}

/** Brings the rest of a word that is broken across pages back to where it starts. */
function rejoinWord(page: readonly Paragraph[], nextPage: readonly Paragraph[] = []): void {
  const [last, first] = [page.at(-1)?.lines, nextPage[0]?.lines];
  const rest = /^\p{Ll}\S*/u.exec(first?.[0] ?? '')?.[0];
  if (!last || !first?.[0] || !rest || !brokenWord(last.at(-1) ?? '')) return;
  last.push(rest);
  first[0] = first[0].slice(rest.length);
}

/** Gives a paragraph its level if it is short, and set clearly larger than most of the text. */
function headingLevels(all: readonly Paragraph[]): (paragraph: Paragraph) => number | undefined {
  const sizeOf = ({ size = 0 }: Paragraph) => Math.round(size * 2) / 2;
  const lengthOf = ({ lines }: Paragraph) => lines.reduce((sum, line) => sum + line.length, 0);
  const amounts = new Map<number, number>();
  for (const it of all) if (it.size) amounts.set(sizeOf(it), (amounts.get(sizeOf(it)) ?? 0) + lengthOf(it));
  const body = [...amounts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? Infinity;
  const isHeading = (it: Paragraph) =>
    sizeOf(it) >= body * HEADING_SCALE && !it.isRow && lengthOf(it) < 160 && /\p{L}{2}/u.test(it.lines.join(''));
  const sizes = [...new Set(all.filter(isHeading).map(sizeOf))].sort((a, b) => b - a);
  return (it) => (isHeading(it) ? Math.min(6, sizes.indexOf(sizeOf(it)) + 1) : undefined);
}

function withoutPageNumber(page: readonly Paragraph[], index: number): readonly Paragraph[] {
  const isNumber = (paragraph?: Paragraph) => paragraph?.lines.join() === String(index + 1);
  if (isNumber(page.at(-1))) return page.slice(0, -1);
  return isNumber(page[0]) ? page.slice(1) : page;
}

export function toBlocks(numbered: readonly (readonly Paragraph[])[]): Block[] {
  const pages = numbered.map(withoutPageNumber);
  const all = pages.flat();
  const words = all.flatMap(({ lines }) => lines.flatMap((line) => line.toLowerCase().match(/[\p{L}-]+/gu) ?? []));
  const compounds = new Set(words.filter((word) => word.includes('-')));
  const levelOf = headingLevels(all);
  const join = (lines: readonly string[]) => joinLines(lines, compounds).trim();
  carryHeaders(pages);
  return pages.flatMap((paragraphs, index) => {
    rejoinWord(paragraphs, pages[index + 1]);
    return paragraphs.flatMap((paragraph): Block[] => {
      const page = index + 1;
      if (paragraph.table) return tableLines(paragraph.table, join).map((line) => ({ ...line, page }));
      const [text, heading] = [join(paragraph.lines), levelOf(paragraph)];
      return text ? [{ text, page, ...(heading && { heading }) }] : [];
    });
  });
}
