import { parse } from 'csv-parse/sync';
import type { Document, DocumentFile } from 'heddle/pack';
import { mode, type TableRow, tableBlocks } from '../parsing/table.ts';
import { textOf } from '../parsing/text.ts';

// In a tie the earlier wins, because commas also occur in numbers and prose.
const SEPARATORS = ['\t', ';', '|', ','];
const SAMPLE_CHARACTERS = 20_000;

function recordsOf(text: string, delimiter: string, to = -1): string[][] {
  const options = { delimiter, record_delimiter: '\n', relax_column_count: true, relax_quotes: true, to };
  try {
    return parse(text, { ...options, ltrim: delimiter !== '\t' && delimiter !== ' ' });
  } catch {
    // A quote that is never closed would swallow the rest of the file.
    return parse(text, { ...options, quote: false });
  }
}

/** The separator that gives the most rows the same number of cells. */
function separatorOf(text: string): string {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  const scores = SEPARATORS.map((separator) => {
    const records = sample.includes(separator) ? recordsOf(sample, separator, 50) : [];
    const widths = records.map(({ length }) => length).filter((width) => width > 1);
    const usual = mode(widths);
    return (widths.length + widths.filter((width) => width === usual).length) / (records.length || 1);
  });
  const best = Math.max(...scores);
  return (best > 0 && SEPARATORS[scores.indexOf(best)]) || ',';
}

export default async function readCsv({ bytes }: DocumentFile): Promise<Document> {
  const whole = await textOf(bytes);
  const [directive = '', declared] = /^"?sep=(.)"?[,;\t]*\n/i.exec(whole) ?? [];
  const text = whole.slice(directive.length);
  let last = directive ? 1 : 0;
  const rows = recordsOf(text, declared ?? separatorOf(text)).map((cells): TableRow => {
    const first = last + 1;
    last += cells.join('').split('\n').length;
    return { cells, place: { lines: [first, last] } };
  });
  return { blocks: tableBlocks(rows) };
}
