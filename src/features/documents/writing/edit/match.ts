// Finds a passage as `read_file` shows it, and works out the least that must change in it.
import { diffArrays } from 'diff';
import { withoutMarkup } from './markup.ts';
import { isShifted, NOTE, type Piece } from './paragraphs.ts';
import type { Span } from './word-file.ts';

const NOTE_MARK = /\[\^[^\]\s]+\]/g;
const TOKEN = /\[\^[^\]\s]+\]|[\p{L}\p{M}]+|\d+(?:[.,]\d+)*|\s+|./gsu;

const STRIKE = '\uE001';
const POWER = /\d(?:[⁰¹²³⁴-⁹₀-₉]|[\^_]\(\d)/;

const fold = (character: string) =>
  character
    .normalize('NFKD')
    .replace(/[\p{Cf}*`]/gu, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\p{Pd}−]/gu, '-');

/** One spelling, with no white space beside a footnote's mark, and for each of its characters the span that it came from. */
function trace(text: string): { folded: string; spans: Span[] } {
  let folded = '';
  const spans: Span[] = [];
  for (const { 0: unit, index: start } of text.matchAll(/\[\^[^\]\s]+\]|\s+|./gsu)) {
    const end = start + unit.length;
    const isBetweenNotes = folded.endsWith(NOTE) && /^(\uE000|\[\^)/.test(text.slice(end, end + 2));
    const own = /^\s/.test(unit) ? (isBetweenNotes ? '' : ' ') : fold(unit.replace(NOTE_MARK, NOTE));
    folded += own;
    for (let i = 0; i < own.length; i++) spans.push({ start, end });
  }
  return { folded, spans };
}

/** A span of the pieces' joined text, and what takes its place. */
export interface Change extends Span {
  readonly text: string;
  /** Unset if the edit has no struck text, so that the new text is as that around it. */
  readonly isStruck?: boolean;
}

type Token = Pick<Change, 'text' | 'isStruck'>;

const tokensOf = (marked: string, hasStrikes: boolean): Token[] =>
  withoutMarkup(marked.replaceAll('~~', STRIKE))
    .split(STRIKE)
    .flatMap((part, i) =>
      (part.match(TOKEN) ?? []).map((text) => ({ text, isStruck: hasStrikes ? i % 2 === 1 : undefined })),
    );

/** Words that stay the same are left alone, and so keep their formatting, footnotes and comments. */
function differences(old: string, fresh: string): Change[] {
  const changes: Change[] = [];
  let at = 0;
  // A passage that starts or ends inside struck text does not say which side of its mark is struck.
  const marks = [old, fresh].map((text) => text.split('~~').length - 1);
  const hasStrikes = marks.some(Boolean) && marks.every((count) => count % 2 === 0);
  const parts = diffArrays(tokensOf(old, hasStrikes), tokensOf(fresh, hasStrikes), {
    comparator: (a, b) => a.text === b.text && a.isStruck === b.isStruck,
  });
  for (const { value, added, removed } of parts)
    for (const { text, isStruck } of value) {
      const end = added ? at : at + text.length;
      if (added || removed) {
        const last = changes.at(-1);
        const joins = last?.end === at && (removed || !last.text || last.isStruck === isStruck);
        const base = (joins && changes.pop()) || { start: at, text: '' };
        changes.push({ ...base, end, ...(added && { text: base.text + text, isStruck }) });
      }
      at = end;
    }
  return changes;
}

export interface Found extends Span {
  readonly changes: Change[];
  /** It has a power such as 10³ where `old` has, and only then. */
  readonly isAlike: boolean;
}

/** The changes to make at each place where the pieces have the text that `marked` shows. */
export function findPassage(pieces: readonly Piece[], marked: string, fresh: string): Found[] {
  const old = withoutMarkup(marked);
  const text = pieces.map((piece) => piece.text).join('');
  const [file, wanted] = [trace(text), trace(old)];
  const length = wanted.folded.length;
  if (!wanted.folded.trim()) return [];
  const changes = differences(marked, fresh);
  const shown = pieces.map((piece) => (isShifted(piece) ? piece.text.replace(/\d/g, '²') : piece.text)).join('');
  const found: Found[] = [];
  for (let at = file.folded.indexOf(wanted.folded); at !== -1; at = file.folded.indexOf(wanted.folded, at + 1)) {
    const [start = 0, end = 0] = [file.spans[at]?.start, file.spans[at + length - 1]?.end];
    // 15 is no part of 2015 or of 15.5.
    const [before, after] = [text.slice(Math.max(0, start - 2), start), text.slice(end, end + 2)];
    if ((/^\d/.test(old) && /\d[.,]?$/.test(before)) || (/\d$/.test(old) && /^[.,]?\d/.test(after))) continue;
    // Nor is 103 the same as 10³. The reverse may be, since a style can raise text too.
    const hasPower = POWER.test(shown.slice(start, end));
    if (hasPower && !POWER.test(marked)) continue;
    const place = (offset: number) => {
      const index = wanted.spans.findIndex((span) => span.start >= offset);
      return index === -1 ? end : (file.spans[at + index]?.start ?? end);
    };
    const placed = changes.map((it) => ({ ...it, start: place(it.start), end: place(it.end) }));
    found.push({ start, end, changes: placed, isAlike: hasPower === POWER.test(marked) });
    at += length - 1;
  }
  return found;
}
