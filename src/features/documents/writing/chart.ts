// A chart as it is written in Markdown: a fenced block that holds its kind, its title and a table.
import type { MarkedToken, Tokens } from 'marked';
import { parse, plainText } from './markdown.ts';

export const CHART_COLORS = ['2F5D8C', 'D98032', '4E9A78', 'B5484D', '8268A8', '7F8A94', 'C9A53A', '5AA7C4'];

const MAX_ROWS = 200;
const FIRST_LINE = /^(bar|line|pie)(?: chart)?\s*:\s*(.+)$/i;
const CELL = /^([-−+(]?)\s*\p{Sc}?\s*([-−]?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)\s*%?\)?$/u;
const NO_VALUE = /^(?:[-–—]|n\/?a)?$/i;

export interface Chart {
  readonly kind: 'bar' | 'line' | 'pie';
  /** Markdown, with the footnote marks of the whole block. */
  readonly title: string;
  /** The heading of the labels' column. */
  readonly axis: string;
  readonly labels: readonly string[];
  readonly series: readonly { readonly name: string; readonly values: readonly (number | null)[] }[];
  /** The most digits that any value has after its point. */
  readonly decimals: number;
  /** Written before and after every value, as in $ and %. */
  readonly prefix: string;
  readonly suffix: string;
  /** The data as a Markdown table. */
  readonly table: string;
}

/** Null for an empty cell, and undefined for one that is no number. */
export function cellValue(cell: string): number | null | undefined {
  if (NO_VALUE.test(cell)) return null;
  const [, sign = '', innerSign = '', digits] = CELL.exec(cell) ?? [];
  return digits ? Number(digits.replaceAll(',', '')) * (/[-−(]/.test(sign + innerSign) ? -1 : 1) : undefined;
}

const NOTE_MARK = /\s*\[\^[^\]\s]+\]/g;

/** The chart in a block's text, or why there is none. */
export function parseChart(block: string): Chart | string {
  const marks = [...new Set(block.match(NOTE_MARK)?.map((mark) => mark.trim()))].join('');
  const [first = '', ...lines] = block
    .replace(NOTE_MARK, '')
    .trim()
    .split(/\s*\n\s*/);
  const [, kind, title] = FIRST_LINE.exec(first) ?? [];
  if (!kind) return 'its first line must be "bar: Title", "line: Title" or "pie: Title"';
  const cells = lines
    .filter((line) => !/^[-|: ]*$/.test(line))
    .map((line) => line.replace(/^\||(?<=^\|.*)\|$/g, '').split('|'))
    .map((row) => row.map((cell) => cell.replaceAll('**', '').trim()));
  const [[axis = '', ...names] = [], ...rows] = cells;
  if (names.length === 0 || rows.length === 0) return 'it needs a row of names and rows of data, with | between cells';
  if (rows.length > MAX_ROWS || names.length > CHART_COLORS.length)
    return `it is over the limit of ${MAX_ROWS} rows and ${CHART_COLORS.length} series`;
  const ragged = rows.find((row) => row.length !== names.length + 1);
  if (ragged) return `the row "${ragged.join(' | ')}" does not have ${names.length + 1} cells`;
  const data = rows.flatMap((row) => row.slice(1)).filter((cell) => cellValue(cell) !== null);
  const odd = data.find((cell) => cellValue(cell) === undefined);
  if (odd) return `"${odd}" is not a number. Put units in the column's name`;
  if (data.length === 0) return 'it has no numbers';
  const series = names.map((name, i) => ({ name, values: rows.map((row) => cellValue(row[i + 1] ?? '') ?? null) }));
  if (/pie/i.test(kind) && (names.length > 1 || series[0]?.values.some((value) => (value ?? 0) < 0)))
    return 'a pie takes one column of numbers, none of them negative';

  const shared = (mark: RegExp) => {
    const [only = '', ...others] = new Set(data.map((cell) => mark.exec(cell)?.[0] ?? ''));
    return others.length === 0 ? only : '';
  };
  return {
    kind: kind.toLowerCase() as Chart['kind'],
    title: `${title}${marks}`,
    axis,
    labels: rows.map(([label = '']) => label),
    series,
    decimals: Math.max(...data.map((cell) => /\.(\d+)/.exec(cell)?.[1]?.length ?? 0)),
    prefix: shared(/\p{Sc}/u),
    suffix: shared(/%/),
    table: [[axis, ...names], ['---', ...names.map(() => '--:')], ...rows]
      .map((row) => `| ${row.join(' | ')} |`)
      .join('\n'),
  };
}

export const isChartBlock = (token: MarkedToken): token is Tokens.Code =>
  token.type === 'code' && token.lang?.trim().toLowerCase() === 'chart';

export const plainTitle = ({ title }: Chart): string => plainText(title.replace(NOTE_MARK, '')).trim();

/** Bars lie on their side where their labels would not fit beneath them. */
export const isSideways = ({ kind, labels }: Chart): boolean =>
  kind === 'bar' && labels.some((label) => label.length > 11 && label.length * labels.length > 90);

/** Values are written on a chart only while there is room to read them. */
export const showsValues = ({ kind, labels, series }: Chart): boolean =>
  labels.length * series.length <= 18 && (kind !== 'line' || series.length === 1);

/** Replaces each chart block that is not inside another block. Where `replace` gives undefined, it stays. */
export function replaceChartBlocks(markdown: string, replace: (block: string) => string | undefined): string {
  let [done, rest] = ['', markdown];
  for (const token of parse(markdown)) {
    const at = rest.indexOf(token.raw);
    if (at === -1) continue;
    const replaced = isChartBlock(token) ? replace(token.text) : undefined;
    done += rest.slice(0, at) + (replaced === undefined ? token.raw : token.raw.replace(/^.*\S/s, () => replaced));
    rest = rest.slice(at + token.raw.length);
  }
  return done + rest;
}

/** In a Markdown report a chart is a picture, its title and its data. The picture can be drawn again from the rest. */
export const drawnChart = (chart: Chart, file: string): string =>
  `![${plainTitle(chart).replace(/[[\]]/g, '')}](${file} "${chart.kind} chart")\n\n${chart.title}\n\n${chart.table}`;

const DRAWN = /^!\[[^\]\n]*\]\(([^\s/]+\.svg) "(bar|line|pie) chart"\)\n\n(.+)\n\n(\|.*(?:\n\|.*)+)/gm;

/** Replaces what `drawnChart` wrote. `block` is the text of the chart block that it stands for. */
export const replaceDrawnCharts = (markdown: string, replace: (block: string, file: string) => string | undefined) =>
  markdown.replace(DRAWN, (whole, file, kind, title, table) => replace(`${kind}: ${title}\n${table}`, file) ?? whole);
