// A cell's output as the short text that a person sees.
import { stripVTControlCharacters } from 'node:util';

const MAX_LINE_LENGTH = 400;
const MAX_HEAD_LENGTH = 1200;
/** An error's cause and a loop's result are at the end. */
const MAX_TAIL_LENGTH = 600;
const MAX_HTML_LENGTH = 500_000;

const ENTITIES: Readonly<Record<string, string>> = {
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  '#39': "'",
  '#x27': "'",
  nbsp: ' ',
};

export const asRecord = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};

/** nbformat stores a text whole, or as a list of its lines. */
export const joined = (value: unknown): string =>
  typeof value === 'string' ? value : Array.isArray(value) ? value.filter((it) => typeof it === 'string').join('') : '';

/** It is cut between words, since half a number is another number, and half a secret would not be known as one. */
const cutLine = (line: string) =>
  line.length > MAX_LINE_LENGTH ? `${line.slice(0, line.lastIndexOf(' ', MAX_LINE_LENGTH) + 1)}…` : line;

function countWithin(lines: readonly string[], room: number): number {
  let used = 0;
  const over = lines.findIndex((line) => {
    used += line.length + 1;
    return used > room;
  });
  return over === -1 ? lines.length : over;
}

function shortened(text: string): string {
  // A progress bar draws its line again and again, and only the last drawing stays.
  const lines = stripVTControlCharacters(text)
    .trimEnd()
    .split('\n')
    .map((line) => cutLine((line.split('\r').findLast(Boolean) ?? '').trimEnd()));
  const first = countWithin(lines, MAX_HEAD_LENGTH);
  const last = countWithin(lines.slice(first).reverse(), MAX_TAIL_LENGTH);
  const left = lines.length - first - last;
  if (left > 1) lines.splice(first, left, `… (${left} more lines)`);
  return lines.join('\n').replace(/^\n+/, '');
}

const wordsOf = (html: string) =>
  html
    .replace(/<sup\b[^<>]*>([^<]*)<\/sup>/gi, '^($1)')
    .replace(/<\/?(?:br|p|div|li|h\d)\b[^<>]*>/gi, ' ')
    .replace(/<[^<>]*>/g, '')
    .replace(/&(#?\w+);/g, (entity, name: string) => ENTITIES[name] ?? entity)
    .replace(/\s+/g, ' ')
    .trim();

/** The rows of a data frame's table. A cell that spans several columns or rows is given in each. */
function rowsOf(html: string): string {
  const rows: string[][] = [];
  const sources = html.split(/<tr\b[^<>]*>/i).slice(1);
  for (const [at, source] of sources.entries()) {
    let column = 0;
    const [inRow = ''] = source.split(/<\/tr>/i);
    for (const cell of inRow.split(/(?=<t[dh]\b)/i).filter((part) => /^<t[dh]\b/i.test(part))) {
      const span = (kind: string) => Number(new RegExp(`^[^>]*${kind}span="?(\\d+)`, 'i').exec(cell)?.[1] ?? 1) || 1;
      while (rows[at]?.[column] !== undefined) column++;
      const words = Array<string>(Math.min(span('col'), 100)).fill(wordsOf(cell));
      for (let row = at; row < Math.min(at + span('row'), at + 100, sources.length); row++) {
        const cells = rows[row] ?? [];
        for (const [i, word] of words.entries()) cells[column + i] = word;
        rows[row] = cells;
      }
    }
  }
  return rows.flatMap((cells) => Array.from(cells, (cell) => cell ?? '').join(' | ')).join('\n');
}

function richText(data: Record<string, unknown>): string {
  const plain = joined(data['text/plain']);
  const html = joined(data['text/html'])
    .slice(0, MAX_HTML_LENGTH)
    .replace(/<(script|style)\b.*?(?:<\/\1>|$)/gis, '');
  const table = /<table\b/i.test(html) && rowsOf(html);
  if (table) return table;
  // Such as "<IPython.core.display.HTML object>".
  if (plain && !/^<[^\n]*>$/.test(plain)) return plain;
  const [kind] = Object.keys(data).filter((type) => type !== 'text/plain');
  const written = joined(data['text/markdown']) || joined(data['text/latex']) || wordsOf(html);
  return written || (kind ? `(${kind}, not shown)` : plain);
}

export function outputText({
  output_type: type,
  text,
  traceback,
  ename,
  evalue,
  data,
}: Record<string, unknown>): string {
  if (type === 'stream') return shortened(joined(text));
  if (type !== 'error') return shortened(richText(asRecord(data)));
  const trace = Array.isArray(traceback) ? traceback.map(joined).join('\n') : '';
  return shortened(trace || `${joined(ename)}: ${joined(evalue)}`);
}
