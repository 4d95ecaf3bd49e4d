import { isRightToLeft, type Row, type Span, toRows } from './rows.ts';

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

/** Parts a page into stretches that are each read from the top down, in the order that a person reads them. */
export function inReadingOrder(rows: readonly Row[]): (readonly Row[])[] {
  const gutter = longestGutter(rows);
  if (!gutter) return rows.length > 0 ? [rows] : [];
  const spans = rows.slice(gutter.start, gutter.end).flat();
  const sides = [spans.filter(({ left }) => left < gutter.x), spans.filter(({ left }) => left >= gutter.x)];
  if (spans.filter(({ text }) => isRightToLeft(text)).length > spans.length / 2) sides.reverse();
  return [rows.slice(0, gutter.start), ...sides.map(toRows), rows.slice(gutter.end)].flatMap(inReadingOrder);
}
