// Tells the numbers that a claim asserts from those that only name or point to something.
import { isCardinal } from './number-words.ts';
import { numbersIn, type WrittenNumber } from './numbers.ts';

const SOURCE = String.raw`(?:(?:document|source|passage|file|report|table|paper|text|policy|contract|handbook|deck|sheet|note)s?|\.[a-z]{2,5})\b`;
const NOT = String.raw`(?:\b(?:not|cannot|never|neither|nor|nowhere|none of)|n['’]t)(?: \w+){0,3}?`;
const ABSENCE = new RegExp(
  [
    String.raw`${NOT} (?:say|mention|specif|stated?\b|states\b)`,
    // Of anything but a source, "does not give" is a claim like any other.
    String.raw`${SOURCE}(?: \w+){0,3}? ?${NOT} (?:give|list|discuss|address|disclose|report|contain|provide|name|cover|include|show|break)`,
    String.raw`${SOURCE}(?: \w+)? (?:(?:gives?|lists?|states?|names?|contains?|has|have) no(?:thing)?|lacks?|omits?|(?:is|are) silent)\b`,
    String.raw`\bno (?:\w+ ){0,2}?(?:mention|information|data|figures?|details?) (?:of|on|for|about|is given)\b`,
    String.raw`\b(?:says? nothing|I (?:found no|(?:could|did|can) ?(?:not|n['’]t) find))`,
    String.raw`\b(?:not|absent|missing) (?:\w+ )?(?:in|from) (?:the|these|this|any) ${SOURCE}`,
  ].join('|'),
  'i',
);

/** Whether a claim says that a source lacks something, which no quote could show. */
export const isAbsence = (claim: string): boolean => ABSENCE.test(claim);

const CLAUSE_BREAK = /(;|, (?:but|and|though|although|while|only)\b| but | [—–] )/;
/** Code, addresses, file names, a list's own number, and a footnote's mark. */
const NOT_PROSE =
  /`[^`\n]*`|\]\([^)\n]*\)|\bhttps?:\S+|[\w/-]+\.[a-z]{2,5}\b|^[\s>#*_|]*(?:\(?\d+[.)]|\d+(?:\.\d+)+(?= \p{Lu}))[*_]*\s|^#+ [\d.]+|\[\^?\w+\]|(?<=[:,;] |and )\(\d\)|\b24\/7\b/gu;
const LABELS =
  'page|pp?|line|row|column|slide|sheet|cell|section|sec|clause|paragraph|para|article|art|chapter|part|annex|appendix|schedule|exhibit|table|figure|fig|picture|note|footnote|item|step|rule|option|version|phase|stage|type|tier|grade|class|quarter|no|seite|abschnitt';
const LABELLED = new RegExp(
  String.raw`(?:\b(?:${LABELS})s?\.?|[§#¶№])\s?(?:[\d.]+(?:\(\w+\))*(?:, | and | to | or |[-–]))*(?:[\d.]+\()?$`,
  'i',
);
const UNIT =
  /^[ -]?(?:%|percent|per cent|fold|times|(?:second|minute|hour|(?:working |business |calendar )?day|week|month|year|euro|dollar|pound|cent|point|met(?:re|er)|mile|ton(?:ne)?)s?\b)/i;
const CURRENCY = /(?:\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs|[Ff][Yy])|\bx)$/;
const LETTER_BEFORE = /[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}_]$/u;

/** Such as Q3, COVID-19, 5-HT, 53BP1 and 3-kinase. */
export function isInName({ start, end, isSpelled, kind }: WrittenNumber, text: string): boolean {
  if (isSpelled || kind === 'month') return false;
  const before = text.slice(Math.max(0, start - 24), start);
  if (CURRENCY.test(before)) return false;
  const isJoined = /\p{L}\d*[-‐‑]$|\p{L}\d+[./]$/u.test(before) && !/\b(?:to|in|of|top|under|over)-$/i.test(before);
  const isCompound = isJoined && kind !== 'year' && !UNIT.test(text.slice(end, end + 24));
  const isPrefix =
    /^(?:[DGS]\b|\p{L}+\d|[-‐‑](?:\p{Lu}{2}|\p{L}{3,}(?:ase|ate|yl|ine)s?\b)|['′])/u.test(text.slice(end, end + 24)) &&
    !/^(?:x\d|T\d\d:)/.test(text.slice(end, end + 4));
  return LETTER_BEFORE.test(before) || isCompound || isPrefix;
}

export interface Claimed extends WrittenNumber {
  /** The words just before it, which may hedge it. */
  readonly before: string;
  /** Set if it follows a name, and so may be a part of that, as in "Windows 11". */
  readonly name?: string;
}

const blank = (text: string) => ' '.repeat(text.length);

export function claimedNumbers(claim: string): Claimed[] {
  const text = claim
    .replace(NOT_PROSE, (part) => (/^`[-\p{Sc}\d.,% ]+`$/u.test(part) ? part : blank(part)))
    .replace(/[*`]|(?<!\w)_|_(?![\w(])|_\([^)]*\)/g, '')
    .split(CLAUSE_BREAK)
    .map((clause) => (isAbsence(clause) ? blank(clause) : clause))
    .join('');
  return numbersIn(text).flatMap((number): Claimed[] => {
    const before = text.slice(Math.max(0, number.start - 40), number.start);
    const hasUnit = number.isPercent || number.unscaled || UNIT.test(text.slice(number.end, number.end + 24));
    if (number.isSpelled) {
      // "Both of the two reports" and "one of them" count what the writer sees, and quote no figure.
      const value = number.readings[0]?.value ?? 0;
      return isCardinal(number.text) && (value > 10 || (hasUnit && value > 1)) ? [{ ...number, before }] : [];
    }
    if (isInName(number, text) || (!hasUnit && LABELLED.test(before))) return [];
    const mayName = !hasUnit && number.kind === 'amount' && /^\d+(\.\d+)?$/.test(number.text);
    const name = mayName
      ? /(?:[\p{L},] (\p{Lu}\p{L}+)|\b(\p{Lu}{2,})) $/u.exec(before)?.slice(1).find(Boolean)
      : undefined;
    const isMonth = name && numbersIn(`${name} 1`).length > 1;
    return [{ ...number, before, ...(name && !isMonth && !CURRENCY.test(name) && { name }) }];
  });
}
