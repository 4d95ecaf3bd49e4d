// Where in its file a passage, or a quote from it, is.
import type { Location } from 'heddle/pack';

/** Where one of a passage's blocks starts in its text, and the lines or rows that the block covers. */
export type Mark = readonly [offset: number, first: number, last: number];

/** A passage's place in its file. This is a storage format. */
export interface Where extends Omit<Location, 'lines' | 'rows'> {
  readonly lines?: readonly Mark[];
  readonly rows?: readonly Mark[];
}

export function countBreaks(text: string, start = 0, end = text.length): number {
  let count = 0;
  for (let i = start; i < end; i++) if (text.charCodeAt(i) === 10) count++;
  return count;
}

function rangeAt(marks: readonly Mark[], text: string, offset: number): readonly [number, number] {
  const index = Math.max(
    0,
    marks.findLastIndex(([start]) => start <= offset),
  );
  const [start = 0, first = 1, last = first] = marks[index] ?? [];
  const block = text.slice(start, marks[index + 1]?.[0]);
  const isVerbatim = countBreaks(block.trimEnd()) === last - first;
  const line = Math.min(last, first + countBreaks(text, start, offset));
  return isVerbatim ? [line, line] : [first, last];
}

/** The place of a passage, or of a part of its text. */
export function locate(
  { text, where: { lines, rows, ...rest } }: { text: string; where: Where },
  { start, end } = { start: 0, end: text.length },
): Location {
  const range = (marks: readonly Mark[]) => [rangeAt(marks, text, start)[0], rangeAt(marks, text, end - 1)[1]] as const;
  return { ...rest, ...(rows && { rows: range(rows) }), ...(lines && { lines: range(lines) }) };
}
