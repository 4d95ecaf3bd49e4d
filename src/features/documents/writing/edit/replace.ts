// Replaces one passage of a Word file.
import { HeddleError } from 'heddle/pack';
import { editChartRows } from './charts.ts';
import { withoutMarkup } from './markup.ts';
import { findPassage } from './match.ts';
import { joined, NOTE, paragraphsOf, textOf } from './paragraphs.ts';
import { rewrite, textElement } from './rewrite.ts';
import { childOf, type Element, parseElements, type WordFile, within } from './word-file.ts';

export interface Edit {
  readonly old: string;
  readonly new: string;
  readonly all?: boolean;
}

const NOTE_FORMAT = '<w:rPr><w:rStyle w:val="FootnoteReference"/><w:vertAlign w:val="superscript"/></w:rPr>';
/** The number that Word puts before a clause or an item. */
const AUTOMATIC_NUMBER = /^\s*\(?(?:\d+(?:\.\d+)*|[a-z]|[ivx]+)[.)]?\s+/i;

const invalid = (message: string) => new HeddleError('invalid_input', message);
const notesPart = (file: WordFile) => file.linked(file.main, /footnotes/)[0]?.part;
const REFERENCE = /(<w:footnoteReference [^>]*w:id=")(\d+)/g;
const idsIn = (xml: string) => Array.from(xml.matchAll(REFERENCE), ([, , id = '']) => id);

/** Gives the run that refers to it. */
function addFootnote(file: WordFile, text: string): string {
  const part = notesPart(file);
  const xml = part ? file.xml(part) : '';
  const at = xml.lastIndexOf('</w:footnotes>');
  if (!part || at === -1)
    throw invalid('This file has never had a footnote, and cannot be given its first. Name the source in words.');
  const ids = within(parseElements(xml), 'w:footnote').map(({ attributes }) => Number(attributes['w:id']));
  const id = Math.max(0, ...ids) + 1;
  const runs = `<w:r>${NOTE_FORMAT}<w:footnoteRef/></w:r><w:r>${textElement(` ${text}`)}</w:r>`;
  const note = `<w:footnote w:id="${id}"><w:p><w:pPr><w:pStyle w:val="FootnoteText"/></w:pPr>${runs}</w:p></w:footnote>`;
  file.splice(part, [{ start: at, end: at, xml: note }]);
  return `<w:r>${NOTE_FORMAT}<w:footnoteReference w:id="${id}"/></w:r>`;
}

/** Word finds a footnote by its id, but LibreOffice by its place among the others, so the two must agree. */
function renumberFootnotes(file: WordFile): void {
  const part = notesPart(file) ?? '';
  const xml = file.xml(part);
  const all = within(parseElements(xml), 'w:footnote');
  const isSeparator = ({ attributes }: Element) => (attributes['w:type'] ?? 'normal') !== 'normal';
  const first = Math.max(0, ...all.filter(isSeparator).map(({ attributes }) => Number(attributes['w:id']))) + 1;
  const used = [...new Set(idsIn(file.xml(file.main)))];
  const ordered = used.map((id, i) => {
    const note = all.find(({ attributes }) => attributes['w:id'] === id);
    return note ? xml.slice(note.start, note.end).replace(/w:id="\d+"/, `w:id="${first + i}"`) : '';
  });
  const notes = all.filter((note) => !isSeparator(note));
  file.splice(
    part,
    notes.map((note, i) => ({ ...note, xml: i === 0 ? ordered.join('') : '' })),
  );
  const main = file.xml(file.main).replace(REFERENCE, (_, start, id) => start + (first + used.indexOf(id)));
  file.set(file.main, Buffer.from(main));
}

/** Whole words only, since part of a secret could not be told for one and hidden. */
function wordsAround(text: string, start: number, end: number): string {
  const before = text.slice(0, start).split(/\s+/).slice(-6);
  const after = text.slice(end).split(/\s+/, 6);
  return `${before.join(' ')}${text.slice(start, end)}${after.join(' ')}`.replaceAll(NOTE, '');
}

function placesOf(file: WordFile, old: string, fresh: string) {
  const parts = [
    file.main,
    ...file.linked(file.main, /footnotes|endnotes|header|footer|comments/).map(({ part }) => part),
  ];
  return parts.flatMap((part) => {
    const pieces = joined(paragraphsOf(file.xml(part)));
    const text = pieces.map((piece) => piece.text).join('');
    const locks = pieces.map((piece) => (piece.fixed ? 'x' : ' ').repeat(piece.text.length)).join('');
    return findPassage(pieces, old, fresh).map(({ start, end, changes, isAlike }) => ({
      part,
      pieces,
      changes,
      isAlike,
      isFixed: !locks.slice(start, end).includes(' '),
      isQuoted: part === notesPart(file) && /“[^”\n]*$/.test(text.slice(Math.max(0, start - 2000), start)),
      context: () => wordsAround(text, start, end),
    }));
  });
}

/** `notes` has the text of each footnote that `new` adds, by its label. Gives the number of replacements. */
export function replacePassage(file: WordFile, edit: Edit, notes: ReadonlyMap<string, string>): number {
  const headings = (text: string) => text.match(/^#{1,6} /gm)?.length ?? 0;
  if (headings(edit.new) > headings(edit.old) || /!\[.*\]\(|^```/m.test(edit.new))
    throw invalid('An edit changes text, and cannot add a heading, a picture or a chart. write_docx can.');
  const [old, fresh] = [withoutMarkup(edit.old), withoutMarkup(edit.new)];
  let found = placesOf(file, edit.old, edit.new);
  const [number] = AUTOMATIC_NUMBER.exec(old) ?? [];
  const withoutNumber = (text: string) => text.replace(number?.trim() ?? '', '').replace(/^\s*(?:#{1,6} )?\s*/, '');
  if (found.length === 0 && number && fresh.startsWith(number))
    found = placesOf(file, withoutNumber(edit.old), withoutNumber(edit.new));
  if (found.some(({ isAlike }) => isAlike)) found = found.filter(({ isAlike }) => isAlike);
  // A heading is in the table of contents too, and a figure in its footnote's quotation, which must stay true.
  if (found.some(({ isFixed }) => !isFixed)) found = found.filter(({ isFixed }) => !isFixed);
  if (found.some(({ part }) => part === file.main)) found = found.filter(({ isQuoted }) => !isQuoted);
  if (found.length > 1 && !edit.all) {
    const places = found.slice(0, 5).map(({ context }) => `\n- …${context()}…`);
    throw new HeddleError(
      'ambiguous',
      `"old" occurs ${found.length} times. Give more of its text, or set all.${places.join('')}`,
    );
  }

  const before = idsIn(file.xml(file.main));
  for (const [part, places] of Map.groupBy(found, (place) => place.part)) {
    const noteFor = (label: string) => {
      const text = notes.get(label);
      if (text && part === file.main) return addFootnote(file, text);
      throw invalid(
        `The footnote [^${label}] cannot be moved or added there. Keep it in its place, or cite its source anew.`,
      );
    };
    file.splice(
      part,
      rewrite(
        file.xml(part),
        places[0]?.pieces ?? [],
        places.flatMap(({ changes }) => changes),
        noteFor,
      ),
    );
  }
  if (idsIn(file.xml(file.main)).join() !== before.join()) renumberFootnotes(file);

  const count = found.length + editChartRows(file, old, fresh);
  if (count > 0) return count;
  const hint =
    'Copy a short run of it from read_file, with any footnote marks. Of a chart, only the values can be changed.';
  throw new HeddleError('no_match', `"old" is not in the file's text. ${hint}`);
}

/** Adds to the list that ends a report, in the style of its last item. `entries` are by their source's path. */
export function addSources(file: WordFile, heading: string, entries: ReadonlyMap<string, string>): void {
  if (entries.size === 0) return;
  const xml = file.xml(file.main);
  const paragraphs = paragraphsOf(xml);
  const at = paragraphs.findLastIndex((it) => textOf(it) === heading);
  const listed = at === -1 ? [] : paragraphs.slice(at + 1);
  const last = listed.at(-1)?.element;
  const format = childOf(last, 'w:pPr');
  if (!last || !format || !childOf(format, 'w:numPr')) return;
  const added = [...entries]
    .filter(([source]) => !listed.some((it) => textOf(it).includes(source)))
    .map(([, entry]) => `<w:p>${xml.slice(format.start, format.end)}<w:r>${textElement(entry)}</w:r></w:p>`);
  file.splice(file.main, [{ start: last.end, end: last.end, xml: added.join('') }]);
}
