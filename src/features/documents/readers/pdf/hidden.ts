// Leaves out the text that a person cannot see. Where that is in doubt, the page is drawn with it and without.
import { sum } from '../../../../lib/statistics.ts';
import { draw, drawWithout } from './draw.ts';
import { type Drawing, MAX_COVERS, type Shape } from './drawing.ts';
import { apply, type Box, boxAround, holdsMiddle, type Matrix, touches } from './geometry.ts';
import { intAt, pdfium, scratch } from './pdfium.ts';
import type { Word } from './words.ts';

const PIXELS = 1100;
/** Of 255. A smaller difference is not seen on a screen. */
const MIN_CONTRAST = 10;
/** Text that differs by this much from what is behind it needs no closer look. */
const CLEAR_CONTRAST = 50;

function isInDoubt({ box, object = 0 }: Word, covers: readonly Shape[], { paints }: Drawing): boolean {
  const paint = paints.get(object);
  if (!paint) return false;
  if (paint.isDoubtful || !holdsMiddle(paint.clip, box)) return true;
  const top = covers.findLast((shape) => holdsMiddle(shape, box));
  if (top && top.order > paint.order) return true;
  const behind = top?.kind === 'fill' ? top.lightness : 255;
  return Math.abs(behind - paint.lightness) < CLEAR_CONTRAST;
}

function leavingNoMark(words: readonly Word[], copies: readonly number[], page: number, view: Matrix): Word[] {
  const objects = [...new Set(words.map(({ object = 0 }) => object))];
  const { data, width, height } = draw(page, PIXELS);
  const bare = drawWithout([...objects, ...copies], page, PIXELS).data;
  const toPixel = (x: number, y: number) => {
    pdfium.FPDF_PageToDevice(page, 0, 0, width, height, 0, ...apply(view, x, y), scratch, scratch + 4);
    return [intAt(0), intAt(1)] as const;
  };
  const differs = ({ left, right, top, bottom }: Box) => {
    for (let y = Math.max(0, top); y <= Math.min(bottom, height - 1); y++) {
      const end = (y * width + Math.min(right + 1, width)) * 4;
      for (let at = (y * width + Math.max(0, left)) * 4; at < end; at++)
        if (Math.abs((data[at] ?? 0) - (bare[at] ?? 0)) >= MIN_CONTRAST) return true;
    }
    return false;
  };
  return words.filter(({ box }) => !differs(boxAround([toPixel(box.left, box.top), toPixel(box.right, box.bottom)])));
}

/** `isScan` is set if most of the text is what a scanner has read, and has put unseen over its picture of the page. */
export function visibleWords(all: readonly Word[], drawing: Drawing, page: number, view: Matrix) {
  const onPage = all.filter(({ box }) => touches(drawing.page, box));
  // A spreadsheet cuts a long text off at the end of its cell, and the rest must not reach the next cell's figure.
  for (const word of onPage) {
    const end = drawing.paints.get(word.object ?? 0)?.clip.right ?? Infinity;
    if (word.right === word.box.right && word.left < end && end < word.right) [word.right, word.box.right] = [end, end];
  }
  const covers = drawing.shapes.filter(({ kind }) => kind === 'fill' || kind === 'image').slice(-MAX_COVERS);
  const doubtful = onPage.filter((word) => isInDoubt(word, covers, drawing));
  if (doubtful.length === 0) return { words: onPage, isScan: false };

  // Of text that is printed twice, PDFium gives only the first, though it may be the second that shows.
  const given = new Set(all.map(({ object }) => object));
  const copies = [...drawing.paints.keys()].filter((object) => !given.has(object));
  const hidden = new Set(leavingNoMark(doubtful, copies, page, view));
  const ink = drawing.shapes.filter(({ kind }) => kind === 'image' || kind === 'curve').slice(-MAX_COVERS);
  const layer = [...hidden].filter(({ box }) => ink.some((shape) => touches(shape, box)));
  const lengthOf = (words: readonly Word[]) => sum(words, ({ text }) => text.length);
  const isScan = lengthOf(layer) > lengthOf(onPage) - lengthOf([...hidden]);
  if (isScan) for (const word of layer) hidden.delete(word);
  return { words: onPage.filter((word) => !hidden.has(word)), isScan };
}
