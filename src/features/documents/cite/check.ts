import type { Citation, Location, Staleness } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { termsOf } from '../../../lib/terms.ts';
import { type Match, quoteFinder } from '../find-quote.ts';
import { locate } from '../location.ts';
import type { Citable } from './format.ts';

/** A text that a model was shown in this run. */
export interface Shown {
  readonly source: string;
  readonly text: string;
  readonly stale?: Staleness;
  locate(match: Match): Location;
}

export const shownPassage = (passage: Citable): Shown => ({ ...passage, locate: (match) => locate(passage, match) });

/** A word or two would be found almost anywhere, and so would prove nothing. In UTF-8 bytes. */
const MIN_QUOTE_BYTES = 10;

function isTooSlight(text: string, { start, end }: Match): boolean {
  const quote = text.slice(start, end);
  const isWholeLine = !/[^\n]/.test(text.charAt(start - 1)) && /^[.\s]?(\n|$)/.test(text.slice(end, end + 2));
  return termsOf(quote).length === 0 || (Buffer.byteLength(quote) < MIN_QUOTE_BYTES && !isWholeLine);
}

/** Checks one answer's citations, and numbers those that hold. The same words in the same place get one number. */
export class Citations {
  readonly all: Citation[] = [];
  readonly #numbered = new Map<string, Citation>();
  readonly #text: string;
  #number = 0;
  readonly #lookUp: (cited: string) => readonly Shown[];

  /** `lookUp` gives what the model was shown under a name, such as "P12". A mark that is in `text` already is not used. */
  constructor(lookUp: (cited: string) => readonly Shown[], text = '') {
    this.#text = text;
    this.#lookUp = lookUp;
  }

  /** Why a citation fails, if it does. Nothing is recorded. */
  problemWith(cited: string, quote: string): string | undefined {
    const found = this.#find(cited, quote);
    return typeof found === 'string' ? found : undefined;
  }

  add(cited: string, quote: string): Citation {
    const found = this.#find(cited, quote);
    if (typeof found === 'string') {
      const failure = { supported: false, cited, quote, problem: found } as const;
      this.all.push(failure);
      return failure;
    }
    const { shown, match, extent } = found;
    const { source, stale } = shown;
    const facts = {
      source,
      ...shown.locate(extent),
      quote: shown.text.slice(match.start, match.end),
      ...(stale && { stale }),
    };
    const key = JSON.stringify([cited, facts]);
    const known = this.#numbered.get(key);
    if (known) return known;
    do this.#number++;
    while (this.#text.includes(`[${this.#number}]`));
    const citation = { supported: true, number: this.#number, ...facts } as const;
    this.#numbered.set(key, citation);
    this.all.push(citation);
    return citation;
  }

  #find(cited: string, quote: string): { shown: Shown; match: Match; extent: Match } | string {
    const candidates = this.#lookUp(cited);
    if (!quote.trim()) return `${cited} is cited with no quote`;
    if (candidates.length === 0) return `${cited} was not retrieved or read in this run`;
    const find = quoteFinder(quote);
    for (const shown of candidates) {
      const [match, ...others] = find(shown.text);
      if (!match) continue;
      if (isTooSlight(shown.text, match)) return `"${quote}" is too short to show anything`;
      // Nothing tells which of several copies is meant, so the place takes them all in.
      return { shown, match, extent: { start: match.start, end: others.at(-1)?.end ?? match.end } };
    }
    return `${cited} does not contain the words "${oneLine(quote, 200)}"`;
  }
}
