// Finds a PDF page's rows and columns, from where its pieces of text are.
import type { PDFPageProxy } from 'unpdf/pdfjs';

/** Text on one baseline with no wide gap in it. `y` grows down the page. */
export interface Span {
  text: string;
  left: number;
  right: number;
  y: number;
  size: number;
}

/** Spans that share a baseline, from left to right. */
export type Row = readonly Span[];

// In ems. The narrowest gutter in common use is LaTeX's 10 points, beside type of 12.
const WORD_GAP = 0.15;
const SPAN_GAP = 0.75;

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;
export const isRightToLeft = (text: string): boolean => RIGHT_TO_LEFT.test(text);

const expandLigatures = (text: string) => text.replace(/[\uFB00-\uFDFF\uFE70-\uFEFC]/g, (it) => it.normalize('NFKC'));

function joinNeighbours(pieces: Span[]): Row {
  const spans: Span[] = [];
  const backwards = pieces.filter(({ text }) => isRightToLeft(text)).length > pieces.length / 2;
  let previous: Span | undefined;
  for (const piece of pieces.sort((a, b) => a.left - b.left)) {
    // Bold type is sometimes faked by printing twice.
    if (previous?.text === piece.text && piece.left - previous.left < piece.size / 10) continue;
    previous = piece;
    const span = spans.at(-1);
    const gap = span ? (piece.left - span.right) / Math.max(span.size, piece.size) : Infinity;
    if (!span || gap > SPAN_GAP) {
      spans.push({ ...piece });
      continue;
    }
    if (piece.text.length > span.text.length) Object.assign(span, { size: piece.size, y: piece.y });
    const space = gap > WORD_GAP ? ' ' : '';
    span.text = backwards ? piece.text + space + span.text : span.text + space + piece.text;
    span.right = Math.max(span.right, piece.right);
  }
  return spans;
}

/** Rows from the top down. Raised and lowered characters stay in the row that they belong to. */
function toRows(pieces: readonly Span[]): Row[] {
  const rows: Span[][] = [];
  let anchor: Span | undefined;
  for (const piece of pieces.toSorted((a, b) => a.y - b.y)) {
    if (anchor && piece.y - anchor.y < Math.min(anchor.size, piece.size) * 0.62) {
      rows.at(-1)?.push(piece);
      if (piece.size > anchor.size * 1.1) anchor = piece;
    } else {
      rows.push([piece]);
      anchor = piece;
    }
  }
  return rows.map(joinNeighbours);
}

/** A page's rows, once for each direction that its text runs in, each turned upright. The fullest is first. */
export async function rowsOf(page: PDFPageProxy): Promise<Row[][]> {
  const directions = new Map<number, Span[]>();
  for (const item of (await page.getTextContent()).items) {
    if (!('str' in item) || !item.str.trim()) continue;
    const [a = 1, b = 0, c = 0, d = 1, x = 0, y = 0]: number[] = item.transform;
    // Vertical writing runs down the page in columns from the right, as a page turned clockwise does.
    const vertical = item.dir === 'ttb';
    const turn = (Math.round((Math.atan2(b, a) * 12) / Math.PI) + (vertical ? 18 : 24)) % 24;
    const [cos, sin] = [Math.cos((turn * Math.PI) / 12), Math.sin((turn * Math.PI) / 12)];
    const left = x * cos + y * sin;
    const right = left + (vertical ? item.height : item.width);
    const pieces = directions.get(turn) ?? [];
    pieces.push({ text: expandLigatures(item.str), left, right, y: x * sin - y * cos, size: Math.hypot(c, d) || 1 });
    directions.set(turn, pieces);
  }
  return [...directions.values()].sort((a, b) => b.length - a.length).map(toRows);
}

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

/** Parts a page into regions that are each read from the top down, in the order that a person reads them. */
export function inReadingOrder(rows: readonly Row[]): (readonly Row[])[] {
  const gutter = longestGutter(rows);
  if (!gutter) return rows.length > 0 ? [rows] : [];
  const spans = rows.slice(gutter.start, gutter.end).flat();
  const sides = [spans.filter(({ left }) => left < gutter.x), spans.filter(({ left }) => left >= gutter.x)];
  if (spans.filter(({ text }) => isRightToLeft(text)).length > spans.length / 2) sides.reverse();
  return [rows.slice(0, gutter.start), ...sides.map(toRows), rows.slice(gutter.end)].flatMap(inReadingOrder);
}
