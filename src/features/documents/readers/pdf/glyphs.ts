// A page's letters, with where each is.
import { quantile } from '../../../../lib/statistics.ts';
import { inSymbolFont } from '../parsing/symbol-fonts.ts';
import { matrixAt } from './drawing.ts';
import { type Extent, type Point, STEPS, upright, widthOf } from './geometry.ts';
import { doubleAt, floatAt, pdfium, scratch, textFrom } from './pdfium.ts';

/** Its place is given as if the page were turned to make it upright. */
export interface Glyph extends Extent {
  text: string;
  /** Of the baseline. */
  y: number;
  readonly isSpaced: boolean;
  isStruck?: boolean;
}

/** The glyphs of one text object, which share a font and a direction. */
export interface GlyphRun {
  readonly object: number;
  readonly glyphs: Glyph[];
  readonly font: string;
  size: number;
  turn: number;
}

/** PDFium's code for a hyphen that ends a line. */
const LAST_HYPHEN = 2;
const LIGATURE = /[\uFB00-\uFDFF\uFE70-\uFEFC]/;
const IDEOGRAPH = /[\u3000-\u9FFF\uAC00-\uD7AF\uFF00-\uFFEF]/;

function textOf(code: number, font: string): string {
  if (code === LAST_HYPHEN || code === 0xfffe) return '-';
  if (code < 0x20 || code > 0x10ffff) return '\uFFFD';
  const text = String.fromCodePoint(code);
  if (code < 0xe000) return text;
  if (LIGATURE.test(text)) return text.normalize('NFKC');
  // A font's name has a prefix and a style, as in ABCDEF+Wingdings2-Regular.
  const [, family, number] = /(symbol|w(?:ing|eb)dings) ?([23])?/i.exec(font) ?? [];
  return inSymbolFont(text, number ? `${family} ${number}` : family);
}

const isSpace = (code: number) =>
  code === 0x20 || code === 9 || code === 0xa0 || code === 0x3000 || (code >= 0x2000 && code <= 0x200a);

/** Vertical writing runs down the page in columns from the right, as a page turned clockwise does. */
function turnIfVertical(run: GlyphRun): void {
  const [first, last] = [run.glyphs[0], run.glyphs.at(-1)];
  if (!first || !last || last.y - first.y <= Math.abs(last.left - first.left) + run.size / 2) return;
  if (!run.glyphs.some(({ text }) => IDEOGRAPH.test(text))) return;
  run.turn = (run.turn + (STEPS * 3) / 4) % STEPS;
  const y = -first.left;
  for (const glyph of run.glyphs) Object.assign(glyph, { left: glyph.y - run.size, right: glyph.y, y });
}

/** A font that is drawn by the file itself, as old TeX's are, may have any scale, and so its size says nothing. */
function mendSizes(runs: readonly GlyphRun[]): void {
  const unnamed = runs.filter(({ font }) => !font);
  for (const [size, alike] of Map.groupBy(unnamed, (run) => run.size)) {
    const width = quantile(
      alike.flatMap(({ glyphs }) => glyphs.map(widthOf)),
      0.5,
    );
    if (width > size * 1.5 || (width > 0 && width < size / 8)) for (const run of alike) run.size = width * 2;
  }
}

export function glyphRunsOf(page: number): GlyphRun[] {
  const text = pdfium.FPDFText_LoadPage(page);
  const runs: GlyphRun[] = [];
  const fonts = new Map<number, string>();
  let [cos, sin]: Point = [1, 0];

  function startRun(object: number, index: number): GlyphRun {
    const handle = pdfium.FPDFTextObj_GetFont(object);
    const font = fonts.get(handle) ?? textFrom((...to) => pdfium.FPDFFont_GetBaseFontName(handle, ...to), 'latin1');
    fonts.set(handle, font);
    pdfium.FPDFText_GetMatrix(text, index, scratch);
    const [a, b, c, d] = matrixAt();
    const scale = pdfium.FPDFText_GetFontSize(text, index);
    const turn = (Math.round((Math.atan2(b * scale, a * scale) * STEPS) / 2 / Math.PI) + STEPS) % STEPS;
    [cos, sin] = upright(turn);
    const run = { object, glyphs: [], font, turn, size: Math.abs(scale * (c * sin - d * cos)) || 1 };
    runs.push(run);
    return run;
  }

  let isSpaced = false;
  for (let index = 0, count = pdfium.FPDFText_CountChars(text); index < count; index++) {
    const code = pdfium.FPDFText_GetUnicode(text, index);
    if (isSpace(code)) isSpaced = true;
    const isBlank = isSpace(code) || code === 10 || code === 13 || code === 0x200b || code === 0xfeff;
    const object = isBlank ? 0 : pdfium.FPDFText_GetTextObject(text, index);
    if (!object) continue;
    const last = runs.at(-1);
    const run = last?.object === object ? last : startRun(object, index);
    pdfium.FPDFText_GetCharOrigin(text, index, scratch + 16, scratch + 24);
    pdfium.FPDFText_GetLooseCharBox(text, index, scratch);
    const [x, y] = [doubleAt(2), doubleAt(3)];
    const left = x * cos + y * sin;
    const right = floatAt(cos > 0 ? 2 : 0) * cos + floatAt(sin > 0 ? 1 : 3) * sin;
    run.glyphs.push({
      text: textOf(code, run.font),
      left,
      right: Math.max(left, right),
      y: x * sin - y * cos,
      isSpaced,
    });
    isSpaced = false;
  }
  pdfium.FPDFText_ClosePage(text);
  runs.forEach(turnIfVertical);
  mendSizes(runs);
  return runs;
}
