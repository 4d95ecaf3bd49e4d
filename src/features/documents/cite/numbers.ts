// Finds the numbers in a text, however they are written.
import { MONTHS, NUMBER_WORDS, SCALES, spelledValue } from './number-words.ts';

/** One value that a number may stand for. `step` is the worth of its last digit. */
export interface Reading {
  readonly value: number;
  readonly step: number;
}

export interface WrittenNumber {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** A `part` is a date's day or month. A `time` is in minutes on a clock's face. */
  readonly kind: 'amount' | 'year' | 'part' | 'month' | 'time';
  /** Without the sign. There are several where the writing is ambiguous, as "5m" is. */
  readonly readings: readonly Reading[];
  /** The same without the word that scales it: 1.2, of "1.2 million". */
  readonly unscaled?: readonly Reading[];
  /** Those of "5 100", which may be two numbers. */
  readonly pieces?: readonly Reading[];
  readonly sign?: '+' | '-' | '()';
  readonly isPercent?: boolean;
  /** A word follows that says what it counts. */
  readonly isCount?: boolean;
  readonly isSpelled?: boolean;
}

const RAISED = '⁰¹²³⁴⁵⁶⁷⁸⁹';
const EXPONENT = String.raw`[⁺⁻]?[${RAISED}]+|\^\(?[-−+]?\d+\)?`;
const DIGITS = [
  String.raw`\d{1,3}(?:[ \u00a0\u202f\u2009'’]\d{3})+(?!\d)(?:[.,]\d+)?`,
  String.raw`\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:[.·]\d+)?`,
  String.raw`\d{1,3}(?:\.\d{3})+,\d+`,
  String.raw`\d{1,3}(?:\.\d{3}){2,}(?!\d)`,
  String.raw`\d+(?:[.·]\d+|,\d+(?!\d|[,.]\d))?`,
  String.raw`(?<![\p{L}\d.)\]])\.\d+`,
].join('|');
const MONTH = `(?:${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join('|')}|Sept)\\b`;
const NUMBER = new RegExp(
  [
    String.raw`(?<date>\b(?:\d{4}(?<a>[-/.])\d\d?\k<a>\d\d?|\d\d?(?<b>[-/.])\d\d?\k<b>\d{4}|\d\d?/\d\d?/\d\d)(?!\d))`,
    String.raw`(?<time>(?<![\d:.])[012]?\d:[0-5]\d(?::[0-5]\d)?(?!\d)|\b1?\d(?:\.[0-5]\d)?(?= ?[ap]\.?m\b))`,
    String.raw`(?<years>\b(?:19|20)\d\d[-–/]\d\d(?![\d%]|[.,]\d))`,
    String.raw`(?<month>(?<=\d(?:st|nd|rd|th|\.)?(?: of)?[ -])${MONTH}|\b${MONTH}(?=\.? \d))`,
    String.raw`(?<version>\d+(?:\.\d+)*\.\d{1,2}\.\d+(?:\.\d+)*|\d+\.\d+\.\d{1,2}(?!\d))`,
    String.raw`(?<digits>${DIGITS})(?:(?: ?[×x*·] ?10(?<power>${EXPONENT}))|[eE](?<e>[-−+]?\d{1,3})\b|(?<raised>${EXPONENT})| ?(?<fraction>[¼-¾⅐-⅞]))?`,
    '(?<alone>[¼-¾⅐-⅞])',
  ].join('|'),
  'gu',
);
const SCALE = new RegExp(`^(?:[ \\u00a0-]?(${[...SCALES.keys()].join('|')})s?(?![a-z\\d²³/])|([万萬亿億]))`, 'iu');
const PERCENT = /^\)?[ \u00a0\u202f-]?(?:[%％]|per[ -]?cent|pct\b|pp\b|prozent|pour ?cent|por ciento)/i;
const RANGE = /^ ?(?:[-–—]|to|and|or) ?\p{Sc}?$/u;
/** Not a hyphen in a range or a name, and not a list's bullet. */
const SIGN = /(?<![\p{L}\d%)]|[\d%] )([-−–+])\p{Sc}?$/u;
const COMMA_DECIMAL = /\d,\d\d?(?![\d,])|\d\.\d{3}[.,]\d/;
const POINT_DECIMAL = /\d\.\d\d?(?![\d.])|\d,\d{3}[.,]\d|\b0\.\d/;

const whole = (value: number): Reading => ({ value, step: 1 });

export const scaled = (readings: readonly Reading[], by: number): Reading[] =>
  readings.map(({ value, step }) => ({ value: value * by, step: step * by }));

function withPoint(digits: string, point: string): Reading {
  const [integer = '', decimals = ''] = digits.split(point).map((part) => part.replace(/\D/g, ''));
  return { value: Number(`${integer}.${decimals}0`), step: 10 ** -decimals.length };
}

/** "1.200" may be 1200 and "1,200" may be 1.2. The text's other numbers tell which way it writes them. */
function readDigits(digits: string, writes: { comma: boolean; point: boolean }): Reading[] {
  const marks = digits.match(/[.,·]/g) ?? [];
  const last = marks.at(-1);
  const grouped = withPoint(digits, '\0');
  if (!last || (marks.length > 1 && marks[0] === last)) return [grouped];
  const decimal = withPoint(digits, last);
  if (!/^[1-9]\d{0,2}[.,]\d{3}$/.test(digits)) return [decimal];
  if (last === ',') return writes.comma && !writes.point ? [grouped, decimal] : [grouped];
  return writes.point ? [decimal] : [decimal, grouped];
}

const exponentOf = (text: string) =>
  Number(
    text.replace(/[⁻−]/, '-').replace(/[^-\d]/g, (char) => (RAISED.includes(char) ? `${RAISED.indexOf(char)}` : '')),
  );

function fractionOf(char: string): number {
  const [above, below] = char.normalize('NFKD').split('⁄');
  return Number(above) / Number(below);
}

function readAmount(groups: Record<string, string | undefined>, plain: Reading[]): Reading[] {
  const { power, e, raised, fraction, alone } = groups;
  const base = plain[0]?.value ?? 0;
  const [exponent, part] = [power ?? e, fraction ?? alone];
  if (exponent) return scaled(plain, 10 ** exponentOf(exponent));
  if (part) return [{ value: base + fractionOf(part), step: 0.001 }];
  if (!raised) return plain;
  // After any other number, a raised one is more often a footnote's mark.
  return [{ value: base ** exponentOf(raised), step: 0 }, ...(base === 10 ? [] : plain)];
}

/** Adds what stands around the digits: a sign, a scale, a percent sign. */
function inContext(number: WrittenNumber, text: string): WrittenNumber {
  const before = text.slice(Math.max(0, number.start - 4), number.start);
  const after = text.slice(number.end, number.end + 16);
  const [suffix = '', word, han] = SCALE.exec(after) ?? [];
  const by = han ? ('万萬'.includes(han) ? 1e4 : 1e8) : SCALES.get(word?.toLowerCase() ?? '');
  const percent = PERCENT.exec(after)?.[0] ?? '';
  const mark = SIGN.exec(before)?.[1];
  const isBracketed = /\(\p{Sc}?$/u.test(before) && /^%?\)/.test(after.slice(suffix.length));
  const end = number.end + (suffix || (percent.startsWith(')') ? '' : percent)).length;
  const { readings } = number;
  return {
    ...number,
    end,
    text: text.slice(number.start, end),
    kind: by || percent || /\p{Sc}$/u.test(before) ? 'amount' : number.kind,
    sign: mark ? (mark === '+' ? '+' : '-') : isBracketed ? '()' : undefined,
    isPercent: percent !== '',
    isCount: /^ (?!(?:to|and|or|vs|in|for)\b)\p{L}/u.test(after),
    // One letter may be a unit, such as metres, unless it follows money.
    ...(by && {
      unscaled: readings,
      readings: [
        ...scaled(readings, by),
        ...(/^(.|mm)$/i.test(word ?? '') && !/\p{Sc}$/u.test(before) ? readings : []),
      ],
    }),
  };
}

/** In "2 to 3 million" and "10-12%", the first number takes the unit of the second. */
function withRanges(numbers: readonly WrittenNumber[], text: string): WrittenNumber[] {
  return numbers.map((number, at) => {
    const next = numbers[at + 1];
    if (!next || number.unscaled || !RANGE.test(text.slice(number.end, next.start))) return number;
    const by = next.unscaled?.[0]?.value && (next.readings[0]?.value ?? 0) / next.unscaled[0].value;
    return { ...number, readings: [...number.readings, ...(by ? scaled(number.readings, by) : [])] };
  });
}

/** In the order of the text. */
export function numbersIn(written: string): WrittenNumber[] {
  const text = written.replace(/[０-９]/g, (digit) => digit.normalize('NFKC'));
  const writes = { comma: COMMA_DECIMAL.test(text), point: POINT_DECIMAL.test(text) };
  const inDigits = [...text.matchAll(NUMBER)].flatMap(({ 0: all, index: start, groups = {} }): WrittenNumber[] => {
    const at = { text: all, start, end: start + all.length };
    const one = (kind: WrittenNumber['kind'], value: number) => ({ ...at, kind, readings: [whole(value)] });
    const parts = all.split(/\D/).map(Number);
    const [first = 0, second = 0] = parts;
    if (groups.version) return [];
    if (groups.date) return parts.map((part) => one(part > 999 ? 'year' : 'part', part));
    if (groups.time) return [one('time', (first % 12) * 60 + second)];
    if (groups.years) return [one('year', first), one('part', second)];
    if (groups.month) return [one('month', MONTHS.findIndex((name) => name.startsWith(all.slice(0, 3))) + 1)];
    const readings = readAmount(groups, groups.digits ? readDigits(groups.digits, writes) : []);
    const pieces = /^[\d ]+$/.test(all) && parts.length > 1 ? parts.map(whole) : undefined;
    return [inContext({ ...at, kind: /^(1[89]|20)\d\d$/.test(all) ? 'year' : 'amount', readings, pieces }, text)];
  });
  const inWords = [...text.matchAll(NUMBER_WORDS)].flatMap(({ 0: all, index: start }) => {
    if (inDigits.some((number) => number.start <= start && start < number.end)) return [];
    const readings = spelledValue(all);
    return inContext({ text: all, start, end: start + all.length, kind: 'amount', readings, isSpelled: true }, text);
  });
  return withRanges(
    [...inDigits, ...inWords].sort((a, b) => a.start - b.start),
    text,
  );
}

/** Whether a value, rounded to the digits that were written, gives what was written. */
export const roundsTo = (exact: number, { value, step }: Reading): boolean =>
  Math.abs(exact - value) <= step / 2 + Math.abs(value) * 1e-12;
