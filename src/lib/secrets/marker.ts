/** It has no quote or backslash, so it can stand inside a JSON string. */
export const MARKER = '[secret hidden by Heddle; commands get the real value]';

/** Stored sessions have `[key hidden by Heddle]` too, and a model may shorten either. */
export const ANY_MARKER = /\[(?:(?:secret|key) hidden|hidden by Heddle)\b[^\]\n]{0,70}\]/gi;

export const hasMarker = (text: string): boolean => text.search(ANY_MARKER) !== -1;

/** A part of a text. One that is hidden never holds a line end, so lines keep their numbers. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** In order, with those that touch made one. */
export function merged(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start <= last.end) result[result.length - 1] = { start: last.start, end: Math.max(last.end, end) };
    else result.push({ start, end });
  }
  return result;
}

/** The text from `from` to `to`, with `marker` for each of the merged spans that reaches into it. */
export function withMarkers(text: string, spans: readonly Span[], from = 0, to = text.length, marker = MARKER): string {
  let result = '';
  let done = from;
  for (const { start, end } of spans) {
    if (end <= from || start >= to) continue;
    result += text.slice(done, Math.max(done, start)) + marker;
    done = Math.min(end, to);
  }
  return result + text.slice(done, to);
}
