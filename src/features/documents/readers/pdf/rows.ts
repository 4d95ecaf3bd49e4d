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
export function toRows(pieces: readonly Span[]): Row[] {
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
