// Checks that a claim's numbers are in what it cites.
import type { Citation } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { readCalc } from './calc.ts';
import { type Claimed, claimedNumbers, isInName } from './claimed-numbers.ts';
import { describeSource } from './format.ts';
import { MONTHS } from './number-words.ts';
import { numbersIn, type Reading, roundsTo, scaled, type WrittenNumber } from './numbers.ts';
import { isRow } from './sentences.ts';
import { asidesIn, type Supported, scalesIn } from './surroundings.ts';

interface Found extends WrittenNumber {
  /** What its own document's figures are said to be in. */
  readonly scales?: readonly number[];
}

/** What some citations give a claim to draw on. */
interface Evidence {
  readonly text: string;
  readonly numbers: readonly Found[];
  /** What any of its figures are said to be in, such as 1000. A number that is worked out may be in any of these. */
  readonly scales: readonly number[];
}

/** A claim that says this of its evidence does not pass it off as the document's own word. */
const OWNS_UP = {
  struck:
    /~~|\b(?:struck|strike|crossed|delet|remov|replac|supersed|previous|former|earlier|original|old\b|(?:chang|amend|revis|reduc|rais|cut|lower|down|up)\w* from)/i,
  comment: /\b(?:[ck]omm?ent|reviewer|annotat|remark(?!abl)|margin(?:al)? note|in the margin\b)/i,
};
const ASIDE_NAMES = { struck: 'struck out', comment: 'in a comment' };

const ABOUT =
  /(?:\b(?:about|around|roughly|approx\w*\.?|some|circa|nearly|almost|close to|etwa|rund|environ)|[~≈]) ?\D{0,4}$/i;
const OVER = /(?:\b(?:over|above|(?:more|greater) than|at least|exceed\w*)|[>≥]) ?\D{0,4}$/i;
const UNDER = /(?:\b(?:under|below|(?:less|fewer) than|nearly|almost)|[<≤]) ?\D{0,4}$/i;
/** How far a round number with a hedge may be from the true one. */
const MAX_HEDGE = 0.2;
const FALLING =
  /\b(?:loss|lost|fell|fall|drop|declin|decreas|reduc|down|lower|minus|negative|deficit|below|less|shr[aiu]nk|debit|cost|expens)/i;

function documentEvidence(citations: readonly Supported[], claim: string): Evidence {
  const withoutAsides = (text: string) =>
    asidesIn(text).reduce(
      (left, { kind, start, end }) =>
        OWNS_UP[kind].test(claim) ? left : left.slice(0, start) + ' '.repeat(end - start) + left.slice(end),
      text,
    );
  const bodies = citations.map(({ excerpt, quote }) =>
    withoutAsides(excerpt ?? quote).replace(/[*~]|\[(?:\^\w+|\d+)\]/g, ''),
  );
  const labels = citations.flatMap(({ columns = [], context, section, sheet, title, source }) =>
    [columns.join(' | '), context, section, sheet, title, source.replaceAll('_', ' ')].flatMap((label) => label || []),
  );
  const numbersOf = (text: string) =>
    numbersIn(text).filter((number) => number.kind === 'year' || !isInName(number, text));
  // A section's own number is no figure.
  const unnumbered = labels.map((label) =>
    label.replace(/(?:^|> |Table )\d{1,2}(?:\.\d+)*[.):]? (?=\p{Lu})|\[\d+\]/gu, ' '),
  );
  const text = [...bodies, ...labels].join('\n');
  return { text, numbers: [...bodies, ...unnumbered].flatMap(numbersOf), scales: scalesIn(text).map(({ by }) => by) };
}

function evidenceOf(citations: readonly Supported[], claim: string): Evidence {
  const each = [...Map.groupBy(citations, ({ source }) => source).values()].map((own) => documentEvidence(own, claim));
  return {
    text: each.map(({ text }) => text).join('\n'),
    numbers: each.flatMap(({ numbers, scales }) => numbers.map((number) => ({ ...number, scales }))),
    scales: each.flatMap(({ scales }) => scales),
  };
}

/** Whether `written`, with the words before it, is a fair way to give the value. */
function isFair(exact: number, written: Reading, before: string): boolean {
  if (roundsTo(exact, written)) return true;
  const { value, step } = written;
  const [, digits = '', zeros = ''] = /^(\d*?)(0*)$/.exec(String(Math.round(value / step))) ?? [];
  const coarse = step * 10 ** zeros.length;
  // "1,200" may be 1,187, but "40" is not 35, unless it says "about".
  if (digits.length >= 2 && coarse >= 100 && roundsTo(exact, { value, step: coarse })) return true;
  const off = exact - value;
  if (OVER.test(before) && off > 0 && off < coarse) return true;
  if (Math.abs(off) > value * MAX_HEDGE) return false;
  if (UNDER.test(before) && off < 0 && -off < coarse) return true;
  return ABOUT.test(before) && Math.abs(off) <= Math.max(coarse / 2, value * 0.02);
}

function matches(claimed: Claimed, found: Found, evidence: Evidence): boolean {
  const { text } = evidence;
  const scales = found.isSpelled ? [] : (found.scales ?? evidence.scales);
  const [said = 0, there = 0] = [claimed.readings[0]?.value, found.readings[0]?.value];
  const kinds = [claimed.kind, found.kind];
  if (kinds.includes('time'))
    return claimed.kind === found.kind
      ? said === there
      : claimed.kind === 'time'
        ? said === (there % 12) * 60
        : there === (said % 12) * 60;
  if (kinds.includes('month')) return said === there && !kinds.includes('amount');
  if (kinds.includes('part') && kinds.includes('year')) return said % 100 === there % 100;
  if (claimed.kind === 'year' && new RegExp(`(?:FY ?|['’])${found.text}\\b`).test(text) && said % 100 === there)
    return true;
  if (found.kind === 'year' && /(?:FY ?|['’])$/.test(claimed.before)) return said === there % 100 || said === there;
  if (claimed.sign === '+' && found.sign === '-') return false;
  if (claimed.sign === '-' && found.sign !== '-' && found.sign !== '()' && !FALLING.test(text)) return false;

  const own = [...found.readings, ...(found.pieces ?? [])];
  const isBare = !found.unscaled && !found.isPercent && found.kind === 'amount';
  const mayBePercent = !found.isCount && (/%|per ?cent/i.test(text) || text.split('\n').some(isRow));
  const values = [
    // "12 people" is not 12%, but a cell's or a range's percent sign may stand elsewhere.
    ...(!claimed.isPercent || found.isPercent || mayBePercent ? own : []),
    ...(found.unscaled && !claimed.unscaled ? found.unscaled : []),
    ...(isBare ? scales.flatMap((by) => scaled(own, by)) : []),
    ...(claimed.isPercent && isBare && (there <= 1 || !Number.isInteger(there)) ? scaled(own, 100) : []),
    ...(found.isPercent && !claimed.isPercent && said < 1 && said > 0 ? scaled(own, 0.01) : []),
  ];
  const isExact = kinds.includes('year') || kinds.includes('part');
  return values.some(({ value }) =>
    claimed.readings.some((written) => (isExact ? value === written.value : isFair(value, written, claimed.before))),
  );
}

function isIn(claimed: Claimed, evidence: Evidence): boolean {
  const { text, numbers } = evidence;
  if (numbers.some((found) => matches(claimed, found, evidence))) return true;
  const { pieces, kind, name, readings } = claimed;
  if (pieces) return pieces.every((piece) => isIn({ ...claimed, pieces: undefined, readings: [piece] }, evidence));
  // A source in another language has its own names for the months.
  if (kind === 'month')
    return (
      text.includes(MONTHS[(readings[0]?.value ?? 0) - 1] ?? '') ||
      !numbers.some((found) => /month|part/.test(found.kind))
    );
  if (name === undefined) return false;
  const named = Array.from(text.matchAll(new RegExp(`${name}[ |:-]*(\\d+(?:\\.\\d+)?)`, 'gi')), ([, digits]) => digits);
  return named.length === 0 || named.includes(claimed.text);
}

interface ClaimOptions {
  /** The user's own words, whose numbers are no fault. */
  readonly asked?: string;
  /** The text's other citations, from which a calculation may take its operands. */
  readonly others?: readonly Citation[];
}

const holding = (citations: readonly Citation[]) => citations.filter((citation) => citation.supported);

/** Checks the claims of one text in order, since each may use what those before it have worked out. */
export class ClaimChecker {
  readonly #asked: readonly WrittenNumber[];
  readonly #all: readonly Supported[];
  readonly #results: WrittenNumber[] = [];
  /** Numbers that were read from a figure, and so are in no text. */
  readonly #seen: WrittenNumber[] = [];

  constructor({ asked = '', others = [] }: ClaimOptions) {
    this.#asked = numbersIn(asked).filter((number) => !isInName(number, asked));
    this.#all = holding(others);
  }

  /** What is wrong with a calculation, if anything. `own` are the citations of the claim that it is in. */
  calc(text: string, own: readonly Citation[] = []): string | undefined {
    const calc = readCalc(text);
    const wrong = (why: string) => `[calc: ${oneLine(text, 200)}] does not hold: ${why}`;
    if (typeof calc === 'string') return wrong(calc);
    const evidence = this.#with(evidenceOf([...holding(own), ...this.#all], ''), this.#seen);
    const isFromFigure = holding(own).some(({ figure }) => figure);
    const missing = calc.operands.filter((operand) => !isFromFigure && !isIn({ ...operand, before: '' }, evidence));
    if (missing.length > 0) return wrong(`nothing that is cited has ${missing.map(({ text }) => text).join(' or ')}`);
    this.#results.push(calc.result);
    return undefined;
  }

  /** What is wrong with a claim, if anything. One with no citation of its own stands on a calculation, and so on them all. */
  claim(claim: string, citations: readonly Citation[], header = ''): string | undefined {
    const own = holding(citations);
    const hidden = own.find(({ aside }) => aside && !OWNS_UP[aside].test(claim));
    if (hidden?.aside)
      return `"${oneLine(hidden.quote, 100)}" is ${ASIDE_NAMES[hidden.aside]} in ${hidden.source}, and the claim does not say so`;
    const claimed = claimedNumbers(claim);
    if (own.some(({ figure }) => figure)) this.#seen.push(...claimed);
    if (claimed.length === 0 || own.some(({ figure }) => figure)) return undefined;

    const evidence = this.#with(evidenceOf(own.length > 0 ? own : this.#all, claim));
    const scales = scalesIn(header).map(({ by }) => by);
    const missing = claimed.filter((number) => {
      const readings = [1, ...(number.unscaled ? [] : scales)].flatMap((by) => scaled(number.readings, by));
      return (
        !isIn({ ...number, readings }, evidence) &&
        !(header.includes('%') && isIn({ ...number, isPercent: true }, evidence))
      );
    });
    if (missing.length === 0) return undefined;
    const numbers = [...new Set(missing.map(({ text, sign }) => (sign === '-' ? `-${text}` : text)))].join(' and ');
    const places = [...new Set(own.map(describeSource))].join('; ');
    return `"${oneLine(claim, 160)}" has ${numbers}, which ${places ? `the cited sentence or row (${places}) lacks` : 'is neither cited nor worked out'}`;
  }

  #with(evidence: Evidence, more: readonly WrittenNumber[] = []): Evidence {
    return { ...evidence, numbers: [...evidence.numbers, ...this.#asked, ...this.#results, ...more] };
  }
}
