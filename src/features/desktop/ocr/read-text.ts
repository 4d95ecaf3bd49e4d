// Reads the text of a grey raster. Tesseract's own layout analysis loses small text among borders, so it is only a fallback.
import type { Context } from 'heddle/pack';
import { type Box, crop, overlapOf, type Raster, scale, unionOf } from '../image/raster.ts';
import { recognise, type Word } from './tesseract.ts';
import { LARGE_HEIGHT, largeStripsIn, stripsIn } from './text-boxes.ts';

/** Words that stand together on a line, such as the label of one control. */
export type Phrase = readonly Word[];

/** Ways to read a strip, best first. What one misreads, the next often gets right. */
export const READINGS = [
  { height: 36, mode: 'line' },
  { height: 24, mode: 'raw' },
] as const;

/** Fewer strips than this are not worth a second process. */
const BATCH = 20;
/** The least confidence for a reading that stands in for that of a strip. */
const CLEAR_CONFIDENCE = 80;
/** A page at about 200 dots to the inch. More costs time, and in a photograph adds only grain. */
const MAX_PIXELS = 3.7e6;
const MARGIN = 4;

/** A strip as Tesseract reads best: black on white, alone, with a margin, and about `height` pixels high. */
async function cutOut(image: Raster, box: Box, height: number) {
  const data = new Uint8Array((await crop(image, box)).data);
  const rim = data.filter((_, at) => at < box.width || at >= data.length - box.width || (at + 1) % box.width === 0);
  const background = rim.sort()[rim.length >> 1] ?? 0;
  const sign = Math.sign(data.reduce((sum, value) => sum + value - background, 0));
  const ink = data.map((value) => Math.max(0, (value - background) * sign));
  const darkest = ink.reduce((most, value) => Math.max(most, value), 1);

  const width = box.width + 2 * MARGIN;
  const page = new Uint8Array(width * (box.height + 2 * MARGIN)).fill(255);
  ink.forEach((value, at) => {
    page[(Math.floor(at / box.width) + MARGIN) * width + (at % box.width) + MARGIN] = 255 - (255 * value) / darkest;
  });
  const factor = height / box.height;
  return {
    page: await scale({ width, height: box.height + 2 * MARGIN, data: page }, factor),
    /** Where a word of the page is in the image. Tesseract's own heights are unreliable. */
    place(word: Box): Box {
      const within = (x: number) => Math.max(0, Math.min(box.width, Math.round(x / factor - MARGIN)));
      const [left, right] = [within(word.x), within(word.x + word.width)];
      return { ...box, x: box.x + left, width: Math.max(1, right - left) };
    },
  };
}

/** Reads each strip by itself, so that neither borders nor its neighbours' colours get in the way. */
export async function readStrips(
  image: Raster,
  strips: readonly Box[],
  { height, mode }: (typeof READINGS)[number],
  ctx: Context,
): Promise<Phrase[]> {
  const cuts = await Promise.all(strips.map((box) => cutOut(image, box, height)));
  const batches = Map.groupBy(cuts, (_, index) => (cuts.length > BATCH ? index % 2 : 0));
  const read = [...batches.values()].map(async (batch) => {
    const pages = await recognise(
      batch.map(({ page }) => page),
      mode,
      ctx,
    );
    return batch.map(({ place }, index) =>
      (pages[index] ?? []).flat().map((word) => ({ ...word, box: place(word.box) })),
    );
  });
  return (await Promise.all(read)).flat().filter((phrase) => phrase.length > 0);
}

/** Rows from the top, each from the left. */
export function inReadingOrder<T extends { readonly box: Box }>(items: readonly T[]): T[] {
  const rows: T[][] = [];
  for (const item of items.toSorted((a, b) => a.box.y - b.box.y)) {
    const first = rows.at(-1)?.[0]?.box;
    if (first && overlapOf(first, item.box).down > Math.min(first.height, item.box.height) / 2) rows.at(-1)?.push(item);
    else rows.push([item]);
  }
  return rows.flatMap((row) => row.sort((a, b) => a.box.x - b.box.x));
}

export interface Label {
  readonly text: string;
  readonly box: Box;
}

export const labelOf = (phrase: Phrase): Label => ({
  text: phrase.map(({ text }) => text).join(' '),
  box: unionOf(phrase.map(({ box }) => box)),
});

const confidenceOf = (phrase: Phrase) => phrase.reduce((sum, word) => sum + word.confidence, 0) / phrase.length;

/** Icons and textures are read as a few doubtful characters. */
const isLegible = (phrase: Phrase) => confidenceOf(phrase) >= (labelOf(phrase).text.length > 3 ? 40 : 70);

/** Reads by Tesseract's own layout, which suits scans, photographs and large letters. */
async function readScattered(image: Raster, ctx: Context): Promise<Phrase[]> {
  return (await recognise([image], 'scattered', ctx)).flat().filter((phrase) => phrase.length > 0 && isLegible(phrase));
}

export function covers(a: Pick<Label, 'box'>, b: Pick<Label, 'box'>): boolean {
  const { across, down } = overlapOf(a.box, b.box);
  return across > 0 && down > Math.min(a.box.height, b.box.height) / 2;
}

const isClear = (phrase: Phrase) => confidenceOf(phrase) >= CLEAR_CONFIDENCE;

/** What the small strips miss: `large` letters, and the `rest` that Tesseract's own layout finds. */
export async function readAround(image: Raster, ctx: Context): Promise<{ large: Phrase[]; rest: Phrase[] }> {
  const [headings, page] = await Promise.all([
    largeStripsIn(image).then((strips) => readStrips(image, strips, READINGS[0], ctx)),
    readScattered(image, ctx),
  ]);
  const isLarge = (phrase: Phrase) => phrase.some(({ box, text }) => box.height >= LARGE_HEIGHT && text.length > 2);
  // A line of small text in its button can pass for a heading, but does not fill it.
  const fills = ({ box, text }: Label) => box.width > (text.length * box.height) / 3.5;
  return {
    large: [...headings, ...page].filter((phrase) => isClear(phrase) && isLarge(phrase) && fills(labelOf(phrase))),
    rest: page,
  };
}

/** All the text, in reading order. */
export async function readAllText(whole: Raster, ctx: Context): Promise<Label[]> {
  const image = await scale(whole, Math.min(1, Math.sqrt(MAX_PIXELS / whole.data.length)));
  const [small, { large, rest }] = await Promise.all([
    readStrips(image, stripsIn(image), READINGS[0], ctx),
    readAround(image, ctx),
  ]);
  // Tesseract's own layout finds a letter or two in any texture.
  const page = (small.length > 0 ? rest.filter(isClear) : rest).filter((phrase) => labelOf(phrase).text.length > 2);
  const labels: Label[] = [];
  for (const label of [...large, ...small.filter(isLegible), ...page].map(labelOf)) {
    if (!labels.some((other) => covers(other, label))) labels.push(label);
  }
  const back = (length: number) => Math.round((length * whole.width) / image.width);
  return inReadingOrder(labels).map(({ text, box: { x, y, width, height } }) => ({
    text,
    box: { x: back(x), y: back(y), width: back(width), height: back(height) },
  }));
}
