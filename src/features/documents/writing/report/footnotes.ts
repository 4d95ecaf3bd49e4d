// Turns the citations that a model writes into Markdown's footnotes, with a list of their sources.
import { checkFigure, checkQuote, type Sources } from '../../cite/check.ts';
import { type Marker, replaceMarkers } from '../../cite/markers.ts';
import { isPassage, withoutPlace } from '../../cite/run-sources.ts';
import type { Supported } from '../../cite/surroundings.ts';
import { replaceChartBlocks } from '../chart.ts';
import {
  escapeMarkdown,
  IS_SOURCES_HEADING,
  noteFor,
  noteForCalc,
  SOURCES_HEADING,
  sourceList,
  UNSUPPORTED,
} from './notes.ts';

const DOCUMENT = /\.(pdf|docx|pptx|xlsx|epub|ipynb|[ct]sv|md|txt|html?|png|jpe?g)$/i;
const NEW_MARK = '\uE001';

/** Whether it cites a document that the run was shown, and so is surely no example or other use of brackets. */
export const citesDocument = ({ form, cited }: Marker, sources: Sources): boolean =>
  form !== 'calc' && (isPassage(cited) || DOCUMENT.test(withoutPlace(cited))) && sources.lookUp(cited).length > 0;

export function markersIn(markdown: string): Marker[] {
  const markers: Marker[] = [];
  const collect = (text: string) => replaceMarkers(text, (marker) => void markers.push(marker));
  replaceChartBlocks(collect(markdown), collect);
  return markers;
}

export interface Footnoted {
  /** With a mark such as `[^3]` for each citation that holds. */
  readonly text: string;
  /** The new footnotes by label, as plain text. */
  readonly notes: ReadonlyMap<string, string>;
  readonly cited: readonly Supported[];
  /** Why the others failed. */
  readonly problems: readonly string[];
}

/** Only quotes are checked here. A claim keeps its footnote though its number is wrong, so that mending it is one edit. */
export function toFootnotes(markdown: string, sources: Sources, prefix = ''): Footnoted {
  const labels = new Map<string, string>();
  const cited: Supported[] = [];
  const problems = new Set<string>();
  let number = Math.max(0, ...Array.from(markdown.matchAll(/\[\^(\d{1,6})\]/g), ([, digits]) => Number(digits)));
  const markFor = (note: string) => {
    if (!labels.has(note)) labels.set(note, `${prefix}${++number}`);
    return `${NEW_MARK}[^${labels.get(note)}]`;
  };

  function replace({ form, cited: name, quote }: Marker): string | undefined {
    if (form === 'calc') return markFor(noteForCalc(quote));
    const isKnown = sources.lookUp(name).length > 0;
    const namesSource = isKnown || (form !== 'loose' && (isPassage(name) || DOCUMENT.test(withoutPlace(name))));
    if (form === 'number' || !namesSource) return undefined;
    const citation = form === 'figure' ? checkFigure(name, sources) : checkQuote(name, quote, sources);
    if (!citation.supported) {
      problems.add(citation.problem);
      return UNSUPPORTED;
    }
    cited.push(citation);
    return markFor(noteFor(citation));
  }

  const fenced = (block: string) => {
    const marked = replaceMarkers(block, replace);
    return marked === block ? undefined : `\`\`\`chart\n${marked.replaceAll(UNSUPPORTED, '')}\n\`\`\``;
  };
  // A footnote's mark follows its punctuation, with no space before it.
  const text = replaceChartBlocks(replaceMarkers(markdown, replace), fenced).replace(
    /((?: ?\uE001\[\^\w+\])+)([.,;:](?=\s|$))?/g,
    (_, marks: string, stop = '') => stop + [...new Set(marks.match(/\[\^\w+\]/g))].join(''),
  );
  return { text, notes: new Map([...labels].map(([note, label]) => [label, note])), cited, problems: [...problems] };
}

/** The text with its footnotes, and with each new source in its list. */
export function withNotes({ text, notes, cited }: Footnoted): string {
  if (notes.size === 0) return text;
  const heading = [...text.matchAll(/^#+ .*/gm)].findLast(([line]) => IS_SOURCES_HEADING.test(line));
  const start = heading ? heading.index + heading[0].length : text.length;
  const end = start + text.slice(start).search(/^#+ |^\[\^[^\]\s]+\]:|(?![\s\S])/m);
  const listed = text.slice(start, end);
  const added = sourceList(cited)
    .filter(({ source }) => !listed.includes(source) && !listed.includes(escapeMarkdown(source)))
    .map(({ entry }) => `- ${escapeMarkdown(entry)}`);
  const parts = [
    text.slice(0, start),
    !heading && added.length > 0 ? `## ${SOURCES_HEADING}` : '',
    [listed.trim(), ...added].filter(Boolean).join('\n'),
    text.slice(end),
    [...notes].map(([label, note]) => `[^${label}]: ${escapeMarkdown(note)}`).join('\n'),
  ];
  return `${parts
    .map((part) => part.trimEnd())
    .filter(Boolean)
    .join('\n\n')}\n`;
}
