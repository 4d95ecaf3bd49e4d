import type { Box } from '../raster.ts';
import { marksIn, TALLEST } from './marks.ts';
import { crop, type Grey, overlapOf, scale, unionOf } from './pixels.ts';

/** The widest space inside a phrase, as a share of its height. */
const SPACE = 0.8;
const MIN_HEIGHT = 6;
const MARGIN = 4;
/** Letters this many pixels high have strokes as long as a border's. */
export const LARGE = 24;
const SHRINK = 3;
/** More than a screen full of text has. That is the grain of a photograph. */
const MOST = { marks: 20_000, strips: 1000 };

function joinSideBySide(marks: Box[]): Box[] {
  const done: Box[] = [];
  let open: Box[] = [];
  for (const mark of marks.sort((a, b) => a.x - b.x)) {
    const joined = [mark];
    open = open.filter((strip) => {
      const { across, down } = overlapOf(strip, mark);
      const [low, high] = [Math.min(strip.height, mark.height), Math.max(strip.height, mark.height)];
      const isSpeck = low < MIN_HEIGHT;
      const isBeside =
        down >= low * 0.6 && -across <= SPACE * Math.min(high, 2 * low + 4) && (isSpeck || high < 2.2 * low);
      const isAccent = isSpeck && across > 0 && down >= -1;
      if (isBeside || isAccent) joined.push(strip);
      else if (-across > 3 * strip.height + 10) done.push(strip);
      else return true;
      return false;
    });
    open.push(unionOf(joined));
  }
  return [...done, ...open];
}

/** The boxes of an image's phrases. */
export function stripsIn(image: Grey): Box[] {
  const marks = marksIn(image);
  if (marks.length > MOST.marks) return [];
  // Twice, because how wide a space may be is known only once a word has its full height.
  const strips = joinSideBySide(joinSideBySide(marks)).filter(
    ({ width, height }) => height >= MIN_HEIGHT && height <= TALLEST && width >= 3,
  );
  return strips.length > MOST.strips ? [] : strips;
}

/** The boxes of headings, whose strokes are as long as borders until the image is shrunk. */
export function largeStripsIn(image: Grey): Box[] {
  const whole = { x: 0, y: 0, width: image.width, height: image.height };
  return stripsIn(scale(image, 1 / SHRINK))
    .filter(({ width, height }) => height * SHRINK >= LARGE + 2 * SHRINK && width > height)
    .map(({ x, y, width, height }) => {
      const box = { x: x * SHRINK, y: y * SHRINK, width: (width + 1) * SHRINK, height: (height + 1) * SHRINK };
      const { across, down } = overlapOf(box, whole);
      return { ...box, width: across, height: down };
    });
}

/** A strip as Tesseract reads best: black on white, alone, with a margin, and about `height` pixels high. */
export function cutOut(image: Grey, box: Box, height: number) {
  const { data } = crop(image, box);
  const rim = data.filter((_, at) => at < box.width || at >= data.length - box.width || (at + 1) % box.width === 0);
  const ground = rim.sort()[rim.length >> 1] ?? 0;
  const sign = Math.sign(data.reduce((sum, value) => sum + value - ground, 0));
  const ink = data.map((value) => Math.max(0, (value - ground) * sign));
  const darkest = ink.reduce((most, value) => Math.max(most, value), 1);

  const width = box.width + 2 * MARGIN;
  const page = new Uint8Array(width * (box.height + 2 * MARGIN)).fill(255);
  ink.forEach((value, at) => {
    page[(Math.floor(at / box.width) + MARGIN) * width + (at % box.width) + MARGIN] = 255 - (255 * value) / darkest;
  });
  const factor = height / box.height;
  return {
    page: scale({ width, height: box.height + 2 * MARGIN, data: page }, factor),
    /** Where a word of the page is in the image. Tesseract's own heights are unreliable. */
    place(word: Box): Box {
      const within = (x: number) => Math.max(0, Math.min(box.width, Math.round(x / factor - MARGIN)));
      const [left, right] = [within(word.x), within(word.x + word.width)];
      return { ...box, x: box.x + left, width: Math.max(1, right - left) };
    },
  };
}
