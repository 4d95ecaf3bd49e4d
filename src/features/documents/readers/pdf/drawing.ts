// What is drawn on a page besides its letters: rules, filled areas, curves and images.
import {
  apply,
  type Box,
  boxAround,
  heightOf,
  intersectionOf,
  type Matrix,
  multiply,
  type Point,
  touches,
  transform,
  widthOf,
} from './geometry.ts';
import { bytesAt, floatAt, intAt, pdfium, scratch, withFour } from './pdfium.ts';

export interface Shape extends Box {
  /** An `outline` is a box that is drawn with lines, whose sides are rules too. A `curve` is any other path. */
  readonly kind: 'rule' | 'fill' | 'outline' | 'curve' | 'image';
  /** A later one is painted over an earlier. */
  readonly order: number;
  /** From 0 for black to 255. */
  readonly lightness: number;
}

/** How a text object is painted. */
export interface Paint {
  readonly order: number;
  readonly lightness: number;
  readonly clip: Box;
  /** Set if it has no ink, or is on a layer that may be switched off. */
  readonly isDoubtful: boolean;
}

export interface Drawing {
  readonly page: Box;
  readonly shapes: readonly Shape[];
  /** By the handle of each text object. */
  readonly paints: ReadonlyMap<number, Paint>;
}

const OBJECT = { text: 1, path: 2, image: 3, form: 5 };
const SEGMENT = { curve: 1, move: 2 };
const INVISIBLE_MODES = [3, 7];
const MAX_RULE_WIDTH = 3;
/** A longer path is a map or a plot, and only its bounds matter. */
const MAX_SEGMENTS = 2000;
/** A rounded corner is no larger than this. */
const MAX_CORNER = 14;

/** How many of a page's last areas are looked at for what they hide. */
export const MAX_COVERS = 3000;

const isAcross = (rule: Box): boolean => widthOf(rule) > heightOf(rule);

export const boxAt = (matrix: Matrix): Box =>
  transform(matrix, { left: floatAt(0), top: floatAt(1), right: floatAt(2), bottom: floatAt(3) });

export const matrixAt = (): Matrix => [floatAt(0), floatAt(1), floatAt(2), floatAt(3), floatAt(4), floatAt(5)];

function pointOf(segment: number, matrix: Matrix): Point {
  pdfium.FPDFPathSegment_GetPoint(segment, scratch, scratch + 4);
  return apply(matrix, floatAt(0), floatAt(1));
}

function colourOf(object: number, isFilled: boolean) {
  const isKnown = withFour(isFilled ? pdfium.FPDFPageObj_GetFillColor : pdfium.FPDFPageObj_GetStrokeColor, object);
  if (!isKnown) return { lightness: 128, isClear: false };
  return { lightness: 0.3 * intAt(0) + 0.59 * intAt(1) + 0.11 * intAt(2), isClear: intAt(3) < 8 };
}

function clipOf(object: number, matrix: Matrix, outer: Box): Box {
  const paths = pdfium.FPDFPageObj_GetClipPath(object);
  let clip = outer;
  for (let path = pdfium.FPDFClipPath_CountPaths(paths) - 1; path >= 0; path--) {
    const length = pdfium.FPDFClipPath_CountPathSegments(paths, path);
    if (length < 1 || length > 20) continue;
    const points = Array.from({ length }, (_, at) =>
      pointOf(pdfium.FPDFClipPath_GetPathSegment(paths, path, at), matrix),
    );
    clip = intersectionOf(clip, boxAround(points));
  }
  return clip;
}

function isOnLayer(object: number): boolean {
  for (let index = pdfium.FPDFPageObj_CountMarks(object) - 1; index >= 0; index--) {
    pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(object, index), scratch + 4, 8, scratch);
    if (intAt(0) === 6 && bytesAt(scratch + 4, 4).toString('utf16le') === 'OC') return true;
  }
  return false;
}

type Part = Box & Pick<Shape, 'kind'>;

/** Each piece of a path: its box, its straight sides that run across or down, and whether it has little else. */
function subpathsOf(object: number, matrix: Matrix, length: number) {
  const subpaths: { points: Point[]; sides: Box[]; slant: number }[] = [];
  for (let index = 0; index < length; index++) {
    const segment = pdfium.FPDFPath_GetPathSegment(object, index);
    const [type, point] = [pdfium.FPDFPathSegment_GetType(segment), pointOf(segment, matrix)];
    const subpath = subpaths.at(-1);
    if (type === SEGMENT.move || !subpath) {
      subpaths.push({ points: [point], sides: [], slant: 0 });
      continue;
    }
    const side = boxAround([subpath.points.at(-1) ?? point, point]);
    const [width, height] = [widthOf(side), heightOf(side)];
    if (type !== SEGMENT.curve && Math.min(width, height) < 0.8) subpath.sides.push(side);
    else subpath.slant += width + height;
    subpath.points.push(point);
  }
  return subpaths.map(({ points, sides, slant }) => {
    const box = boxAround(points);
    const isSquare =
      slant === 0 || (slant < MAX_CORNER * 8 && slant < widthOf(box) + heightOf(box) && sides.length > 2);
    return { box, sides, isSquare };
  });
}

function partsOf(object: number, matrix: Matrix, isFilled: boolean, isStroked: boolean): Part[] {
  return subpathsOf(object, matrix, pdfium.FPDFPath_CountSegments(object)).flatMap(
    ({ box, sides, isSquare }): Part[] => {
      const [thin, long] = [Math.min(widthOf(box), heightOf(box)), Math.max(widthOf(box), heightOf(box))];
      if (long === 0) return [];
      if (thin <= MAX_RULE_WIDTH && (isSquare || long > thin * 4)) return [{ ...box, kind: 'rule' }];
      if (!isSquare) return [{ ...box, kind: 'curve' }];
      const rules = isStroked ? sides.map((side): Part => ({ ...side, kind: 'rule' })) : [];
      return [{ ...box, kind: isFilled ? 'fill' : 'outline' }, ...rules];
    },
  );
}

/** `view` takes the PDF's coordinates to those of the result. */
export function drawingOf(handle: number, view: Matrix): Drawing {
  const shapes: Shape[] = [];
  const paints = new Map<number, Paint>();
  let order = 0;
  pdfium.FPDF_GetPageBoundingBox(handle, scratch);
  const page = boxAt(view);

  function visit(object: number, outer: Matrix, outerClip: Box, isLayered: boolean): void {
    const type = pdfium.FPDFPageObj_GetType(object);
    const clip = clipOf(object, outer, outerClip);
    const add = (part: Part, lightness: number) => {
      const box = intersectionOf(part, clip);
      if (widthOf(box) >= 0 && heightOf(box) >= 0) shapes.push({ ...box, kind: part.kind, order, lightness });
    };
    const whole = (kind: Shape['kind']): Part => {
      withFour(pdfium.FPDFPageObj_GetBounds, object);
      return { ...boxAt(outer), kind };
    };
    const ownMatrix = () => (pdfium.FPDFPageObj_GetMatrix(object, scratch) ? multiply(outer, matrixAt()) : outer);
    order++;
    if (type === OBJECT.text) {
      const { lightness, isClear } = colourOf(object, true);
      const hasNoInk = isClear || INVISIBLE_MODES.includes(pdfium.FPDFTextObj_GetTextRenderMode(object));
      paints.set(object, { order, lightness, clip, isDoubtful: hasNoInk || isLayered || isOnLayer(object) });
    } else if (type === OBJECT.image) {
      const image = whole('image');
      add(Math.min(widthOf(image), heightOf(image)) < 1.5 ? { ...image, kind: 'rule' } : image, 128);
    } else if (type === OBJECT.path) {
      pdfium.FPDFPath_GetDrawMode(object, scratch, scratch + 4);
      const [hasFill, hasStroke] = [intAt(0) !== 0, intAt(1) !== 0];
      const [fill, stroke] = [colourOf(object, true), colourOf(object, false)];
      const [isFilled, isStroked] = [hasFill && !fill.isClear, hasStroke && !stroke.isClear];
      if (!isFilled && !isStroked) return;
      const isLong = pdfium.FPDFPath_CountSegments(object) > MAX_SEGMENTS;
      for (const part of isLong ? [whole('curve')] : partsOf(object, ownMatrix(), isFilled, isStroked))
        add(part, (isStroked && (part.kind === 'rule' || !isFilled) ? stroke : fill).lightness);
    } else if (type === OBJECT.form) {
      const [matrix, isInLayer] = [ownMatrix(), isLayered || isOnLayer(object)];
      for (let index = 0, count = pdfium.FPDFFormObj_CountObjects(object); index < count; index++)
        visit(pdfium.FPDFFormObj_GetObject(object, index), matrix, clip, isInLayer);
    }
  }

  for (let index = 0, count = pdfium.FPDFPage_CountObjects(handle); index < count; index++)
    visit(pdfium.FPDFPage_GetObject(handle, index), view, page, false);
  return { page, shapes, paints };
}

const flip = ({ left, right, top, bottom }: Box): Box => ({ left: top, right: bottom, top: left, bottom: right });

function joinAcross(rules: readonly Box[]): Box[] {
  const lines: Box[][] = [];
  const flat = rules.map(({ left, right, top, bottom }) => ({ left, right, top: (top + bottom) / 2, bottom: 0 }));
  for (const rule of flat.sort((a, b) => a.top - b.top)) {
    const y = lines.at(-1)?.[0]?.top ?? -Infinity;
    if (rule.top - y < 1) lines.at(-1)?.push({ ...rule, top: y, bottom: y });
    else lines.push([{ ...rule, bottom: rule.top }]);
  }
  const joined: Box[] = [];
  for (const rule of lines.flatMap((line) => line.sort((a, b) => a.left - b.left))) {
    const last = joined.at(-1);
    if (last?.top === rule.top && rule.left - last.right < 2.5) last.right = Math.max(last.right, rule.right);
    else joined.push(rule);
  }
  return joined.filter((rule) => widthOf(rule) > 2);
}

/** The parts of a rule that no later area is painted over, as a spreadsheet's merged cell is over its grid. */
function uncovered(rule: Shape, fills: readonly Shape[]): Box[] {
  const turn = isAcross(rule) ? (box: Box) => box : flip;
  const line = turn(rule);
  let parts = [line];
  for (const fill of fills) {
    if (fill.order < rule.order || !touches(fill, rule)) continue;
    const { left, right, top, bottom } = turn(fill);
    if (top > line.top - 2 || bottom < line.bottom + 2) continue;
    parts = parts
      .flatMap((part) => [
        { ...part, right: Math.min(part.right, left) },
        { ...part, left: Math.max(part.left, right) },
      ])
      .filter(isAcross);
  }
  return parts.map(turn);
}

export interface Rules {
  readonly across: readonly Box[];
  readonly down: readonly Box[];
}

/** Rules as lines of no width, with those that are drawn in pieces made whole. */
export function rulesOf(shapes: readonly Shape[]): Rules {
  const fills = shapes.filter(({ kind }) => kind === 'fill').slice(-MAX_COVERS);
  const rules = shapes.flatMap((shape) => (shape.kind === 'rule' ? uncovered(shape, fills) : []));
  return {
    across: joinAcross(rules.filter(isAcross)),
    down: joinAcross(rules.filter((rule) => !isAcross(rule)).map(flip)).map(flip),
  };
}
