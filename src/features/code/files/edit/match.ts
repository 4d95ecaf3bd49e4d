/** From the strictest to the loosest. Each also ignores what those before it do, and all ignore the kind of line end. */
export const TIERS = ['exact', 'trailing space', 'indentation'] as const;

export type Tier = (typeof TIERS)[number];

export interface Match {
  readonly start: number;
  readonly end: number;
}

const LF = 10;
const CR = 13;

const isSpace = (code: number) => code === 32 || code === 9;
const isBreak = (code: number) => code === LF || code === CR;

/** The code units that a tier compares, and the place in the text of each. */
function significant(text: string, tier: Tier): { codes: Uint16Array; places: Uint32Array } {
  const codes = new Uint16Array(text.length);
  const places = new Uint32Array(text.length);
  let length = 0;
  for (let line = 0; line < text.length; ) {
    let lineEnd = line;
    while (lineEnd < text.length && !isBreak(text.charCodeAt(lineEnd))) lineEnd++;
    let from = line;
    let to = lineEnd;
    if (tier !== 'exact') while (to > from && isSpace(text.charCodeAt(to - 1))) to--;
    if (tier === 'indentation') while (from < to && isSpace(text.charCodeAt(from))) from++;
    for (; from < to; from++) {
      codes[length] = text.charCodeAt(from);
      places[length++] = from;
    }
    if (lineEnd < text.length) {
      codes[length] = LF;
      places[length++] = lineEnd;
    }
    line = after(text, lineEnd);
  }
  return { codes: codes.subarray(0, length), places };
}

const after = (text: string, at: number) => at + (text.charCodeAt(at) === CR && text.charCodeAt(at + 1) === LF ? 2 : 1);

/** Knuth-Morris-Pratt, because `indexOf` takes quadratic time for a long needle in repetitive text. */
function* search(haystack: Uint16Array, needle: Uint16Array): Generator<number> {
  const borders = new Uint32Array(needle.length + 1);
  const extend = (matched: number, code: number | undefined) => {
    let length = matched;
    while (length > 0 && needle[length] !== code) length = borders[length] ?? 0;
    return needle[length] === code ? length + 1 : 0;
  };
  for (let i = 1; i < needle.length; i++) borders[i + 1] = extend(borders[i] ?? 0, needle[i]);
  for (let i = 0, matched = 0; i < haystack.length; i++) {
    matched = extend(matched, haystack[i]);
    if (matched < needle.length) continue;
    yield i + 1 - matched;
    matched = borders[matched] ?? 0;
  }
}

export const startsLine = (text: string, at: number): boolean => at === 0 || isBreak(text.charCodeAt(at - 1));

/** Every place where `old` occurs at a tier, in order, those that overlap included. */
export function* matches(text: string, old: string, tier: Tier): Generator<Match> {
  if (tier !== 'exact' && !/[^ \t\n]/.test(old)) return;
  const needle = significant(old, tier).codes;
  const { codes, places } = significant(text, tier);
  // Space that was dropped from an end of `old` must stand for the edge of a line, or "a " would match in "ab".
  const toLineEnd = tier !== 'exact' && isSpace(old.charCodeAt(old.length - 1));
  const takesIndent = tier === 'indentation' && needle[0] !== LF;
  const fromLineStart = takesIndent && isSpace(old.charCodeAt(0));

  for (const first of search(codes, needle)) {
    const next = first + needle.length;
    const opensLine = first === 0 || codes[first - 1] === LF;
    if (fromLineStart && !opensLine) continue;
    if (toLineEnd && next < codes.length && codes[next] !== LF) continue;
    let start = places[first] ?? 0;
    let end = after(text, places[next - 1] ?? 0);
    if (takesIndent && opensLine) while (!startsLine(text, start)) start--;
    if (toLineEnd) while (isSpace(text.charCodeAt(end))) end++;
    yield { start, end };
  }
}
