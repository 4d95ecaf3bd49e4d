import { UNSPACED } from '../../lib/terms.ts';

export interface Match {
  readonly start: number;
  readonly end: number;
}

const LETTER = String.raw`[[\p{L}\p{N}]--${UNSPACED}]`;
const IS_UNSPACED = new RegExp(UNSPACED, 'v');
/** White space, with the marks of a Markdown quotation; a word; or any one character. */
const PIECE = /(?:\n[ \t]*>|\s)(?:>(?=[ >])|\n[ \t]*>|\s)*|[a-z\d]+|./gisu;

/** With "\0" for a cut: those that go through a word or a number, and so change what is said. */
const BAD_START = new RegExp(String.raw`${LETTER}[\-‐‑'’_]?\0${LETTER}|(?:[\-−]|\d[.,]|(?<!\S)\.)\0\d`, 'v');
const BAD_END = new RegExp(String.raw`${LETTER}\0(?:[\-‐‑_]|['’](?!s))?${LETTER}|\d\0[.,]\d`, 'v');

/** One spelling for what typesetting and copying vary: case, ligatures, quotation marks, dashes and emphasis. */
function fold(text: string): string {
  const small = text.toLowerCase().replace(/[*_`]/g, '').replaceAll('"', "'");
  if (!/\P{ASCII}/u.test(small)) return small;
  return small
    .normalize('NFKD')
    .replace(/\p{Cf}/gu, '')
    .replaceAll('ς', 'σ')
    .replace(/[‘’‚′“”„«»「」]/g, "'")
    .replace(/[\p{Pd}−]/gu, '-');
}

/** The folded text with each run of white space as one space, and where each of its characters came from. */
function trace(text: string): { folded: string; starts: number[]; ends: number[] } {
  const pieces: string[] = [];
  const starts: number[] = [];
  const ends: number[] = [];
  let spaced = false;
  for (const { 0: piece, index } of text.matchAll(PIECE)) {
    const isSpace = /^\s/.test(piece);
    const own = isSpace ? '' : fold(piece);
    spaced ||= isSpace;
    if (!own) continue;
    // Around Chinese, spaces and line breaks mean nothing.
    const last = pieces.at(-1);
    const folded: string = spaced && last && !IS_UNSPACED.test(last + own) ? ` ${own}` : own;
    spaced = false;
    pieces.push(folded);
    const inStep = own.length === piece.length;
    for (let i = own.length - folded.length; i < own.length; i++) {
      starts.push(inStep ? index + i : index);
      ends.push(inStep ? index + i + 1 : index + piece.length);
    }
  }
  return { folded: pieces.join(''), starts, ends };
}

const cutAt = (text: string, at: number) => `${text.slice(Math.max(0, at - 2), at)}\0${text.slice(at, at + 2)}`;

/** Gives a function that finds each place where a text has these very words. Nothing may be left out of them. */
export function quoteFinder(quote: string): (text: string) => Match[] {
  const wanted = trace(quote).folded.replace(/^[\s.'…]+(?!\d)|(?<![\s.,;:'。…])[\s.,;:'。…]+$/g, '');
  const words = wanted.match(/[a-z\d]+|\P{ASCII}/gu) ?? [];
  return (text) => {
    // Tracing is slow, and most texts that a search looks at lack the words altogether.
    const rough = fold(text);
    if (!wanted || !words.every((word) => rough.includes(word))) return [];
    const { folded, starts, ends } = trace(text);
    const matches: Match[] = [];
    for (let at = folded.indexOf(wanted); at !== -1; at = folded.indexOf(wanted, at + 1)) {
      const [start = 0, end = 0] = [starts[at], ends[at + wanted.length - 1]];
      const splitsAccent = /^\p{M}/u.test(folded.charAt(at + wanted.length));
      if (!splitsAccent && !BAD_START.test(cutAt(text, start)) && !BAD_END.test(cutAt(text, end)))
        matches.push({ start, end });
    }
    return matches;
  };
}
