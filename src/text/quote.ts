import { UNSPACED } from './terms.ts';

export interface Match {
  readonly start: number;
  readonly end: number;
}

const IN_WORD = new RegExp(String.raw`[[\p{L}\p{N}]--${UNSPACED}]`, 'v');
const UNSPACED_END = new RegExp(`${UNSPACED}$`, 'v');

/** One spelling for what typesetting and copying vary: case, ligatures, quotation marks, dashes and emphasis. */
function fold(text: string): string {
  const small = text.toLowerCase().replace(/[*`]/g, '').replaceAll('"', "'");
  if (!/\P{ASCII}/u.test(small)) return small;
  return small
    .normalize('NFKD')
    .replace(/\p{Cf}/gu, '')
    .replaceAll('ς', 'σ')
    .replace(/[‘’‚′“”„«»]/g, "'")
    .replace(/[\p{Pd}−]/gu, '-');
}

/** The folded text with each run of white space as one space, and where each of its characters came from. */
function trace(text: string): { folded: string; starts: number[]; ends: number[] } {
  const pieces: string[] = [];
  const starts: number[] = [];
  const ends: number[] = [];
  for (const { 0: piece, index } of text.matchAll(/\s+|[a-z\d]+|./gisu)) {
    const last = pieces.at(-1) ?? ' ';
    const isSpace = /^\s/.test(piece);
    // A line of Chinese may break anywhere.
    const folded = isSpace ? (last === ' ' || UNSPACED_END.test(last) ? '' : ' ') : fold(piece);
    if (!folded) continue;
    pieces.push(folded);
    const inStep = folded.length === piece.length;
    for (let i = 0; i < folded.length; i++) {
      starts.push(inStep ? index + i : index);
      ends.push(inStep ? index + i + 1 : index + piece.length);
    }
  }
  return { folded: pieces.join(''), starts, ends };
}

/** Whether a cut between two texts would go through a word or a number, and so change what is said. */
const cutsThrough = (before: string, after: string) =>
  (IN_WORD.test(before.slice(-1)) && IN_WORD.test(after.charAt(0))) ||
  /^\p{M}/u.test(after) ||
  (/\d$/.test(before) && /^[.,]\d/.test(after)) ||
  (/\d[.,]$/.test(before) && /^\d/.test(after));

/** Gives a function that finds the first place where a text has these very words. Nothing may be left out of them. */
export function quoteFinder(quote: string): (text: string) => Match | undefined {
  const wanted = trace(quote).folded.replace(/^[\s.'…]+(?!\d)|(?<![\s.,;:'。…])[\s.,;:'。…]+$/g, '');
  const words = wanted.match(/[a-z\d]+|\P{ASCII}/gu) ?? [];
  return (text) => {
    // Tracing is slow, and most texts that a search looks at lack the words altogether.
    const rough = fold(text);
    if (!wanted || !words.every((word) => rough.includes(word))) return undefined;
    const { folded, starts, ends } = trace(text);
    for (let at = folded.indexOf(wanted); at !== -1; at = folded.indexOf(wanted, at + 1)) {
      const end = at + wanted.length;
      const cut =
        cutsThrough(folded.slice(Math.max(0, at - 2), at), wanted) ||
        cutsThrough(wanted.slice(-2), folded.slice(end, end + 2));
      if (!cut) return { start: starts[at] ?? 0, end: ends[end - 1] ?? text.length };
    }
    return undefined;
  };
}
