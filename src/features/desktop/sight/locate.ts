import type { Context } from 'heddle/pack';
import type { Box, Raster } from '../raster.ts';
import { matchesIn, SURE } from './match.ts';
import { toGrey } from './pixels.ts';
import { covers, inReadingOrder, type Label, labelOf, READINGS, readAround, readStrips } from './read.ts';
import { stripsIn } from './strips.ts';

/** No letter is wider than this many times its line's height, or narrower than that, icons beside it included. */
const [WIDEST, NARROWEST] = [1.3, 0.15];

/** Where a label is: the equally best matches, in reading order. Throws if Tesseract is missing. */
export async function locate(raster: Raster, text: string, ctx: Context): Promise<Label[]> {
  const image = toGrey(raster);
  const letters = text.match(/[\p{L}\p{N}]/gu)?.length ?? 0;
  const strips = stripsIn(image).filter(({ width, height }) => width >= letters * NARROWEST * height);
  const likely = strips.filter(({ width, height }) => width <= (text.length + 2) * WIDEST * height);
  const [first, second] = READINGS;
  // A whole label, read exactly, ends the search, so the strips that could be one are read first.
  const phrases = await readStrips(image, likely, first, ctx);
  // A second opinion on what was read with certainty could only turn it into another word.
  const settled = phrases.filter((phrase) => phrase.every(({ confidence }) => confidence >= SURE)).map(labelOf);
  const isOpen = (box: Box) => !settled.some((label) => covers(label, { box }));
  const readTheRest = async () => {
    const [long, { large, rest }] = await Promise.all([
      readStrips(
        image,
        strips.filter((strip) => !likely.includes(strip)),
        first,
        ctx,
      ),
      readAround(image, ctx),
    ]);
    // Only the page has a phrase whose words are too far apart to be one strip.
    const unsettled = rest.filter((phrase) => phrase.length > 1 || isOpen(labelOf(phrase).box));
    return [...long, ...large, ...unsettled];
  };
  const matches = matchesIn(phrases, text);
  for (const attempt of [() => readStrips(image, likely.filter(isOpen), second, ctx), readTheRest]) {
    if (matches.some(({ rank }) => rank === 0)) break;
    matches.push(...matchesIn(await attempt(), text));
  }
  const least = Math.min(...matches.map(({ rank }) => rank));
  const best = matches.filter(({ rank }) => rank === least);
  const distinct = best.filter((match, index) => !best.slice(0, index).some((other) => covers(other, match)));
  return inReadingOrder(distinct).map(({ box, text }) => ({ box, text }));
}
