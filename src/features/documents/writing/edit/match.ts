// Finds a passage as `read_file` shows it, and works out the least that must change in it.
import { diffArrays } from 'diff';
import { NOTE, type Piece } from './paragraphs.ts';
import type { Span } from './word-file.ts';

const NOTE_MARK = /\[\^[^\]\s]+\]/g;
const TOKEN = /\[\^[^\]\s]+\]|[\p{L}\p{M}]+|\d+(?:[.,]\d+)*|\s+|./gsu;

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
}

/** Words that stay the same are left alone, and so keep their formatting, footnotes and comments. */
function differences(old: string, fresh: string): Change[] {
  const changes: Change[] = [];
  let at = 0;
  const parts = diffArrays<string>(old.match(TOKEN) ?? [], fresh.match(TOKEN) ?? []);
  for (const { value, added, removed } of parts) {
    const text = value.join('');
    const end = added ? at : at + text.length;
    if (added || removed) {
      const last = changes.at(-1)?.end === at ? changes.pop() : undefined;
      changes.push({ start: last?.start ?? at, end, text: (last?.text ?? '') + (added ? text : '') });
    }
    at = end;
  }
  return changes;
}

/** The changes to make at each place where the pieces have `old`. Both texts are without markup. */
export function findPassage(pieces: readonly Piece[], old: string, fresh: string): (Span & { changes: Change[] })[] {
  const text = pieces.map((piece) => piece.text).join('');
  const [file, wanted] = [trace(text), trace(old)];
  const length = wanted.folded.length;
  if (!wanted.folded.trim()) return [];
  const changes = differences(old, fresh);
  const found = [];
  for (let at = file.folded.indexOf(wanted.folded); at !== -1; at = file.folded.indexOf(wanted.folded, at + 1)) {
    const [start = 0, end = 0] = [file.spans[at]?.start, file.spans[at + length - 1]?.end];
    // 15 is no part of 2015 or of 15.5.
    const [before, after] = [text.slice(Math.max(0, start - 2), start), text.slice(end, end + 2)];
    if ((/^\d/.test(old) && /\d[.,]?$/.test(before)) || (/\d$/.test(old) && /^[.,]?\d/.test(after))) continue;
    const place = (offset: number) => {
      const index = wanted.spans.findIndex((span) => span.start >= offset);
      return index === -1 ? end : (file.spans[at + index]?.start ?? end);
    };
    found.push({ start, end, changes: changes.map((it) => ({ ...it, start: place(it.start), end: place(it.end) })) });
    at += length - 1;
  }
  return found;
}
