// What a quote stands in: its sentence or row, and what gives that its units and its year.
import type { Citation } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import type { Match } from '../find-quote.ts';
import { SCALES } from './number-words.ts';
import { cellsOf, isRow, isRule, looksLikeNames, sentenceStarts, tableAbove, YEAR } from './sentences.ts';

export type Supported = Extract<Citation, { supported: true }>;

export interface Surrounded {
  readonly text: string;
  /** The column names of a table that began before the text. */
  readonly header?: string;
  /** Set if each line is a row, with this between its cells. */
  readonly separator?: string;
}

/** A log or a listing has no sentences, and all of it must not count as one. */
const MAX_REACH = 600;
const MAX_CONTEXT_LENGTH = 200;

const ASIDES = { struck: /~~(?=\S)[^\n]*?~~/g, comment: /\[Comment\b(?:[^[\]]|\[[^[\]]*\])*\]|<!--[\s\S]*?-->/g };

/** Struck text and comments, which are in a document without being what it says. */
export const asidesIn = (text: string) =>
  (['struck', 'comment'] as const).flatMap((kind) =>
    Array.from(text.matchAll(ASIDES[kind]), ({ 0: all, index }) => ({ kind, start: index, end: index + all.length })),
  );

const WORDS = [...SCALES.keys()].filter((word) => word.length > 2).join('|');
const SCALE_NOTE = new RegExp(
  String.raw`(?:\b(?:in|en)|\(|,|\p{Sc}|USD|EUR|GBP) ?(?:\p{Sc} ?|[A-Z]{3} )?(${WORDS})s?\b|(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF)) ?(bn|mn|mm|m|k)\b|\((bn|mn|m|k)\)|\b(m|k)(?:€|EUR|USD)|(?<![\d,.]|\d[ '’])(000s?|TEUR)\b`,
  'giu',
);

/** The scales that a text says its figures are in, as "in thousands" and "€m" do. */
export const scalesIn = (text: string) =>
  Array.from(text.matchAll(SCALE_NOTE), ([note, ...words]) => ({
    note,
    by: SCALES.get(words.find(Boolean)?.toLowerCase() ?? '') ?? 1000,
  }));

const COLUMNS_LINE = /^\[Columns: (.*)\]$/;

const splitRow = (line: string, separator: string) =>
  Array.from(`${line}${separator}`.matchAll(new RegExp(`(?:"((?:[^"]|"")*)"|(.*?))[${separator}]`, 'gy')), (cell) =>
    (cell[1] ?? cell[2] ?? '').trim(),
  );

function tableOf({ text, header }: Surrounded, rowStart: number): { columns?: string[]; caption?: string } {
  const { rows, before } = tableAbove(text, rowStart);
  const named = rows.findLastIndex((row) => COLUMNS_LINE.test(row));
  const ruled = rows.findLastIndex(isRule);
  const isCarriedOver = before.length === 0 && header !== undefined;
  const names =
    (ruled > 0 && rows[ruled - 1]) || COLUMNS_LINE.exec(rows[named] ?? '')?.[1] || (isCarriedOver ? header : rows[0]);
  const columns = names ? cellsOf(names) : [];
  // A table may start with its data, and a wrong name is worse than none.
  const isData = !isCarriedOver && ruled < 1 && named < 0 && !looksLikeNames(columns);
  const caption = before.slice(-1).find((line) => !isRow(line));
  return { ...(names && !isData && { columns }), caption: caption && oneLine(caption, MAX_CONTEXT_LENGTH) };
}

export function surroundingsOf(
  shown: Surrounded,
  { start, end }: Match,
): Pick<Supported, 'excerpt' | 'columns' | 'context' | 'aside'> {
  const { text, separator } = shown;
  const lineStart = text.lastIndexOf('\n', start) + 1;
  const lineEnd = `${text}\n`.indexOf('\n', end);
  if (separator) {
    const rows = text.slice(lineStart, lineEnd).split('\n');
    const excerpt = rows.map((row) => splitRow(row, separator).join(' | ')).join('\n');
    return { excerpt, ...(shown.header && { columns: splitRow(shown.header, separator) }) };
  }
  const starts = sentenceStarts(text);
  const first = starts.findLast((at) => at <= start) ?? 0;
  const last = starts.find((at) => at >= end) ?? text.length;
  const isInRow = isRow(text.slice(lineStart, `${text}\n`.indexOf('\n', start)));
  const from =
    isInRow || start - first <= MAX_REACH ? first : Math.max(lineStart, text.indexOf(' ', start - MAX_REACH));
  const to = isInRow || last - end <= MAX_REACH ? last : Math.min(lineEnd, text.lastIndexOf(' ', end + MAX_REACH));
  // Half of a struck passage would lose the marks that show it to be struck.
  const asides = asidesIn(text).filter((span) => span.start < to && from < span.end);
  const edges = [from, to, start, end, ...asides.flatMap((span) => [span.start, span.end])];
  const excerpt = text.slice(Math.min(...edges), Math.max(...edges)).trim();

  const { columns, caption } = isInRow ? tableOf(shown, lineStart) : {};
  const above = text.slice(0, from);
  const scale = scalesIn(above).at(-1) ?? (isInRow ? scalesIn(text.slice(to))[0] : undefined);
  // "It rose by 4%" is about the year that was last named.
  const year = isInRow || excerpt.match(YEAR) ? undefined : above.slice(-MAX_REACH).match(YEAR)?.at(-1);
  const context = [caption, scale && !caption?.includes(scale.note) && scale.note, year].filter(Boolean).join('; ');
  const aside = asides.find((span) => span.start <= start && end <= span.end)?.kind;
  return {
    ...(excerpt.replace(/[.。]$/, '') !== text.slice(start, end) && { excerpt }),
    ...(columns && { columns }),
    ...(context && { context }),
    ...(aside && { aside }),
  };
}
