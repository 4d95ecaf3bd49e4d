// Reads one page: its words, then its tables and figures, and then the rest in the order of reading.

import { figureLine } from '../../../../lib/figures.ts';
import { quantile, sum } from '../../../../lib/statistics.ts';
import { withAlignedTables } from './aligned-tables.ts';
import { annotationsOf, describeComment } from './annotations.ts';
import type { Paragraph } from './content.ts';
import { type Drawing, drawingOf, type Rules, rulesOf } from './drawing.ts';
import { figuresOf } from './figures.ts';
import { withFields } from './forms.ts';
import { type Box, STEPS, touches, upright } from './geometry.ts';
import { type GlyphRun, glyphRunsOf } from './glyphs.ts';
import { visibleWords } from './hidden.ts';
import { inReadingOrder, rowsByDirection } from './layout.ts';
import { canReadScans, mayBeScan, recognise } from './ocr.ts';
import { paragraphsOf } from './paragraphs.ts';
import { pdfium } from './pdfium.ts';
import { ruledTablesOf } from './ruled-tables.ts';
import { markScripts, withFractions } from './scripts.ts';
import { markStruck, type Word, withoutCopies, wordAt, wordsOf } from './words.ts';

// A scan may have a little real text, such as a stamp or a page number.
const MAX_STAMP_CHARACTERS = 60;
/** A grid with text in this share of its cells is a table, whatever else is drawn in it. */
const FULL = 0.45;
const NO_RULES: Rules = { across: [], down: [] };

function mainDirection(runs: readonly GlyphRun[], page: number): number {
  const amounts = [...Map.groupBy(runs, ({ turn }) => turn)].map(([turn, own]) => ({
    turn,
    amount: sum(own, ({ glyphs }) => glyphs.length),
  }));
  const [most] = amounts.filter(({ turn }) => turn % (STEPS / 4) === 0).sort((a, b) => b.amount - a.amount);
  return most?.turn ?? (pdfium.FPDFPage_GetRotation(page) * STEPS) / 4;
}

/** Puts a stand-in in place of the words of each ruled table and figure. */
function withStandIns(all: readonly Word[], drawing: Drawing, rules: Rules, main: number, number: number): Word[] {
  const size =
    quantile(
      all.map((word) => word.size),
      0.5,
    ) || 10;
  const words = new Set(all);
  const standIns: Word[] = [];
  const replace = (box: Box, own: readonly Word[], paragraphs: Paragraph[]) => {
    for (const word of own) words.delete(word);
    standIns.push({ ...wordAt(box, size, main), paragraphs });
  };
  const grids = ruledTablesOf(rules, all, main);
  const full = grids.filter(({ fullness }) => fullness >= FULL);
  const inTables = new Set(full.flatMap((grid) => grid.words));
  const figures = figuresOf(
    drawing,
    all.filter((word) => !inTables.has(word)),
    full.map(({ box }) => box),
  );
  for (const { box, labels } of figures) {
    const text = rowsByDirection(labels)
      .flat(2)
      .map((span) => span.text)
      .join('; ');
    // Without labels, a second line would only repeat the first.
    if (text || figures.find((figure) => figure.labels.length === 0)?.box === box)
      replace(box, labels, [{ lines: [figureLine({ page: number }, text)] }]);
  }
  for (const grid of grids) {
    if (!full.includes(grid) && figures.some(({ box, labels }) => labels.length > 0 && touches(box, grid.box, -3)))
      continue;
    replace(grid.box, grid.words, [...grid.titles.map((lines) => ({ lines })), { lines: [], table: grid.table }]);
  }
  return [...words, ...standIns];
}

/** `isUnread` is set on a scan that Tesseract is not there to read. */
export async function readPage(page: number, number: number, form: number) {
  const runs = glyphRunsOf(page);
  const main = mainDirection(runs, page);
  const view = upright(main);
  const drawing = drawingOf(page, view);
  const rules = rulesOf(drawing.shapes);
  const { fields, comments, strikeOuts } = annotationsOf(page, form, view);
  const inked = rulesOf(drawing.shapes.filter(({ lightness }) => lightness < 200)).across;
  markStruck(
    runs.filter(({ turn }) => turn === main),
    inked,
    strikeOuts,
  );

  const visible = visibleWords(wordsOf(runs, main), drawing, page, view);
  const printed = withFractions(withoutCopies(visible.words), inked);
  // The sizes and baselines that a scanner gives are only guesses.
  if (!visible.isScan) markScripts(printed);
  const isBareScan =
    !visible.isScan && mayBeScan(drawing) && sum(printed, ({ text }) => text.length + 1) <= MAX_STAMP_CHARACTERS;
  const recognised = isBareScan && canReadScans ? await recognise(page, drawing) : [];
  const isUnread = isBareScan && !canReadScans;

  const filled = withFields(printed, fields, main);
  const isScan = visible.isScan || isUnread || sum(recognised, ({ lines }) => lines.length) > 0;
  const words = withStandIns(filled, isScan ? { ...drawing, shapes: [] } : drawing, rules, main, number);
  const paragraphs = rowsByDirection(words).flatMap((rows) => {
    const own = rows[0]?.[0]?.words[0]?.turn === main ? rules : NO_RULES;
    return paragraphsOf(inReadingOrder(rows).map((region) => withAlignedTables(region, own)));
  });
  const notes = comments.map((comment) => ({ lines: [describeComment(comment, printed)] }));
  return { paragraphs: [...paragraphs, ...recognised, ...notes], isUnread };
}
