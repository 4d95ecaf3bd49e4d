import type { Citation, Location, Staleness } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { describePlace } from '../place.ts';

type Placed = Location & { readonly source: string; readonly stale?: Staleness };

export const describeSource = (placed: Placed): string =>
  `${oneLine(describePlace(placed), 400)}${placed.stale ? ` (${placed.stale} since it was indexed)` : ''}`;

/** A passage as a model reads it. */
export function present(
  passage: Placed & { readonly id: number; readonly context: string; readonly text: string },
): string {
  const context = passage.context ? ` (${passage.context.replace('\n', '; columns: ')})` : '';
  return `[P${passage.id}] ${describeSource(passage)}${context}\n${passage.text}`;
}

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
