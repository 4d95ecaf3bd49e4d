import { stripVTControlCharacters } from 'node:util';
import { stem } from 'porter2';

/** Raise it when a text would give other terms, so that indexes are built again. */
export const TERMS_VERSION = 1;

const STOP_WORDS = new Set(
  `a about an and are as at be been being but by can could did do does for from had has have he her his how i if in into
  is it its me my of on or our s she should so such t than that the their them then there these they this those to was
  we were what when where which while who whom whose why will with would you your`.split(/\s+/),
);

/** The scripts that put no spaces between words, and Korean, which joins particles to them. */
export const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;

const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORD = `[${LETTER}--${UNSPACED}]+`;
const TOKEN = new RegExp(`${WORD}(?:(?:\\.|-|_+|::)${WORD})*|[${LETTER}&&${UNSPACED}]+`, 'gv');
const ASCII_TOKEN = /[A-Za-z\d]+(?:(?:[.-]|_+|::)[A-Za-z\d]+)*/g;
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, 'v');
const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

const MAX_TERM_LENGTH = 64;
const MAX_REMEMBERED = 100_000;

/** Takes ligatures and wide forms apart, and drops accents and the marks that take no room. */
const plain = (text: string) =>
  text
    .normalize('NFKD')
    .replace(/[\u0300-\u036F]|\p{Cf}/gu, '')
    .replace(/[\u2010\u2011]/g, '-')
    .normalize('NFC');

const lower = (word: string) => word.toLowerCase().replaceAll('ß', 'ss').replaceAll('ς', 'σ');

function wordTerms(word: string): string[] {
  const small = lower(word);
  // "IT" and "WHO" are names.
  if (STOP_WORDS.has(small) && (word.length === 1 || word !== word.toUpperCase())) return [];
  return [/^[a-z]+$/.test(small) ? stem(small) : small];
}

const pairs = (parts: readonly string[], joint: string) => parts.slice(1).map((part, i) => parts[i] + joint + part);

/** A compound gives its parts, and each pair of neighbours, so that it is found inside a longer one too. */
function tokenTerms(token: string): string[] {
  if (IS_UNSPACED.test(token)) return [...token, ...pairs([...token], '')];
  const words = token.replace(/(?<=^|[_-])v(?=\d+\.\d)/gi, '').split(/[._:-]+/);
  const humps = words.map((word) => word.split(HUMP));
  const parts = humps.flat();
  const unsplit = words.filter((_, i) => (humps[i]?.length ?? 0) > 1);
  const isProse = /^\p{L}+(-\p{L}+)*$/u.test(token) && unsplit.length === 0;
  const joined = isProse ? [] : [...pairs(parts, '_'), ...(parts.length > 2 ? [parts.join('_')] : [])];
  return [...[...parts, ...unsplit].flatMap(wordTerms), ...joined.map(lower)];
}

/** Whether a term comes from a compound such as `DEC-0054`, `1.0.21` or `parseFile`. */
export const isCompound = (term: string): boolean => term.includes('_');

/** Shorter ones, such as "IL-6" or "2.5", are more often ordinary words of their field. */
const MIN_IDENTIFIER_LENGTH = 6;

export const isIdentifier = (term: string): boolean => isCompound(term) && term.length >= MIN_IDENTIFIER_LENGTH;

const remembered = new Map<string, readonly string[]>();

/** What a text is indexed and searched by, with repeats. Nothing in it is syntax. */
export function termsOf(given: string): string[] {
  // A log's colour codes would join the next word.
  const text = given.includes('\x1b') ? stripVTControlCharacters(given) : given;
  const tokens = /\P{ASCII}/u.test(text) ? plain(text).match(TOKEN) : text.match(ASCII_TOKEN);
  const terms: string[] = [];
  for (const token of tokens ?? []) {
    let known = remembered.get(token);
    if (!known) {
      known = tokenTerms(token).map((term) => term.slice(0, MAX_TERM_LENGTH).toWellFormed());
      if (remembered.size >= MAX_REMEMBERED) remembered.clear();
      if (token.length <= MAX_TERM_LENGTH) remembered.set(token, known);
    }
    for (const term of known) terms.push(term);
  }
  return terms;
}
