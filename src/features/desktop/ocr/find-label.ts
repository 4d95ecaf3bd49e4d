import type { Context } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { type Box, type Raster, toGrey } from '../image/raster.ts';
import {
  covers,
  inReadingOrder,
  type Label,
  labelOf,
  type Phrase,
  READINGS,
  readAround,
  readStrips,
} from './read-text.ts';
import type { Word } from './tesseract.ts';
import { stripsIn } from './text-boxes.ts';

interface Match extends Label {
  /** Lower is better, and 0 is a whole label that was read as it was asked for. */
  readonly rank: number;
}

/** A label without its case, accents, spaces, accelerator and closing punctuation. */
function plain(text: string): string {
  const bare = text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}|\s/gu, '')
    .replace(/[‘’`]/g, "'")
    .replace(/[−–—]/g, '-');
  if (!/[\p{L}\p{N}]/u.test(bare)) return bare;
  return bare.replace(/\([_&]\w\)|[_&]/g, '').replace(/^["'“|[]+|[.,:;"'”|\]]+$/g, '');
}

/** Below this confidence a word may have been misread. */
const SURE = 90;
const UNSURE = 75;
/** A character or two that are read with less confidence than this are more likely a picture. */
const ICON = 40;
/** What a part of a longer label adds to a rank, which is more than any misreading does. */
const PARTIAL_COST = 3;
const LONG_WORD_LENGTH = 6;
const MAX_QUOTED_LENGTH = 80;

/** Shapes that Tesseract takes for each other. */
const alike = (text: string) =>
  text
    .replace(/[il1|!\]]/g, 'l')
    .replaceAll('0', 'o')
    .replaceAll('rn', 'm')
    .replaceAll('vv', 'w')
    .replace(/(?<!\d)[.,'-]/g, '');

/** In most screen fonts these two are the same bar. */
const barred = (text: string) => plain(text.replaceAll('I', 'l'));

/** What an icon, a tick box or an arrow beside a label is read as. */
const isStray = ({ text, confidence }: Word) =>
  !/[\p{L}\p{N}]/u.test(text) || (text.length <= 3 && confidence < UNSURE);

/** Whether two texts differ by one letter, changed, added or lost. A different digit is a different label. */
function isOneOff(a: string, b: string): boolean {
  let [start, end] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [a, b].every((text) => /^\D?$/.test(text.slice(start, text.length - end)));
}

/** 0 if the words are the label, more if they could be a misreading of it, and undefined if they are not. */
function misreadingCost(label: string, words: Phrase): number | undefined {
  const { text } = labelOf(words);
  const [wanted, read] = [plain(label), plain(text)];
  if (read.length <= 2 && words.every(({ confidence }) => confidence < ICON)) return undefined;
  if (read === wanted) return 0;
  if (alike(wanted) === '') return undefined;
  if (barred(text) === barred(label)) return 1;
  // Tesseract gives a lone letter in both cases when they have one shape.
  if (wanted.length === 1 && text === wanted.toUpperCase() + wanted && text !== read) return 1;
  // Short words that differ in one stroke are often both real, and a lone stroke could be anything.
  const limit = wanted.length === 1 ? Infinity : wanted.length < LONG_WORD_LENGTH ? UNSURE : SURE;
  if (words.some(({ confidence }) => confidence < limit) && alike(read) === alike(wanted)) return 1;
  const sure = words.filter((word) => word.confidence >= UNSURE || word.text.length < LONG_WORD_LENGTH);
  const mayBeOff = sure.length < words.length && sure.every((word) => wanted.includes(plain(word.text)));
  return mayBeOff && isOneOff(alike(read), alike(wanted)) ? 2 : undefined;
}

/** The best run of a phrase's words that starts at `start` and reads as the label. */
function matchAt(phrase: Phrase, start: number, label: string): (Match & { end: number }) | undefined {
  let best: ReturnType<typeof matchAt>;
  for (let end = start + 1; end <= Math.min(phrase.length, start + label.length); end++) {
    const words = phrase.slice(start, end);
    const cost = misreadingCost(label, words);
    if (cost === undefined) continue;
    const isWhole = [...phrase.slice(0, start), ...phrase.slice(end)].every(isStray);
    const rank = cost + (isWhole ? 0 : PARTIAL_COST);
    const { box, text } = labelOf(words);
    if (!best || rank < best.rank)
      best = { box, text: isWhole ? text : oneLine(labelOf(phrase).text, MAX_QUOTED_LENGTH), rank, end };
  }
  return best;
}

function matchesIn(phrases: readonly Phrase[], label: string): Match[] {
  const matches: Match[] = [];
  for (const phrase of phrases) {
    for (let start = 0; start < phrase.length; start++) {
      const match = matchAt(phrase, start, label);
      if (!match) continue;
      matches.push(match);
      start = match.end - 1;
    }
  }
  return matches;
}

/** No letter is wider than this many times its line's height, or narrower than that, icons beside it included. */
const [WIDEST, NARROWEST] = [1.3, 0.15];

/** Where a label is: the equally best matches, in reading order. Throws if Tesseract is missing. */
export async function findLabel(raster: Raster, text: string, ctx: Context): Promise<Label[]> {
  const image = await toGrey(raster);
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
    const others = strips.filter((strip) => !likely.includes(strip));
    const [long, { large, rest }] = await Promise.all([readStrips(image, others, first, ctx), readAround(image, ctx)]);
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
