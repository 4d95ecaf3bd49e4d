import { oneLine } from '../../../lib/clip.ts';
import { type Label, labelOf, type Phrase } from './read.ts';
import type { Word } from './tesseract.ts';

export interface Match extends Label {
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
export const SURE = 90;
const UNSURE = 75;
/** A character or two that are read with less confidence than this are more likely a picture. */
const ICON = 40;
/** What a part of a longer label adds to a rank, which is more than any misreading does. */
const PART = 3;
const LONG = 6;
const LONGEST_NAMED = 80;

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
function doubtOf(label: string, words: Phrase): number | undefined {
  const { text } = labelOf(words);
  const [wanted, read] = [plain(label), plain(text)];
  if (read.length <= 2 && words.every(({ confidence }) => confidence < ICON)) return undefined;
  if (read === wanted) return 0;
  if (alike(wanted) === '') return undefined;
  if (barred(text) === barred(label)) return 1;
  // Tesseract gives a lone letter in both cases when they have one shape.
  if (wanted.length === 1 && text === wanted.toUpperCase() + wanted && text !== read) return 1;
  // Short words that differ in one stroke are often both real, and a lone stroke could be anything.
  const limit = wanted.length === 1 ? Infinity : wanted.length < LONG ? UNSURE : SURE;
  if (words.some(({ confidence }) => confidence < limit) && alike(read) === alike(wanted)) return 1;
  const sure = words.filter((word) => word.confidence >= UNSURE || word.text.length < LONG);
  const mayBeOff = sure.length < words.length && sure.every((word) => wanted.includes(plain(word.text)));
  return mayBeOff && isOneOff(alike(read), alike(wanted)) ? 2 : undefined;
}

/** The best run of a phrase's words that starts at `start` and reads as the label. */
function matchAt(phrase: Phrase, start: number, label: string): (Match & { end: number }) | undefined {
  let best: ReturnType<typeof matchAt>;
  for (let end = start + 1; end <= Math.min(phrase.length, start + label.length); end++) {
    const words = phrase.slice(start, end);
    const doubt = doubtOf(label, words);
    if (doubt === undefined) continue;
    const isWhole = [...phrase.slice(0, start), ...phrase.slice(end)].every(isStray);
    const rank = doubt + (isWhole ? 0 : PART);
    const { box, text } = labelOf(words);
    if (!best || rank < best.rank)
      best = { box, text: isWhole ? text : oneLine(labelOf(phrase).text, LONGEST_NAMED), rank, end };
  }
  return best;
}

export function matchesIn(phrases: readonly Phrase[], label: string): Match[] {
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
