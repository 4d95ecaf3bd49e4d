// Finds a PDF page's rows and columns, from where its words are.
import { subscript, superscript } from '../../../../lib/superscripts.ts';
import type { Extent } from './geometry.ts';
import { isRightToLeft, type Word } from './words.ts';

/** Text on one baseline with no wide gap in it. */
export interface Span extends Extent {
  readonly text: string;
  readonly y: number;
  readonly size: number;
  readonly words: readonly Word[];
}

/** Spans that share a baseline, from left to right. */
export type Row = readonly Span[];

// In ems. The narrowest gutter in common use is LaTeX's 10 points, beside type of 12.
const WORD_GAP = 0.15;
const DECIMAL_GAP = 0.2;
const SPAN_GAP = 0.75;
const AMOUNT_GAP = 0.45;

const gapBetween = (a: Word, b: Word) =>
  (Math.max(a.left, b.left) - Math.min(a.right, b.right)) / Math.max(a.size, b.size);

/** Text that is set against a number, such as a currency's sign, is left out of a test for one. */
export const isFigure = (text: string): boolean => /\d/.test(text) && (text.match(/\p{L}/gu)?.length ?? 0) < 4;

/** Right to left, but for numbers and Latin words among them. */
function inSpokenOrder(words: readonly Word[]): readonly Word[] {
  const count = words.filter(({ text }) => isRightToLeft(text)).length;
  if (count === 0) return words;
  const isBackwards = count >= words.filter(({ text }) => /\p{L}/u.test(text)).length / 2;
  const runs: Word[][] = [];
  for (const word of words) {
    const last = runs.at(-1);
    if (last?.[0] && isRightToLeft(last[0].text) === isRightToLeft(word.text)) last.push(word);
    else runs.push([word]);
  }
  const read = runs.map((run) => (isRightToLeft(run[0]?.text ?? '') ? run.toReversed() : run));
  return (isBackwards ? read.toReversed() : read).flat();
}

/** The widest gap that is no space. A scanner puts spaces before decimal points, where the page has none. */
function widestJoin(word: Word, next: Word | undefined): number {
  if (/\d$/.test(word.text) && /^[.,]/.test(next?.text ?? '')) return DECIMAL_GAP;
  return next?.isSpaced ? 0.03 : WORD_GAP;
}

function textOf(words: readonly Word[]): string {
  let [text, part] = ['', ''];
  for (const [index, word] of words.entries()) {
    const next = words[index + 1];
    const gap = next ? gapBetween(word, next) : 0;
    // A word that is typed over another, as on a form, is no part of it.
    const isApart = gap > widestJoin(word, next) || (gap < -0.45 && !next?.shift && word.text.length > 1);
    const space = isApart ? ' ' : '';
    part += word.text;
    if (next && next.shift === word.shift && next.isStruck === word.isStruck) part += space;
    else {
      const shifted = word.shift ? (word.shift === 'raised' ? superscript : subscript)(part) : part;
      text += (word.isStruck ? `~~${shifted}~~` : shifted) + space;
      part = '';
    }
  }
  return text.replace(/ {2,}/g, ' ').trim().toWellFormed();
}

/** `words` are from left to right, and there is at least one. */
export function spanOf(words: readonly Word[]): Span {
  const { y, size } = words.reduce((a, b) => (b.text.length > a.text.length ? b : a));
  const right = words.reduce((most, word) => Math.max(most, word.right), -Infinity);
  return { text: textOf(inSpokenOrder(words)), left: words[0]?.left ?? right, right, y, size, words };
}

function joinNeighbours(words: Word[]): Row {
  const spans: Word[][] = [];
  let [previous, right]: [Word | undefined, number] = [undefined, -Infinity];
  for (const word of words.sort((a, b) => a.left - b.left)) {
    const gap = (word.left - right) / Math.max(previous?.size ?? 0, word.size);
    const areAmounts = gap > AMOUNT_GAP && /\d[.,]\d+\)?$/.test(previous?.text ?? '') && /^[-−($€£]*\d/.test(word.text);
    if (gap > SPAN_GAP || areAmounts || word.paragraphs || previous?.paragraphs) spans.push([word]);
    else spans.at(-1)?.push(word);
    [previous, right] = [word, Math.max(word.right, right)];
  }
  return spans.map(spanOf);
}

/** Rows from the top down, of words that run in one direction. */
export function toRows(words: readonly Word[]): Row[] {
  const rows: Word[][] = [];
  let anchor: Word | undefined;
  for (const word of words.toSorted((a, b) => a.y - b.y)) {
    if (anchor && word.y - anchor.y < Math.min(anchor.size, word.size) * 0.5) {
      rows.at(-1)?.push(word);
      if (word.size > anchor.size * 1.1) anchor = word;
    } else {
      rows.push([word]);
      anchor = word;
    }
  }
  return rows.map(joinNeighbours);
}

/** Rows for each direction that the words run in. The fullest is first. */
export const rowsByDirection = (words: readonly Word[]): Row[][] =>
  [...Map.groupBy(words, ({ turn }) => turn).values()].sort((a, b) => b.length - a.length).map(toRows);

export const wordsIn = (spans: readonly Span[]): Word[] => spans.flatMap(({ words }) => words);

interface Gutter {
  readonly x: number;
  /** The rows that it runs through, by index, without the last. */
  readonly start: number;
  readonly end: number;
}

const MAX_CANDIDATES = 8;

const isLong = ({ left, right, size }: Span) => right - left > size * 8;

/** Columns have long lines, and sentences that run from one line into the next. A table's cells have neither. */
function looksLikeColumns(rows: readonly Row[], x: number): boolean {
  const left = rows.flatMap((row) => row.findLast((span) => span.left < x) ?? []);
  const right = rows.flatMap((row) => row.find((span) => span.left >= x) ?? []);
  const isProse = (side: Span[]) => side.filter(isLong).length >= Math.min(8, Math.max(1, side.length / 2));
  const runsOn = (side: Span[]) => side.filter(({ text }) => /^[\p{Ll}\p{Lo}]/u.test(text)).length >= side.length / 5;
  const isSentence = ({ text }: Span) => /[.!?]$/.test(text);
  const flows = runsOn(left) || (left.length > 2 && [left, right].every((side) => side.some(isSentence)));
  const isRecord = (row: Row) =>
    row.length > 2 &&
    row.some(({ text }) => isFigure(text)) &&
    row.some(({ left }) => left >= x) &&
    (row[0]?.left ?? x) < x;
  if (rows.filter(isRecord).length > rows.length * 0.7) return false;
  const spans = rows.flat();
  if (rows.length < 8 && spans.length > rows.length * 2 && spans.filter(isLong).length < spans.length * 0.7)
    return false;
  return left.length > 1 && isProse(left) && isProse(right) && flows;
}

/** Leaves out a table above the columns, and whatever stands apart below them, that only happens to miss the gutter. */
function trim(rows: readonly Row[], { x, start, end }: Gutter): Gutter {
  const standsApart = (index: number) => {
    const [above, below] = [rows[index - 1]?.[0], rows[index]?.[0]];
    return above && below && below.y - above.y > Math.min(above.size, below.size) * 2;
  };
  const isText = (row: Row = []) => row.length < 4 && row.some(isLong);
  const trimmed = { x, start, end };
  for (let index = end - 1; index > start && !isText(rows[index]); index--) if (standsApart(index)) trimmed.end = index;
  for (let index = start; index < trimmed.end && !isText(rows[index]); index++) {
    if (standsApart(index + 1) && (rows[index]?.length ?? 0) > 2) trimmed.start = index + 1;
  }
  return trimmed;
}

/** Just left of the places where most long lines start. */
function candidates(rows: readonly Row[]): number[] {
  const starts = Map.groupBy(rows.flat().filter(isLong), ({ left }) => Math.round(left));
  return [...starts]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_CANDIDATES)
    .map(([left]) => left - 3);
}

function longestGutter(rows: readonly Row[]): Gutter | undefined {
  let best: Gutter | undefined;
  for (const x of candidates(rows)) {
    for (let start = 0, end = 0; end <= rows.length; end++) {
      if (rows[end]?.every(({ left, right }) => right <= x || left >= x)) continue;
      const gutter = trim(rows, { x, start, end });
      const longer = gutter.end - gutter.start > (best ? best.end - best.start : 1);
      if (longer && looksLikeColumns(rows.slice(gutter.start, gutter.end), x)) best = gutter;
      start = end + 1;
    }
  }
  return best;
}

/** Parts a page into regions that are each read from the top down, in the order that a person reads them. */
export function inReadingOrder(rows: readonly Row[]): (readonly Row[])[] {
  const gutter = longestGutter(rows);
  if (!gutter) return rows.length > 0 ? [rows] : [];
  const spans = rows.slice(gutter.start, gutter.end).flat();
  const sides = [spans.filter(({ left }) => left < gutter.x), spans.filter(({ left }) => left >= gutter.x)];
  if (spans.filter(({ text }) => isRightToLeft(text)).length > spans.length / 2) sides.reverse();
  return [rows.slice(0, gutter.start), ...sides.map((side) => toRows(wordsIn(side))), rows.slice(gutter.end)].flatMap(
    inReadingOrder,
  );
}
