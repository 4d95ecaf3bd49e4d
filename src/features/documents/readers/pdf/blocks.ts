import type { Block } from 'heddle/pack';
import type { Paragraph } from './paragraphs.ts';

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
function mendBreak(page: readonly Paragraph[], nextPage: readonly Paragraph[] = []): void {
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
  return pages.flatMap((paragraphs, index) => {
    mendBreak(paragraphs, pages[index + 1]);
    let header: string | undefined;
    return paragraphs.flatMap((paragraph) => {
      const text = joinLines(paragraph.lines, compounds).trim();
      const heading = levelOf(paragraph);
      const cells = paragraph.isRow ? text.split(' | ').length : 0;
      if (header?.split(' | ').length !== cells) header = undefined;
      const block = { text, page: index + 1, ...(heading && { heading }), ...(header && { header }) };
      // Two cells are as often a label and its value as a table's row.
      if (cells > 2 && !/\| [\d.,%]+( \||$)/.test(text)) header ??= text;
      return text ? [block] : [];
    });
  });
}
