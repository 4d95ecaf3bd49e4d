// Finds where text is in a grey raster, by its edges. A mark could be a letter, and a strip is a row of marks.
import { type Box, overlapOf, type Raster, scale, unionOf } from '../image/raster.ts';

/** The least step in brightness that is an edge. Text is well above it, and gradients and faint borders below. */
const CONTRAST = 30;
/** Straight edges this long belong to borders and underlines, since no letter of a control has one. */
const LONG_ACROSS = 24;
const LONG_DOWN = 14;
const MAX_HEIGHT = 48;

/** Set on a pixel that differs from the one to its left, or from the one above. */
const [SIDE, TOP] = [1, 2];

interface Shape extends Box {
  readonly pixels: readonly number[];
}

/** Edges are the same for dark text on light and for light on dark. */
function edgesOf({ width, data }: Raster): Uint8Array {
  const edges = new Uint8Array(data.length);
  for (let at = 0; at < data.length; at++) {
    const value = data[at] ?? 0;
    const side = at % width > 0 && Math.abs(value - (data[at - 1] ?? 0)) > CONTRAST;
    const top = at >= width && Math.abs(value - (data[at - width] ?? 0)) > CONTRAST;
    edges[at] = (side ? SIDE : 0) | (top ? TOP : 0);
  }
  return edges;
}

/** Flags the pixels of every straight edge of a kind that is at least `least` long. */
function straightEdges(edges: Uint8Array, kind: number, stride: number, least: number): Uint8Array {
  const straight = new Uint8Array(edges.length);
  const has = (at: number) => at >= 0 && at < edges.length && ((edges[at] ?? 0) & kind) !== 0;
  for (let start = 0; start < edges.length; start++) {
    if (!has(start) || has(start - stride)) continue;
    let end = start;
    while (has(end)) end += stride;
    if (end - start >= least * stride) for (let at = start; at < end; at += stride) straight[at] = 1;
  }
  return straight;
}

/** The groups of set pixels that touch. It clears the mask. */
function* shapesIn(mask: Uint8Array, width: number): Generator<Shape> {
  for (let start = 0; start < mask.length; start++) {
    if (!mask[start]) continue;
    mask[start] = 0;
    const pixels = [start];
    let [left, right, last] = [width, 0, start];
    for (const at of pixels) {
      const x = at % width;
      left = Math.min(left, x);
      right = Math.max(right, x);
      last = Math.max(last, at);
      for (let row = at - width; row <= at + width; row += width) {
        for (let next = x > 0 ? row - 1 : row; next <= (x < width - 1 ? row + 1 : row); next++) {
          if (next < 0 || !mask[next]) continue;
          mask[next] = 0;
          pixels.push(next);
        }
      }
    }
    const y = Math.floor(start / width);
    yield { x: left, y, width: right - left + 1, height: Math.floor(last / width) - y + 1, pixels };
  }
}

/** The boxes of whatever could be letters, with the borders of buttons, fields and tables left out. */
function marksIn(image: Raster): Box[] {
  const edges = edgesOf(image);
  const across = straightEdges(edges, TOP, 1, LONG_ACROSS);
  const down = straightEdges(edges, SIDE, image.width, LONG_DOWN);
  const marks: Box[] = [];
  const remains = new Uint8Array(edges.length);
  for (const { pixels, ...box } of shapesIn(edges.slice(), image.width)) {
    const isRule = box.width <= 3 && box.height > LONG_ACROSS - 4;
    if (box.height <= MAX_HEIGHT && !isRule && !pixels.some((at) => across[at])) marks.push(box);
    else for (const at of pixels) remains[at] = (edges[at] ?? 0) & ((across[at] ? 0 : TOP) | (down[at] ? 0 : SIDE));
  }
  // Letters that touched a border are dense with edges, unlike its rounded corners.
  for (const { pixels, ...box } of shapesIn(remains, image.width)) {
    const isDense = pixels.length > 0.3 * box.width * box.height;
    if (isDense && box.width >= 4 && box.height >= 7 && box.height <= MAX_HEIGHT) marks.push(box);
  }
  return marks;
}

/** The widest space inside a phrase, as a share of its height. */
const SPACE = 0.8;
const MIN_HEIGHT = 6;
/** Letters this many pixels high have strokes as long as a border's. */
export const LARGE_HEIGHT = 24;
const SHRINK = 3;
/** More than a screen full of text has. That is the grain of a photograph. */
const MAX_MARKS = 20_000;
const MAX_STRIPS = 1000;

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
export function stripsIn(image: Raster): Box[] {
  const marks = marksIn(image);
  if (marks.length > MAX_MARKS) return [];
  // Twice, because how wide a space may be is known only once a word has its full height.
  const strips = joinSideBySide(joinSideBySide(marks)).filter(
    ({ width, height }) => height >= MIN_HEIGHT && height <= MAX_HEIGHT && width >= 3,
  );
  return strips.length > MAX_STRIPS ? [] : strips;
}

/** The boxes of headings, whose strokes are as long as borders until the image is shrunk. */
export async function largeStripsIn(image: Raster): Promise<Box[]> {
  const whole = { x: 0, y: 0, width: image.width, height: image.height };
  return stripsIn(await scale(image, 1 / SHRINK))
    .filter(({ width, height }) => height * SHRINK >= LARGE_HEIGHT + 2 * SHRINK && width > height)
    .map(({ x, y, width, height }) => {
      const box = { x: x * SHRINK, y: y * SHRINK, width: (width + 1) * SHRINK, height: (height + 1) * SHRINK };
      const { across, down } = overlapOf(box, whole);
      return { ...box, width: across, height: down };
    });
}
