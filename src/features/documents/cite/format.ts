// How passages and citations are written, for models and for people.
import type { Chunk, Citation, Location, Staleness } from 'heddle/pack';
import { NUMBERS_ARE_CHECKED } from '../../../lib/citing.ts';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { locate, type Where } from '../location.ts';
import { cellsOf } from './sentences.ts';
import type { Supported } from './surroundings.ts';

/** A passage as it is given to a model, with its source named as people see it. A run's journal keeps these. */
export interface Citable extends Chunk<Where> {
  readonly title?: string;
  readonly stale?: Staleness;
}

export const HOW_TO_CITE = `Cite as [P12: "exact words"], or [PATH: "exact words"] for a file that you read, and a figure that you looked at as [PATH, page 3: figure]. ${NUMBERS_ARE_CHECKED} Saying that a source lacks something needs no citation.`;

export const passageKey = (id: number): string => `passage ${id}`;

type Placed = Location & { readonly source: string; readonly stale?: Staleness };

const span = (noun: string, [first, last]: readonly [number, number]) =>
  first === last ? `${noun} ${first}` : `${noun}s ${first}-${last}`;

export function describeSource({
  source,
  page,
  slide,
  sheet,
  cell,
  picture,
  rows,
  lines,
  section,
  stale,
}: Placed): string {
  const parts = [
    page && `page ${page}`,
    slide && `slide ${slide}`,
    sheet && `sheet ${sheet}`,
    cell && `cell ${cell}`,
    picture && `picture ${picture}`,
    rows && span('row', rows),
    lines && span('line', lines),
  ].filter(Boolean);
  if (parts.length === 0 && section) parts.push(`under "${section}"`);
  return `${oneLine([source, ...parts].join(', '), 400)}${stale ? ` (${stale} since it was indexed)` : ''}`;
}

/** A passage as a model reads it. */
export function showPassage(
  passage: Placed & { readonly id: number; readonly context: string; readonly text: string },
): string {
  const context = passage.context ? ` (${passage.context.replace('\n', '; columns: ')})` : '';
  return `[P${passage.id}] ${describeSource(passage)}${context}\n${passage.text}`;
}

export const showCitable = (passage: Citable): string => showPassage({ ...passage, ...locate(passage) });

export const markOf = (citation: Citation): string => (citation.supported ? `[${citation.number}]` : '[unsupported]');

const ASIDES = { struck: ' (struck out)', comment: ' (in a comment)' };
const MAX_ROW_LENGTH = 600;

/** A row that is wider than its column names cannot be matched to them, so both are given as they are. */
function describeRow(row: string, columns: readonly string[]): string {
  const cells = cellsOf(row);
  if (cells.length > columns.length) return `${row} (columns: ${columns.join(' | ')})`;
  return cells.flatMap((cell, at) => (cell ? `${columns[at] ? `${columns[at]}: ` : ''}${cell}` : [])).join(' | ');
}

/** What a citation shows: its quote, or its whole rows with each value under its column's name. */
export function describeEvidence({ figure, computed, quote, excerpt = quote, columns, aside }: Supported): string {
  if (computed) return `"${oneLine(quote, 300)}" (computed by a script)`;
  if (figure) return 'read from the figure, and not checked by code';
  const rows =
    columns && excerpt.split('\n').filter((row) => /[^\s|:-]/.test(row) && cellsOf(row).join() !== columns.join());
  const named = rows?.map((row) => describeRow(row, columns ?? [])).join('; ');
  if (!named) return `"${oneLine(quote, 300)}"${aside ? ASIDES[aside] : ''}`;
  // Clipping a long row must not lose the part that was quoted.
  return `${named.length > MAX_ROW_LENGTH ? `"${oneLine(quote, 300)}" in ` : ''}${oneLine(named, MAX_ROW_LENGTH)}`;
}

/** What follows an answer. A quote that failed its check is never shown. */
export function listCitations(citations: readonly Citation[]): string {
  const failed = citations.filter(({ supported }) => !supported).length;
  const lines = citations.flatMap((citation) =>
    citation.supported ? `${markOf(citation)} ${describeSource(citation)}: ${describeEvidence(citation)}` : [],
  );
  if (failed > 0)
    lines.push(
      `[unsupported] ${plural(failed, 'citation')} failed the check against the sources. Do not rely on what is so marked.`,
    );
  return lines.join('\n');
}
