// Places on a page, in points. `y` grows down the page.

export interface Extent {
  left: number;
  right: number;
}

export interface Box extends Extent {
  top: number;
  bottom: number;
}

export const widthOf = ({ left, right }: Extent): number => right - left;
export const heightOf = ({ top, bottom }: Box): number => bottom - top;
export const areaOf = (box: Box): number => Math.max(0, widthOf(box)) * Math.max(0, heightOf(box));
export const middleOf = ({ left, right }: Extent): number => (left + right) / 2;

/** How much of their width two things share. It is negative by the size of a gap between them. */
export const overlapOf = (a: Extent, b: Extent): number => Math.min(a.right, b.right) - Math.max(a.left, b.left);

export const touches = (a: Box, b: Box, gap = 0): boolean =>
  a.left <= b.right + gap && b.left <= a.right + gap && a.top <= b.bottom + gap && b.top <= a.bottom + gap;

export const contains = (outer: Box, { left, right, top, bottom }: Box, slack = 0): boolean =>
  left >= outer.left - slack &&
  right <= outer.right + slack &&
  top >= outer.top - slack &&
  bottom <= outer.bottom + slack;

export function holdsMiddle(outer: Box, inner: Box): boolean {
  const [x, y] = [middleOf(inner), (inner.top + inner.bottom) / 2];
  return x >= outer.left && x <= outer.right && y >= outer.top && y <= outer.bottom;
}

export function unionOf(boxes: readonly Box[]): Box {
  const all = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  for (const { left, right, top, bottom } of boxes) {
    all.left = Math.min(all.left, left);
    all.right = Math.max(all.right, right);
    all.top = Math.min(all.top, top);
    all.bottom = Math.max(all.bottom, bottom);
  }
  return all;
}

export const intersectionOf = (a: Box, b: Box): Box => ({
  left: Math.max(a.left, b.left),
  right: Math.min(a.right, b.right),
  top: Math.max(a.top, b.top),
  bottom: Math.min(a.bottom, b.bottom),
});

export type Point = readonly [x: number, y: number];
export type Matrix = readonly [a: number, b: number, c: number, d: number, e: number, f: number];

export const apply = ([a, b, c, d, e, f]: Matrix, x: number, y: number): Point => [
  a * x + c * y + e,
  b * x + d * y + f,
];

export function multiply(outer: Matrix, [a, b, c, d, e, f]: Matrix): Matrix {
  const linear: Matrix = [outer[0], outer[1], outer[2], outer[3], 0, 0];
  return [...apply(linear, a, b), ...apply(linear, c, d), ...apply(outer, e, f)];
}

export const boxAround = (points: readonly Point[]): Box =>
  unionOf(points.map(([x, y]) => ({ left: x, right: x, top: y, bottom: y })));

export const transform = (matrix: Matrix, { left, right, top, bottom }: Box): Box =>
  boxAround([left, right].flatMap((x) => [apply(matrix, x, top), apply(matrix, x, bottom)]));

/** A direction of text is a number of steps of 15 degrees, against the clock. */
export const STEPS = 24;

/** Takes a PDF's own coordinates to those in which text of this direction is upright. It is its own inverse. */
export function upright(turn: number): Matrix {
  const angle = (turn * 2 * Math.PI) / STEPS;
  return [Math.cos(angle), Math.sin(angle), Math.sin(angle), -Math.cos(angle), 0, 0];
}

/** The boxes around groups of boxes that lie within `gap` of each other. */
export function clustersOf(boxes: readonly Box[], gap: number): Box[] {
  let clusters: Box[] = [];
  for (let box of boxes) {
    for (;;) {
      const near = clusters.filter((cluster) => touches(cluster, box, gap));
      if (near.length === 0) break;
      clusters = clusters.filter((cluster) => !near.includes(cluster));
      box = unionOf([box, ...near]);
    }
    clusters.push(box);
  }
  return clusters;
}
