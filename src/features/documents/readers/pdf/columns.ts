// Finds the columns of a table from the white space between them.
import { type Box, type Extent, middleOf, overlapOf, widthOf } from './geometry.ts';
import { isFigure, type Row, type Span, spanOf } from './layout.ts';

/** A stretch of the table's width in which no span starts or ends. */
interface Strip extends Extent {
  /** How many rows have text in it. */
  readonly crossings: number;
  /** How many rows have text on both sides of it, and none in it. */
  readonly partings: number;
}

function stripsOf(rows: readonly Row[]): Strip[] {
  const edges = [...new Set(rows.flat().flatMap(({ left, right }) => [Math.ceil(left), Math.floor(right)]))];
  return edges
    .sort((a, b) => a - b)
    .slice(1)
    .map((right, index) => {
      const left = edges[index] ?? right;
      const x = (left + right) / 2;
      const isOver = (span: Extent) => span.left < x && span.right > x;
      const around = rows.filter((row) => isOver({ left: row[0]?.left ?? x, right: row.at(-1)?.right ?? x }));
      const crossings = around.filter((row) => row.some(isOver)).length;
      return { left, right, crossings, partings: around.length - crossings };
    });
}

/** Where one column ends and the next begins: where no row has text, or many more rows have a gap than have text. */
export function boundariesOf(rows: readonly Row[]): number[] {
  const strips = stripsOf(rows);
  const boundaries = strips.filter(({ crossings }) => crossings === 0).map(middleOf);
  const gaps = rows.flatMap((row) =>
    row.slice(1).map(({ left }, at) => ({ left: row[at]?.right ?? left, right: left })),
  );
  for (const { left, right } of gaps.sort((a, b) => widthOf(a) - widthOf(b))) {
    if (boundaries.some((x) => x >= left - 1 && x <= right + 1)) continue;
    const [best] = strips
      .filter((strip) => middleOf(strip) > left && middleOf(strip) < right)
      .sort((a, b) => a.crossings - b.crossings || widthOf(b) - widthOf(a));
    if (best && best.crossings <= best.partings * 0.7) boundaries.push(middleOf(best));
  }
  // A wide space in a few labels makes no column, if more labels run on through it.
  const spans = rows.flat();
  return boundaries
    .sort((a, b) => a - b)
    .filter((x, at) => {
      const next = boundaries[at + 1] ?? Infinity;
      const own = spans.filter(({ left }) => left >= x && left < next);
      const through = spans.filter(({ left, right }) => left < x && right > x);
      return at > 0 || own.length * 2 > through.length || own.some(({ text }) => isFigure(text));
    });
}

/** Cuts spans between two words where a rule runs down, or where a boundary falls in a gap wider than a space. */
export function cutAt(row: Row, boundaries: readonly number[], rules: readonly Box[] = []): Row {
  return row.flatMap((span) => {
    const walls = rules.filter(
      ({ top, bottom, left }) => top < span.y && bottom > span.y - 2 && left > span.left && left < span.right,
    );
    if (walls.length === 0 && !boundaries.some((x) => x > span.left && x < span.right)) return span;
    const starts = span.words.flatMap((word, at) => {
      const before = span.words[at - 1];
      if (!before) return at;
      const isIn = (x: number) => x > before.right - 1 && x < word.left + 1;
      const isWide =
        word.left - before.right > word.size * 0.42 || (isFigure(before.text) && isFigure(word.text) && word.isSpaced);
      return walls.some(({ left }) => isIn(left)) || (isWide && boundaries.some(isIn)) ? at : [];
    });
    return starts.map((start, index) => spanOf(span.words.slice(start, starts[index + 1])));
  });
}

/** Parts a figure from the text that nearly touches it, if it ends just where other rows' figures do, in a column of their own. */
export function cutOffFigures(rows: readonly Row[]): Row[] {
  const alone = rows.flat().filter(({ text, words }) => words.length === 1 && isFigure(text));
  return rows.map((row) =>
    row.flatMap((span) => {
      const [before, last] = span.words.slice(-2);
      if (!before || !last || last.shift || !isFigure(last.text) || /^[$€£¥(−-]$/.test(before.text)) return span;
      const isSetApart = last.object !== before.object || last.left - before.right > last.size * 0.42;
      const isInColumn = alone.some(
        ({ left, right }) => Math.abs(right - last.right) < 1 && left > before.right - last.size,
      );
      const isLong = span.left < last.left - last.size * 6;
      return isSetApart && isInColumn && isLong ? [spanOf(span.words.slice(0, -1)), spanOf([last])] : span;
    }),
  );
}

/** Parts a figure that is set right from the next column's text, which starts just under its name and nearly touches it. */
export function cutAtNames(row: Row, names: Row): Row {
  return row.flatMap((span) => {
    const [first, second] = span.words;
    if (!first || !second || second.shift || !isFigure(first.text)) return span;
    const startsColumn = names.slice(1).some(({ left }) => Math.abs(left - second.left) < 0.2);
    return startsColumn ? [spanOf([first]), spanOf(span.words.slice(1))] : span;
  });
}

/** The width that the text of each column takes up, without the spans that cross into another. */
export function extentsOf(rows: readonly Row[], boundaries: readonly number[]): Extent[] {
  const slotOf = (x: number) => boundaries.filter((boundary) => boundary < x).length;
  const inside = rows.flat().filter(({ left, right }) => slotOf(left + 1) === slotOf(right - 1));
  return [...Map.groupBy(inside, (span) => slotOf(middleOf(span))).values()]
    .map((spans) => ({
      left: Math.min(...spans.map(({ left }) => left)),
      right: Math.max(...spans.map(({ right }) => right)),
    }))
    .sort((a, b) => a.left - b.left);
}

/** Two names that nearly touch seem one. This gives the place between them, if the values below stand in two stacks, far apart. */
export function boundaryWithin(column: Extent, spans: readonly Span[]): number[] {
  const own = spans.filter((span) => overlapOf(span, column) > 1).sort((a, b) => a.left - b.left);
  const values = own.filter(({ text }) => isFigure(text));
  const at = values.findIndex(
    ({ left, size }, index) => index > 0 && values.slice(0, index).every(({ right }) => left - right > size * 3),
  );
  const [before, after] = [values[at - 1], values[at]];
  if (!before || !after) return [];
  const words = own.find((name) => overlapOf(name, before) > 0 && overlapOf(name, after) > 0)?.words ?? [];
  const cut = words.findIndex((word) => middleOf(word) > before.right);
  const [last, first] = [words[cut - 1], words[cut]];
  return last && first ? [(last.right + first.left) / 2] : [];
}

/** The columns that something lies over, or else the nearest. */
export function columnsUnder(span: Extent, columns: readonly Extent[]): number[] {
  const overlaps = columns.map((column) => overlapOf(column, span));
  const under = overlaps.flatMap((overlap, at) => (overlap > 1 ? at : []));
  return under.length > 0 ? under : [overlaps.indexOf(Math.max(...overlaps))];
}

/**
 * A name that is set left above figures that are set right may not overlap them, and so seems a column of its own.
 * This joins such pairs. `unclear` are columns of values that could belong to the name on either side.
 */
export function joinNamesToValues(
  all: readonly Extent[],
  header: readonly Span[],
  body: readonly Span[],
  rules: readonly Box[],
) {
  const has = (spans: readonly Span[], column?: Extent) =>
    !!column && spans.some((span) => overlapOf(span, column) > 1);
  const isBareName = (column?: Extent) => has(header, column) && !has(body, column);
  const columns = [...all];
  const unclear: Extent[] = [];
  const nameless = all.filter((column) => !has(header, column));
  // Each pair that is settled may leave a neighbour with one choice.
  for (const values of [...nameless, ...nameless.toReversed(), ...nameless]) {
    const at = columns.indexOf(values);
    const isOpen = (name: Extent) => !rules.some(({ left }) => (left - middleOf(name)) * (left - middleOf(values)) < 0);
    const names =
      at < 0 ? [] : [columns[at - 1], columns[at + 1]].flatMap((it) => (it && isBareName(it) && isOpen(it) ? it : []));
    const [name] = names;
    if (name && names.length === 1) {
      const joined = { left: Math.min(name.left, values.left), right: Math.max(name.right, values.right) };
      columns.splice(Math.min(at, columns.indexOf(name)), 2, joined);
    } else if (name) unclear.push(values);
  }
  return { columns, unclear: unclear.filter((values) => columns.includes(values)) };
}

/** Parts a span into the words of each column, unless one of them lies over two. */
export function byColumn(span: Span, columns: readonly Extent[]): Span[] {
  if (span.words.some((word) => columnsUnder(word, columns).length > 1)) return [span];
  return [...Map.groupBy(span.words, (word) => columnsUnder(word, columns)[0]).values()].map(spanOf);
}
