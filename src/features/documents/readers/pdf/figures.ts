// Finds a page's charts, diagrams and pictures, and the labels that belong to each.
import { quantile, sum } from '../../../../lib/statistics.ts';
import type { Drawing, Shape } from './drawing.ts';
import {
  areaOf,
  type Box,
  clustersOf,
  contains,
  heightOf,
  holdsMiddle,
  intersectionOf,
  overlapOf,
  touches,
  unionOf,
  widthOf,
} from './geometry.ts';
import { isFigure, rowsByDirection, type Span, wordsIn } from './layout.ts';
import type { Word } from './words.ts';

export interface Figure {
  readonly box: Box;
  readonly labels: readonly Word[];
}

type Placed = Span & { readonly box: Box };

// In points.
const MIN_SIDE = 45;
const MIN_AREA = 9000;
const MAX_GAP = 18;
/** Of the page's height, at its head and foot, where a picture is a logo or a banner. */
const MARGIN = 0.16;
/** Where words cover more of an area than this, the shapes there only adorn a text or a table. */
const MAX_TEXT_SHARE = 0.16;
const MAX_SHAPES = 5000;
const MAX_LABEL_WORDS = 7;
/** A frame with more words in it than a chart's axes and legend have is the page's. */
const MAX_FRAMED_WORDS = 70;
const CAPTION =
  /^(fig(ure|ura)?|chart|exhibit|table|graph|diagram|abb(ildung)?|图|図)\.?\s*[\dIVX]|^(sources?|notes?)\s*:/i;

/** Filled boxes of one thickness that start from one line and differ in length. Shaded cells do not differ, or hold text. */
function barsOf(shapes: readonly Shape[], words: readonly Word[]): Box[] {
  const fills = shapes.filter(({ kind, lightness }) => kind === 'fill' && lightness < 245);
  const series = (key: (bar: Box) => number[], length: (bar: Box) => number) =>
    [...Map.groupBy(fills, (bar) => key(bar).map(Math.round).join()).values()].filter((bars) => {
      if (new Set(bars.map((bar) => Math.round(length(bar) / 3))).size < Math.max(2, bars.length / 3)) return false;
      const inked = (bar: Box) => sum(words, ({ box }) => (holdsMiddle(bar, box) ? widthOf(box) : 0));
      const isShading = (bar: Box) =>
        inked(bar) > 0 && (length === heightOf ? widthOf(bar) > heightOf(bar) * 1.5 : inked(bar) > widthOf(bar) * 0.6);
      const isApart = bars.every((bar, at) => at === 0 || !touches(bar, bars[0] ?? bar, -1));
      return isApart && bars.filter(isShading).length < bars.length / 2;
    });
  const columns = series((bar) => [bar.bottom, widthOf(bar) / 2], heightOf);
  return [...columns, ...series((bar) => [bar.left, heightOf(bar) / 2], widthOf)].map(unionOf);
}

/** What is ordinary text wherever it stands: sentences with their short last lines, captions and headings. */
function proseAmong(spans: readonly Placed[]): Set<Placed> {
  const isLong = ({ text }: Span) => (text.match(/\p{L}{2,}|\p{Script=Han}/gu)?.length ?? 0) > MAX_LABEL_WORDS;
  const prose = new Set<Placed>();
  for (const span of spans) {
    const follows = (above: Placed) =>
      span.y > above.y &&
      span.y - above.y < span.size * 1.5 &&
      Math.abs(span.size - above.size) < 0.3 &&
      Math.abs(span.left - above.left) < span.size * 2;
    if (isLong(span) || CAPTION.test(span.text) || [...prose].some(follows)) prose.add(span);
  }
  return prose;
}

/** Whether a shape runs along a box or lies around it, and does not just end near it. */
function liesAlong(part: Box, box: Box, share: number): boolean {
  const shared = intersectionOf(part, box);
  return widthOf(shared) + 8 > widthOf(part) * share && heightOf(shared) + 8 > heightOf(part) * share;
}

/** Takes in the axes, grid and frame that touch a figure, but nothing that reaches into the text around it. */
function withFrame(core: Box, parts: readonly Box[], stops: readonly Box[], words: readonly Word[]): Box {
  let box = core;
  const around = words.filter((word) => !holdsMiddle(core, word.box));
  const outside = stops.filter((stop) => !holdsMiddle(core, stop));
  for (let round = 0, grew = true; grew && round < 6; round++) {
    grew = false;
    for (const part of parts) {
      if (!touches(box, part, 6) || contains(box, part) || !liesAlong(part, box, 0.2)) continue;
      const larger = unionOf([box, part]);
      if (outside.some((stop) => holdsMiddle(larger, stop))) continue;
      const gained = around.filter((word) => holdsMiddle(larger, word.box)).length;
      if (gained > MAX_FRAMED_WORDS / (liesAlong(part, box, 0.5) ? 1 : 5)) continue;
      [box, grew] = [larger, true];
    }
  }
  return box;
}

/** The short texts in a figure, and its ticks, axis titles and legend just outside. */
function labelsAround(box: Box, spans: readonly Placed[], maxSize: number): Placed[] {
  let labels = spans.filter((span) => holdsMiddle(box, span.box));
  for (let round = 0; round < 2; round++) {
    const reach = unionOf([box, ...labels.map((label) => label.box)]);
    const isNear = (span: Placed) => {
      const isBeside = overlapOf(span.box, reach) <= 0;
      const isAbove = span.box.bottom < box.top;
      const isFurther = (other: Placed) =>
        Math.abs(other.y - span.y) < 1 && (span.left < box.left ? other.right < span.left : other.left > span.right);
      // It ends a row of a table that stands beside the figure.
      if (isBeside && !isFigure(span.text) && spans.filter(isFurther).length > 1) return false;
      return span.size <= maxSize && touches(reach, span.box, span.size * (isBeside ? 2.5 : isAbove ? 0.6 : 1.3));
    };
    labels = spans.filter((span) => labels.includes(span) || isNear(span));
  }
  return labels;
}

/** `tables` are the boxes of the page's tables, whose words are not among `words`. */
export function figuresOf({ page, shapes: all }: Drawing, words: readonly Word[], tables: readonly Box[]): Figure[] {
  const isLarge = (box: Box) => Math.min(widthOf(box), heightOf(box)) >= MIN_SIDE && areaOf(box) >= MIN_AREA;
  const step = Math.ceil(all.length / MAX_SHAPES);
  const shapes = all.filter(
    (shape, at) =>
      (at % step === 0 || isLarge(shape)) && !tables.some((table) => contains(table, shape, 3) && !isLarge(shape)),
  );
  const isBackdrop = (shape: Box) => areaOf(shape) > areaOf(page) * 0.8;
  const curves = shapes.filter((shape) => shape.kind === 'curve' && !isBackdrop(shape));
  const images = shapes.filter(({ kind }) => kind === 'image');
  const marks = [...curves, ...barsOf(shapes, words)];
  if (marks.length + images.length === 0) return [];

  const spans = rowsByDirection(words)
    .flat(2)
    .map((span) => ({ ...span, box: unionOf(span.words.map(({ box }) => box)) }));
  const prose = proseAmong(spans);
  const short = spans.filter((span) => !prose.has(span));
  const stops = [...tables, ...[...prose].map(({ box }) => box)];
  const parts = shapes.filter((shape) => shape.kind !== 'image' && !isBackdrop(shape));
  const margin = heightOf(page) * MARGIN;
  const standsAlone = (box: Box) => {
    const inked = sum(words, (word) => (holdsMiddle(box, word.box) ? areaOf(word.box) : 0));
    const isInBody = box.bottom > page.top + margin && box.top < page.bottom - margin;
    return (
      isLarge(box) &&
      isInBody &&
      inked < areaOf(box) * MAX_TEXT_SHARE &&
      !tables.some((table) => holdsMiddle(table, box))
    );
  };
  const isDrawn = (box: Box) => {
    const inside = marks.filter((mark) => holdsMiddle(box, mark));
    const sentences = [...prose].filter((span) => holdsMiddle(box, span.box));
    // Bullets, ticks and round buttons stand in a column or two, where a plot's points and a diagram's arrows do not.
    const isScattered = new Set(inside.map(({ left }) => Math.round(left / 8))).size > 2;
    return sentences.length < 4 && (isScattered || sum(inside, areaOf) > areaOf(box) * 0.05);
  };
  const framed = clustersOf(marks, MAX_GAP)
    .slice(0, 200)
    .map((core) => withFrame(core, parts, stops, words));
  const drawn = clustersOf(framed, 0).filter((box) => standsAlone(box) && isDrawn(box));
  const pictures = clustersOf(
    images.filter((image) => !isBackdrop(image)),
    2,
  ).filter(standsAlone);
  const whole = images.filter((image) => isBackdrop(image) && words.length < 20).slice(0, 1);

  const maxSize =
    quantile(
      words.map(({ size }) => size),
      0.75,
    ) * 1.15;
  const taken = new Set<Placed>();
  const figures = drawn.flatMap((box) => {
    const labels = labelsAround(
      box,
      short.filter((span) => !taken.has(span)),
      maxSize,
    );
    // Shapes around a title or two are decoration, and those words are the page's own.
    if (labels.length < 3)
      return areaOf(box) > MIN_AREA * 2 && marks.filter((mark) => holdsMiddle(box, mark)).length > 2
        ? { box, labels: [] }
        : [];
    for (const label of labels) taken.add(label);
    return { box, labels: wordsIn(labels) };
  });
  const apart = [...pictures, ...whole].filter((box) => !figures.some((figure) => holdsMiddle(figure.box, box)));
  return [...figures, ...apart.map((box) => ({ box, labels: [] }))];
}
