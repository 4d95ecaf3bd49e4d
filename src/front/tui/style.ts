import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui/dist/utils.js';
import { inert } from '../../lib/terminal.ts';
import type { Tone } from '../describe.ts';

export type Paint = (text: string) => string;

const paint =
  (on: number, off: number): Paint =>
  (text) =>
    process.env.NO_COLOR || !text
      ? text
      : `\x1b[${on}m${text.replaceAll(`\x1b[${off}m`, `\x1b[${off}m\x1b[${on}m`).replaceAll('\n', `\x1b[${off}m\n\x1b[${on}m`)}\x1b[${off}m`;

// Only the terminal's own palette, with no backgrounds, so that its theme decides. Yellow and blue are too faint on
// one kind of background or the other for words, so yellow is for marks alone.
export const bold = paint(1, 22);
export const dim = paint(2, 22);
export const italic = paint(3, 23);
export const underline = paint(4, 24);
export const struck = paint(9, 29);
export const red = paint(31, 39);
export const green = paint(32, 39);
export const yellow = paint(33, 39);
export const accent = paint(35, 39);
export const cyan = paint(36, 39);

export const TONES: Readonly<Record<Tone, readonly [mark: string, Paint]>> = {
  plain: ['', String],
  dim: ['', dim],
  good: [green('✓ '), green],
  warning: [yellow('! '), bold],
  error: [red('✗ '), red],
};

/** Anyone's text, made safe to lay out and to show. */
export const safe = (text: string): string => inert(text).replaceAll('\t', '    ');

export const oneRow = (line: string, width: number): string =>
  visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(0, width), width > 1 ? '…' : '');

/** Rows of a text that is safe already. The first has `lead` before it, and the others `hang`. */
export function wrap(text: string, width: number, lead = '', hang = ' '.repeat(visibleWidth(lead))): string[] {
  // In a very narrow terminal the text matters more than its margin.
  const [first, rest] = width - visibleWidth(lead) < 4 ? ['', ''] : [lead, hang];
  if (!text.includes('\n') && visibleWidth(first + text) <= width) return [(first + text).trimEnd()];
  const rows = wrapTextWithAnsi(text, Math.max(2, width - Math.max(visibleWidth(first), visibleWidth(rest))));
  return rows.map((row, at) => `${at === 0 ? first : rest}${row}`.trimEnd());
}
