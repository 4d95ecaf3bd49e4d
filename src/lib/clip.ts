import { looksRandom } from './secrets/values.ts';

const MAX_TOKEN_LENGTH = 250;
const TOKEN_CHARACTER = /[^\s"'`,;()<>[\]{}\P{ASCII}]/u;

/**
 * The word that a cut at `at` would split, if it may be a key. Half of one could no longer be recognised and hidden, so
 * a cut leaves all of it out.
 */
function tokenAround(text: string, at: number): { start: number; end: number } {
  let [start, end] = [at, at];
  while (at - start < MAX_TOKEN_LENGTH && TOKEN_CHARACTER.test(text[start - 1] ?? '')) start--;
  while (end - at < MAX_TOKEN_LENGTH && TOKEN_CHARACTER.test(text[end] ?? '')) end++;
  const isSplit = start < at && at < end && end - start < MAX_TOKEN_LENGTH;
  const mayBeKey =
    isSplit &&
    text
      .slice(start, end)
      .split(/[/=:]/)
      .some((part) => looksRandom(part, 12));
  return mayBeKey ? { start, end } : { start: at, end: at };
}

/** The first `length` characters at most, never ending inside a surrogate pair, nor inside a key unless that is all there is. */
export function head(text: string, length: number): string {
  if (text.length <= length) return text;
  return text.slice(0, Math.max(0, tokenAround(text, length).start || length)).replace(/[\uD800-\uDBFF]$/, '');
}

/** The last `length` characters at most, never starting inside a surrogate pair or a key. */
export function tail(text: string, length: number): string {
  return text.length <= length
    ? text
    : text.slice(tokenAround(text, text.length - length).end).replace(/^[\uDC00-\uDFFF]/, '');
}

const MARKER_ROOM = 48;

/** At most `length` characters (100 or more), keeping both ends and saying how much is gone. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const room = length - MARKER_ROOM;
  const start = head(text, Math.ceil(room * 0.7));
  const end = tail(text, Math.floor(room * 0.3));
  return `${start}\n[… ${text.length - start.length - end.length} characters left out …]\n${end}`;
}

/** Text as one line of at most `length` characters. */
export function oneLine(text: string, length: number): string {
  const line = head(text.trim(), length * 8).replace(/\s+/g, ' ');
  return line.length <= length ? line : `${head(line, length - 1)}…`;
}
