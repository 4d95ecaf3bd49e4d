import { stripVTControlCharacters } from 'node:util';
import { oneLine, tail } from '../../lib/clip.ts';
import { dim, italic, oneRow, safe, wrap } from './style.ts';

// The model's summary of its thinking: its end while it comes, then its start, and all of it on request.

const MARK = '∴ ';
const LIVE_ROWS = 3;

/** Providers head each part of a summary in bold. */
const plain = (text: string) => safe(text.replaceAll('**', '').trim());

export const thinkingLive = (text: string, width: number): string[] =>
  wrap(plain(tail(text, (LIVE_ROWS + 1) * width)).replace(/\s+/g, ' '), width, '  ')
    .slice(-LIVE_ROWS)
    .map((row, at) => dim(at === 0 ? MARK : '  ') + dim(italic(row.trimStart())));

export function thinkingBriefly(text: string, width: number): string[] {
  const whole = plain(text);
  const line = oneLine(whole.split('\n', 1)[0] ?? '', 2 * width);
  const more = ' (Ctrl-O)';
  const start = stripVTControlCharacters(oneRow(MARK + line, width - more.length));
  return [start === MARK + whole ? dim(italic(start)) : dim(italic(start) + more)];
}

export const thinkingInFull = (text: string, width: number): string[] =>
  wrap(plain(text), width, MARK).map((row) => dim(row));
