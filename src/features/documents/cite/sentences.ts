// Where sentences, list items and rows begin, in a claim and in a source alike.

/** Stands for a citation's mark while a text is cut into claims. */
export const MARK = '\uE000';

const ABBREVIATION = String.raw`\b(?:\p{Lu}|[Vv]s|[Nn]o|Mrs?|Ms|Dr|Prof|St|Figs?|Art|Sec|pp?|approx|ca?|cf|al|e\.g|i\.e|Inc|Ltd|Co|Mio|Mrd|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)`;
/** Quotation marks, emphasis and footnotes' marks, which follow a full stop. */
const CLOSERS = String.raw`(?:["'”’)*_⁰¹²³⁴-⁹]|\[\^?\d+\])*(?: ?${MARK})*`;
const SENTENCE_END = new RegExp(
  String.raw`(?:(?<!${ABBREVIATION}|(?:^|\n)[\s#]*\d+)\.|[!?])${CLOSERS}\s+(?![\p{Ll}\s${MARK}])|[。！？]${CLOSERS}`,
  'gu',
);
const ITEM = /^\s*(?:[-*+•]|\d+[.)])\s/;

export const isRow = (line: string): boolean => /^\s*\|.*\||(?:^| )\|(?: |$)/.test(line);

export const isRule = (line: string): boolean => /^[\s|:-]+$/.test(line) && line.includes('-');

const standsAlone = (line: string) => isRow(line) || /^\s*$|^#{1,6} |^\[.*\]$/.test(line);

export const cellsOf = (row: string): string[] =>
  (/^\s*\|.*\|\s*$/.test(row) ? row.trim().slice(1, -1) : row).split(/(?<!\\)\|/).map((cell) => cell.trim());

/** The offsets at which a sentence, a list's item, a heading or a row starts, in order. A row is never cut. */
export function sentenceStarts(text: string): number[] {
  const starts = new Set([0]);
  let offset = 0;
  let previous = '';
  const prose = text.split('\n').map((line) => {
    if (standsAlone(line) || standsAlone(previous) || ITEM.test(line)) starts.add(offset);
    offset += line.length + 1;
    previous = line;
    return isRow(line) ? '|'.repeat(line.length) : line;
  });
  for (const { 0: end, index } of prose.join('\n').matchAll(SENTENCE_END)) starts.add(index + end.length);
  return [...starts].sort((a, b) => a - b);
}

export const startsItem = (text: string): boolean => ITEM.test(text);

export const YEAR = /\b(?:19|20)\d\d\b/g;
const MAX_NAME_LENGTH = 80;

/** Two columns are often a list of labels and their values, whose first row is like the rest. */
export function looksLikeNames(cells: readonly string[]): boolean {
  const hasFigure = (cell: string) => /\d/.test(cell.replace(YEAR, '')) && (cells.length < 3 || !/\p{L}/u.test(cell));
  return !cells.some((cell) => cell.length > MAX_NAME_LENGTH || hasFigure(cell));
}

/** Some readers' rows have blank lines between them, and a table may go on over a page. */
const isGap = (line: string) => /^\s*$|^\[Page \d+\]$/.test(line);

/** Whether two rows with a gap between them are of one table. */
function goesOn(above: string, below: string): boolean {
  const [upper, lower] = [cellsOf(above), cellsOf(below)];
  return upper.length === lower.length && (looksLikeNames(upper) || !looksLikeNames(lower));
}

/** The lines above a row, nearest last, parted into the rows of its table and what comes before that. */
export function tableAbove(text: string, rowStart: number): { rows: string[]; before: string[] } {
  const lines = text.slice(0, `${text}\n`.indexOf('\n', rowStart)).split('\n');
  let first = lines.length - 1;
  for (let at = first - 1; at >= 0; at--) {
    const line = lines[at] ?? '';
    if (isGap(line)) continue;
    if (!isRow(line) || (at < first - 1 && !goesOn(line, lines[first] ?? ''))) break;
    first = at;
  }
  const filled = (some: string[]) => some.filter((line) => !isGap(line));
  return { rows: filled(lines.slice(first, -1)), before: filled(lines.slice(0, first)) };
}
