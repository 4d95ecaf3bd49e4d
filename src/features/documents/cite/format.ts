// How passages and citations are written, for models and for people.
import type { Chunk, Citation, Location, Staleness } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { locate, type Where } from '../location.ts';

/** A passage as it is given to a model, with its source named as people see it. A run's journal keeps these. */
export interface Citable extends Chunk<Where> {
  readonly stale?: Staleness;
}

export const passageKey = (id: number): string => `passage ${id}`;

type Placed = Location & { readonly source: string; readonly stale?: Staleness };

const span = (noun: string, [first, last]: readonly [number, number]) =>
  first === last ? `${noun} ${first}` : `${noun}s ${first}-${last}`;

export function describeSource({ source, page, slide, sheet, rows, lines, section, stale }: Placed): string {
  const parts = [
    page && `page ${page}`,
    slide && `slide ${slide}`,
    sheet && `sheet ${sheet}`,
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

/** What follows an answer. A quote that failed its check is never shown. */
export function listCitations(citations: readonly Citation[]): string {
  const failed = citations.filter(({ supported }) => !supported).length;
  const lines = citations.flatMap((citation) =>
    citation.supported ? `${markOf(citation)} ${describeSource(citation)}: "${oneLine(citation.quote, 300)}"` : [],
  );
  if (failed > 0)
    lines.push(
      `[unsupported] ${plural(failed, 'citation')} failed the check against the sources. Do not rely on what is so marked.`,
    );
  return lines.join('\n');
}
