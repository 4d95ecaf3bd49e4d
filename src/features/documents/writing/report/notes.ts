// A citation as a report's footnote. It holds the source and the quote, so a saved file can be checked by itself.
import type { Citation } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { checkFigure, checkQuote, failure, type Sources } from '../../cite/check.ts';
import { describeSource } from '../../cite/format.ts';
import { cellsOf } from '../../cite/sentences.ts';
import type { Supported } from '../../cite/surroundings.ts';
import { keyOf } from './evidence.ts';

export const SOURCES_HEADING = 'Sources';
export const IS_SOURCES_HEADING = /^(?:#+ )?(?:sources|references)\s*$/im;
/** Stands where a citation failed its check. */
export const UNSUPPORTED = '[unsupported]';

const MAX_HEADING_LENGTH = 50;
const FROM_FIGURE = 'read from the figure';
const WORKED_OUT = 'Worked out: ';
const PLACE = /, (?:(?:page|slide|sheet|cell|picture|rows?|lines?) |under ).*$/;
const NOTE = new RegExp(`^(?<head>.+?): (?:“(?<quote>.+)”(?: \\(.*\\))?|${FROM_FIGURE})\\.?$`, 's');

export const escapeMarkdown = (text: string): string => text.replace(/[\\*`[\]<~$^&]|(?<!\w)_|_(?![a-z\d])/gi, '\\$&');

export const nameOf = ({ title, source }: Supported): string =>
  title ? `${oneLine(title, 120).replaceAll('“', '"')} (${source})` : source;

/** A reader of the report can find a heading, and has no use for a line's number. */
function placeOf({ section, lines, stale: _, ...rest }: Supported): string {
  const heading = section?.split(' > ').at(-1);
  const named = heading && heading !== rest.title ? { section: oneLine(heading, MAX_HEADING_LENGTH) } : { lines };
  return describeSource({ ...rest, ...named, source: '-' })
    .slice(1)
    .replace(/"(.*)"$/, '“$1”');
}

/** The names of the columns that a quote from a row takes in. */
function quotedColumns({ quote, excerpt = quote, columns = [] }: Supported): string[] {
  const quoted = keyOf(quote);
  const cells = cellsOf(excerpt.split('\n')[0] ?? '').map(keyOf);
  // Two columns are a form's labels and values, more often than a table with names.
  if (columns.length < 3) return [];
  return columns
    .filter((name, i) => name && cells[i] && (quoted.includes(cells[i]) || cells[i].includes(quoted)))
    .map((name) => name.replace(/\[\d+\]/g, ''));
}

export function noteFor(citation: Supported): string {
  const { figure, quote, aside } = citation;
  const columns = quotedColumns(citation);
  const remarks = [
    columns.length > 0 && columns.join(' | '),
    aside && (aside === 'struck' ? 'struck out' : 'in a comment'),
  ].filter(Boolean);
  const quoted = `“${quote.replace(/\s+/g, ' ').trim()}”${remarks.length > 0 ? ` (${remarks.join('; ')})` : ''}`;
  return `${nameOf(citation)}${placeOf(citation)}: ${figure ? FROM_FIGURE : quoted}.`;
}

export const noteForCalc = (calc: string): string =>
  `${WORKED_OUT}${calc.replaceAll('*', '×').replaceAll(' - ', ' − ').replace(/\s+/g, ' ')}.`;

/** Each source once, with the pages or slides that are cited. */
export function sourceList(citations: readonly Supported[]): { source: string; entry: string }[] {
  const documents = citations.filter(({ computed }) => !computed);
  return [...Map.groupBy(documents, ({ source }) => source)].map(([source, cited]) => {
    const numbers = [...new Set(cited.flatMap(({ page, slide }) => page ?? slide ?? []))].sort((a, b) => a - b);
    const noun = `${cited.some(({ page }) => page) ? 'page' : 'slide'}${numbers.length > 1 ? 's' : ''}`;
    const titled = cited.find(({ title }) => title);
    return {
      source,
      entry: `${titled ? nameOf(titled) : source}${numbers.length > 0 ? `, ${noun} ${numbers.join(', ')}` : ''}.`,
    };
  });
}

export type Note = { readonly calc: string } | { readonly citation: Citation; readonly isUnread?: true };

/** Checks a footnote's text. Undefined if it is an ordinary remark. */
export function readNote(text: string, sources: Sources): Note | undefined {
  if (text.startsWith(WORKED_OUT)) return { calc: text.slice(WORKED_OUT.length).replace(/\.$/, '') };
  const { head = '', quote } = NOTE.exec(text)?.groups ?? {};
  const name = head.replace(PLACE, '');
  // A title and a path may both have brackets of their own.
  const paths = [name, ...Array.from(name.matchAll(/ \((?=(.*)\)$)/g), ([, path = '']) => path)];
  const source = paths.find((path) => sources.lookUp(path).length > 0);
  if (!source) {
    const path = paths.findLast((it) => /\.\w{2,5}$/.test(it));
    if (!path) return undefined;
    return { citation: failure(path, quote ?? '', `${path} was not retrieved or read in this run`), isUnread: true };
  }
  if (!quote) return { citation: checkFigure(source + head.slice(name.length), sources) };

  const found = sources.lookUp(source).map((shown) => checkQuote(source, quote, { ...sources, lookUp: () => [shown] }));
  const holding = found.filter((citation) => citation.supported);
  const place = head.slice(name.length);
  const citation = holding.find((it) => placeOf(it) === place) ?? holding.find(({ page }) => !page || !place);
  if (citation) return { citation };
  const [elsewhere] = holding;
  const problem = elsewhere && `the quote is in ${describeSource(elsewhere)}, and the footnote says${place.slice(1)}`;
  return { citation: problem ? failure(source, quote, problem) : checkQuote(source, quote, sources) };
}
