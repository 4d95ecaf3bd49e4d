// A figure in a document's text is one line in brackets. Indexes hold these lines, so their form is a storage format.

/** A page of a PDF, or another document's picture, counted from 1 in the order of the file. */
export type FigurePlace = { readonly page: number } | { readonly picture: number };

const MAX_WORDS_LENGTH = 1500;
const FIGURE = /^\[(?:Figure on page (?<page>\d+)|Picture (?<picture>\d+))(?:: [^\n]*)?\]$/gm;

/** `words` are its labels, its alternative text or a model's description. They help to find it, and prove nothing. */
export function figureLine(place: FigurePlace, words = ''): string {
  const said = words.replace(/\s+/g, ' ').trim().slice(0, MAX_WORDS_LENGTH).toWellFormed();
  return `[${'page' in place ? `Figure on page ${place.page}` : `Picture ${place.picture}`}${said && `: ${said}`}]`;
}

export function figuresIn(text: string): { place: FigurePlace; start: number; end: number }[] {
  return Array.from(text.matchAll(FIGURE), ({ 0: line, index: start, groups: { page, picture } = {} }) => ({
    place: page ? { page: Number(page) } : { picture: Number(picture) },
    start,
    end: start + line.length,
  }));
}

export const describePlace = (place: FigurePlace): string =>
  'page' in place ? `page ${place.page}` : `picture ${place.picture}`;

/** What a run remembers once its model has been shown this. `source` is the file's path as results show it. */
export const shownKey = (source: string, place: FigurePlace): string =>
  `figure.shown:${describePlace(place)}:${source}`;

/** What a run remembers of a file that `search` gave, so that it can be looked at wherever it is: its shown path. */
export const foundKey = (realPath: string): string => `figure.found:${realPath}`;

export const HOW_TO_LOOK = 'To see a page or picture, give read_file its number as "look".';
