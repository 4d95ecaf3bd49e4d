// Joins glyphs into words, and finds those that are struck out.

import { sum } from '../../../../lib/statistics.ts';
import type { Paragraph } from './content.ts';
import { type Box, type Extent, multiply, overlapOf, transform, upright, widthOf } from './geometry.ts';
import type { Glyph, GlyphRun } from './glyphs.ts';

/** A word, or a part of one that is set differently from the rest. Its place is as for a glyph. */
export interface Word extends Extent {
  text: string;
  y: number;
  size: number;
  /** Where it is among the page's shapes, which differs if it runs in another direction than most of the text. */
  box: Box;
  turn: number;
  /** The text object that it starts in. */
  object?: number;
  isSpaced?: boolean;
  isBold?: boolean;
  isStruck?: boolean | undefined;
  shift?: 'raised' | 'lowered';
  /** Set on the stand-in for a table or a figure, which holds its place in the order of reading. */
  paragraphs?: readonly Paragraph[];
}

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;
export const isRightToLeft = (text: string): boolean => RIGHT_TO_LEFT.test(text);

const BOLD = /bold|black|heavy|demi|cmbx|sfbx|-medi$/i;
/** Dots that lead to a number, and the line that a form is filled in on, are rules and not text. */
const LEADERS = new Map([
  ['.', 5],
  ['·', 5],
  ['…', 3],
  ['_', 4],
]);

const boxOf = ({ left, right, y }: Extent & { y: number }, size: number): Box => ({
  left,
  right,
  top: y - size * 0.75,
  bottom: y + size * 0.2,
});

/** A word that is not printed on the page, at the top of `box`. */
export function wordAt(box: Box, size: number, turn: number, text = ''): Word {
  return { text, left: box.left, right: box.right, y: box.top + size * 0.75, size, box, turn };
}

/**
 * Marks the glyphs that a line runs through. A chart's grid may cross a label too, but goes on far beyond it.
 * `strikeOuts` are the areas of annotations, which need no such test.
 */
export function markStruck(runs: readonly GlyphRun[], lines: readonly Box[], strikeOuts: readonly Box[]): void {
  const crossed = (line: Box, from: number, to: number) =>
    runs.flatMap(({ glyphs, size }) => {
      const height = ((glyphs[0]?.y ?? 0) - (line.top + line.bottom) / 2) / size;
      if (height < from || height > to) return [];
      return glyphs.filter((glyph) => overlapOf(glyph, line) > widthOf(glyph) * 0.6);
    });
  for (const line of lines) {
    const glyphs = crossed(line, 0.17, 0.48);
    if (sum(glyphs, widthOf) > widthOf(line) * 0.6) for (const glyph of glyphs) glyph.isStruck = true;
  }
  for (const area of strikeOuts) for (const glyph of crossed(area, 0, 0.7)) glyph.isStruck = true;
}

function leadersIn(runs: readonly GlyphRun[]): Set<Glyph> {
  const leaders = new Set<Glyph>();
  let streak: Glyph[] = [];
  const close = () => {
    if (streak.length >= (LEADERS.get(streak[0]?.text ?? '') ?? Infinity)) for (const it of streak) leaders.add(it);
    streak = [];
  };
  for (const { glyphs } of runs) {
    for (const glyph of glyphs) {
      if (streak[0] && (streak[0].text !== glyph.text || Math.abs(streak[0].y - glyph.y) > 1)) close();
      if (LEADERS.has(glyph.text)) streak.push(glyph);
    }
  }
  close();
  return leaders;
}

/** `main` is the direction of most of the page's text. */
export function wordsOf(runs: readonly GlyphRun[], main: number): Word[] {
  const words: Word[] = [];
  const leaders = leadersIn(runs);
  for (const { glyphs, size, turn, object, font } of runs) {
    const isBold = BOLD.test(font);
    let word: Word | undefined;
    for (const glyph of glyphs) {
      if (leaders.has(glyph)) continue;
      const { text, left, right, y, isSpaced, isStruck } = glyph;
      const isAlike = !isSpaced && word?.isStruck === isStruck;
      if (word && isAlike && Math.abs(y - word.y) < size / 10 && overlapOf(word, glyph) > -size * 0.3) {
        const isBackwards = text > '\u058F' && left >= word.right - size / 10 && isRightToLeft(text);
        word.text = isBackwards ? text + word.text : word.text + text;
        word.left = Math.min(word.left, left);
        word.right = Math.max(word.right, right);
      } else {
        word = { text, left, right, y, size, box: boxOf(glyph, size), turn, object, isSpaced, isBold, isStruck };
        words.push(word);
      }
    }
  }
  for (const word of words) {
    const box = boxOf(word, word.size);
    word.box = word.turn === main ? box : transform(multiply(upright(main), upright(word.turn)), box);
  }
  return words;
}

/** Bold type is sometimes faked by printing twice, and a line may be printed again in part. */
export function withoutCopies(words: readonly Word[]): Word[] {
  const copies = new Set<Word>();
  const sorted = words.toSorted((a, b) => a.y - b.y);
  const isCopyOf = (part: Word, whole: Word) => {
    const slack = part.size / 8;
    return (
      part.left > whole.left - slack &&
      part.right < whole.right + slack &&
      part.turn === whole.turn &&
      whole.text.includes(part.text)
    );
  };
  for (const [index, word] of sorted.entries()) {
    for (let at = index + 1, other = sorted[at]; other && other.y - word.y < word.size / 8; other = sorted[++at]) {
      if (isCopyOf(other, word) && (other.object !== word.object || other.text.length > 1)) copies.add(other);
      else if (other.object !== word.object && isCopyOf(word, other)) copies.add(word);
    }
  }
  return words.filter((word) => !copies.has(word));
}
