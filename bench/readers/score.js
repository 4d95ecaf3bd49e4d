// Scores one label against one reader's text. Nothing here knows which reader wrote the text.
// A label is a table's cell, ["row", "group > column", "value"], or a phrase with its number in braces, "Tax {8.5%}".
// A value may have two spellings, as a sheet's "3% or 0.025" has.

export const RESULTS = ['right', 'value changed', 'another column', 'column not given', 'missing'];
const [RIGHT, CHANGED, MOVED, NOT_GIVEN, MISSING] = RESULTS;

const LATEX = { times: '×', pi: 'π', left: '', right: '' };
/** How many lines above a column's name the name of its group may be. */
const MAX_HEADER_LINES = 6;

/** One spelling for Markdown, LaTeX and Unicode. A subscript or a trailing zero changes no value, but an exponent does. */
function normalise(text) {
  return text
    .replace(/\]\([^)\s]*( "[^"]*")?\)/g, ']')
    .replace(/<sup>|(?<![⁰¹²³⁴-⁹⁺⁻])(?=[⁰¹²³⁴-⁹⁺⁻])/g, '^')
    .normalize('NFKC')
    .replace(/\\frac\{([^{}]*)\}\{([^{}]*)\}/g, '$1/$2')
    .replace(/\\(times|pi|left|right)/g, (_, name) => LATEX[name])
    .replace(/\\\||<\/?(su[bp]|br|u)>|[()[\]{}]|\bNaN\b|Unnamed: \d+/g, ' ')
    .replace(/[\\*_$]/g, '')
    .replace(/[‐-―−]/g, '-')
    .replace(/(?<!\d|\d\.)(\d+)(?:\.0+|(\.\d*[1-9])0+)(?!\.?\d)/g, '$1$2')
    .replace(/[^\S\n]+/g, ' ')
    .toLowerCase();
}

/** Spaces may come and go, except inside a number. A number must be whole, with its sign, and so must a short word. */
function pattern(label, gap = '\\s') {
  const text = normalise(label).trim();
  const pieces = text.match(/\d+(?:[.,]\d+)*|\S/g) ?? [];
  const gapBefore = (at) =>
    at === 0 ? '' : /\d/.test(pieces[at - 1]) && /\d/.test(pieces[at]) ? `${gap}+` : `${gap}*`;
  const body = pieces.map((piece, at) => gapBefore(at) + piece.replace(/[.+?^|/]/g, '\\$&')).join('');
  const isShort = text.length <= 3;
  const start = /^\d/.test(text) ? '(?<!\\d[.,]?|\\^ ?|(?:^|[ |])-)' : isShort ? '(?<![a-z])' : '';
  const end = /\d$/.test(text) ? '(?![.,]?\\d)' : isShort ? '(?![a-z])' : '';
  return start + body + end;
}

const has = (text, label) => new RegExp(pattern(label), 'm').test(text);
const isFigure = (text) => /^-?\d[\d.,]*$/.test(text);
const unruled = (line) => line.replaceAll('|', ' ');
const digitsOf = (text) => text.replace(/\D/g, '');

const cellsOf = (line) => line.split('|').map((cell) => cell.trim());

/** The text as lines, without what Markdown draws around a table's cells. */
export function linesOf(text, { markdown = false } = {}) {
  const lines = normalise(text).split('\n');
  const bare = markdown ? lines.map((line) => line.replace(/^\s*\|(.*)\|\s*$/, '$1')) : lines;
  return bare.filter((line) => /[^\s|:-]/.test(line));
}

/** A merged heading may be written in each of its columns, in the first of them, or in the middle. */
function spans(cells, group, column) {
  if (cells[column]) return has(cells[column], group);
  const left = cells.findLastIndex((cell, index) => cell && index < column);
  const right = cells.findIndex((cell, index) => cell && index > column);
  const isNearer = right !== -1 && (left < 1 || right - column <= column - left);
  return has(cells[left] ?? '', group) || (isNearer && has(cells[right], group));
}

function scoreColumn(lines, at, column, heading, value) {
  const [name, group] = heading.split(' > ').reverse();
  // A table that stands beside this one may have the same names, on a line that has a figure in this column.
  const isBeside = (line) => !isFigure(name) && isFigure(cellsOf(line)[column] ?? '');
  const named = lines.findLastIndex((line, index) => index < at && has(unruled(line), name) && !isBeside(line));
  const [cells, names] = [cellsOf(lines[at]), cellsOf(lines[named] ?? '')];
  if (cells.length < 2 || names.length < 2 || !names[column]) return NOT_GIVEN;
  // A cell that holds several columns' numbers does not say which is which.
  if (digitsOf(cells[column]) !== digitsOf(normalise(value))) return NOT_GIVEN;
  const isPartOfName = !has(lines[named], name) && has(normalise(name), names[column]);
  if (!has(names[column], name) && !isPartOfName) return MOVED;
  if (!group) return RIGHT;
  const above = lines.slice(Math.max(0, named - MAX_HEADER_LINES), named + 1).map(cellsOf);
  const groups = above.filter((row) => row.length > 2 && row.some((cell) => has(cell, group)));
  if (groups.some((row) => spans(row, group, column))) return RIGHT;
  return groups.some((row) => row[column] && !has(row[column], name)) || groups.includes(above.at(-1))
    ? MOVED
    : NOT_GIVEN;
}

function scoreCell(lines, [row, heading, value]) {
  const rows = [...lines.keys()].filter((at) => has(unruled(lines[at]), row));
  const found = rows.flatMap((at) =>
    cellsOf(lines[at]).flatMap((cell, column) =>
      has(cell, value) ? { result: scoreColumn(lines, at, column, heading, value), line: lines[at] } : [],
    ),
  );
  for (const wanted of [RIGHT, MOVED, NOT_GIVEN]) {
    const best = found.find(({ result }) => result === wanted);
    if (best) return best;
  }
  const digits = digitsOf(normalise(value));
  const garbled = rows.find((at) => digits.length > 1 && digitsOf(lines[at]).includes(digits));
  if (garbled !== undefined) return { result: CHANGED, line: lines[garbled] };
  const parted = partedFromLabel(lines, value);
  if (parted) return parted;
  const withOthers = rows.find((at) => cellsOf(lines[at]).slice(1).some(isFigure));
  return withOthers === undefined ? { result: MISSING } : { result: CHANGED, line: lines[withOthers] };
}

/** A single digit is found in any text, so only a longer number counts as being there without its label. */
function partedFromLabel(lines, value) {
  const line = digitsOf(value).length > 1 && lines.find((one) => has(one, value));
  return line ? { result: NOT_GIVEN, line } : undefined;
}

function scorePhrase(lines, [before, value, after]) {
  const text = unruled(lines.join('\n').replace(/(^|\|) *- /gm, ' '));
  const find = (source) => new RegExp(source, 'm').exec(text)?.[0];
  const whole = find(pattern(`${before} ${value} ${after}`, '[\\s:]'));
  if (whole) return { result: RIGHT, line: whole };
  const flattened = value.match(/[⁰¹²³⁴-⁹]/) && find(pattern(`${before} ${value.normalize('NFKC')} ${after}`));
  if (flattened) return { result: CHANGED, line: flattened };
  const other =
    (before || after) && find(`${before && pattern(before)} *[-^]?\\d[\\d.,]*(?![\\da-z]) *${after && pattern(after)}`);
  if (other) return { result: CHANGED, line: other };
  const isClauseNumber = value.endsWith('.');
  return (!isClauseNumber && partedFromLabel(lines, value)) || { result: MISSING };
}

/** Gives one of `RESULTS`, and the line that decided it. */
export function score(lines, label) {
  const [first, second, third] = Array.isArray(label) ? label : label.split(/[{}]/);
  const scores = Array.isArray(label)
    ? third.split(' or ').map((value) => scoreCell(lines, [first, second, value]))
    : second.split(' or ').map((value) => scorePhrase(lines, [first, value, third]));
  return scores.find(({ result }) => result === RIGHT) ?? scores[0];
}
