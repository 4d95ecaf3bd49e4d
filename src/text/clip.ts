/** The first `length` characters at most, never ending inside a surrogate pair. */
export function head(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, Math.max(0, length)).replace(/[\uD800-\uDBFF]$/, '');
}

/** The last `length` characters at most, never starting inside a surrogate pair. */
export function tail(text: string, length: number): string {
  return text.length <= length ? text : text.slice(text.length - length).replace(/^[\uDC00-\uDFFF]/, '');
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
