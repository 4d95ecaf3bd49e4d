// Arithmetic that a model shows, such as "(120 - 100) / 100 = 20%".
import { numbersIn, roundsTo, type WrittenNumber } from './numbers.ts';

export interface Calc {
  /** Those that must come from somewhere. A constant such as the 12 of "× 12" is not among them. */
  readonly operands: readonly WrittenNumber[];
  readonly result: WrittenNumber;
}

type Token = string | WrittenNumber;

/** They convert between units, and so need no source. */
const FACTORS = [2, 4, 7, 10, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 1e6, 1e9];
const OPERATORS: Readonly<Record<string, string>> = { '×': '*', x: '*', '·': '*', '÷': '/', '−': '-', '–': '-' };
const FORM = 'it must be numbers and + - * / ^ ( ), then "=" and the result';

/** Units and currencies are passed over. */
const operatorsIn = (text: string) =>
  (text.replace(/(?<=\p{L})[-/](?=\p{L})/gu, '').match(/[-+*/^()×·÷−–]|(?<!\p{L})x(?!\p{L})/gu) ?? []).map(
    (sign) => OPERATORS[sign] ?? sign,
  );

function tokensOf(expression: string): Token[] {
  // Set apart, a minus or a power is not taken for part of a number or a date.
  const text = expression.replace(/(?<!\de)[-−–+/^]/gi, (sign, at) =>
    /\p{L}/u.test(expression[at + 1] ?? '') ? sign : ` ${sign} `,
  );
  let from = 0;
  const tokens = numbersIn(text).flatMap((number) => {
    const before = operatorsIn(text.slice(from, number.start));
    from = number.end;
    return [...before, { ...number, sign: undefined }];
  });
  return [...tokens, ...operatorsIn(text.slice(from))];
}

/** NaN if the tokens are no expression. */
function evaluate(tokens: readonly Token[]): number {
  let at = 0;
  const take = (sign: string) => tokens[at] === sign && ++at > 0;
  function atom(): number {
    if (take('(')) {
      const value = sum();
      return take(')') ? value : Number.NaN;
    }
    const token = tokens[at++];
    return typeof token === 'object' ? (token.readings[0]?.value ?? 0) / (token.isPercent ? 100 : 1) : Number.NaN;
  }
  function power(): number {
    if (take('-')) return -power();
    take('+');
    const base = atom();
    return take('^') ? base ** power() : base;
  }
  function product(): number {
    for (let value = power(); ; ) {
      if (take('*')) value *= power();
      else if (take('/')) value /= power();
      else return value;
    }
  }
  function sum(): number {
    for (let value = product(); ; ) {
      if (take('+')) value += product();
      else if (take('-')) value -= product();
      else return value;
    }
  }
  const value = sum();
  return at === tokens.length ? value : Number.NaN;
}

function operandsOf(tokens: readonly Token[]): WrittenNumber[] {
  const numbers = tokens.filter((token) => typeof token === 'object');
  const sourced = numbers.filter((number) => {
    const at = tokens.indexOf(number);
    const [before, value] = [tokens[at - 1], number.readings[0]?.value ?? 0];
    if (number.isPercent) return value !== 100;
    const isFactor = (before === '*' || before === '/' || tokens[at + 1] === '*') && FACTORS.includes(value);
    const isCount = before === '/' && (value === numbers.length - 1 || tokens.slice(0, at).includes('^'));
    return !(value === 1 || before === '^' || isFactor || isCount);
  });
  return sourced.length > 0 ? sourced : numbers;
}

/** A calculation whose arithmetic holds, or what is wrong with it. */
export function readCalc(text: string): Calc | string {
  const sides = text.split(/[=≈]/);
  const tokens = tokensOf(sides[0] ?? '');
  const [result, ...more] = sides.length > 1 ? numbersIn(sides.at(-1) ?? '') : [];
  const value = evaluate(tokens);
  if (!result || more.length > 0 || tokens.length < 3 || Number.isNaN(value)) return FORM;
  if (!Number.isFinite(value)) return 'it has no finite result';
  const hasPercent = tokens.some((token) => typeof token === 'object' && token.isPercent);
  const isTimes100 = tokens.some(
    (token, at) => typeof token === 'object' && token.text === '100' && [tokens[at - 1], tokens[at + 1]].includes('*'),
  );
  const isRatio = tokens.includes('/') && !isTimes100;
  // Points are a difference of percentages, and a column of percentages may have no sign in its cells.
  const values =
    result.isPercent && isRatio ? [value * 100] : result.isPercent || hasPercent ? [value, value * 100] : [value];
  const sign = result.sign === '-' || (result.sign === '()' && value < 0) ? -1 : 1;
  const readings = [...result.readings, ...(result.unscaled ?? [])];
  if (values.some((one) => readings.some((reading) => roundsTo(one * sign, reading))))
    return {
      operands: operandsOf(tokens),
      result: { ...result, isPercent: result.isPercent || (isTimes100 && tokens.includes('/')) },
    };
  return `it comes to ${Number((values[0] ?? value).toPrecision(10))}${result.isPercent && isRatio ? '%' : ''}`;
}

/** "1 / 4 × 100 = 25" gives a percentage, though it does not say so. */
export function withUnit(text: string): string {
  const calc = readCalc(text);
  return typeof calc === 'object' && calc.result.isPercent && /\d$/.test(text) ? `${text}%` : text;
}

export const showCalc = (text: string): string => `(worked out: ${text.replaceAll('*', '×').replace(/\s+/g, ' ')})`;
