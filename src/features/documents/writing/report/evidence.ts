// What the cited sources say about a sentence or a row that has no citation of its own.

import { termsOf } from '../../../../lib/terms.ts';
import type { Shown } from '../../cite/check.ts';
import { MONTHS } from '../../cite/number-words.ts';
import { cellsOf, isRow, sentenceStarts } from '../../cite/sentences.ts';
import { type Supported, surroundingsOf } from '../../cite/surroundings.ts';

/** A long source has nearly every small number somewhere, so only its closest sentences count. */
const MAX_RELATED = 12;

export const keyOf = (text = ''): string =>
  text
    .replace(/\[\^[^\]\s]+\]/g, '')
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');

const MONTH = new RegExp(`\\b(?:${MONTHS.join('|')}|Sept)\\b`, 'gi');
/** A chart shortens its labels, so "Aug 2015 (partial)" names the row "August 2015". */
const labelOf = (cell = '') => keyOf(cell.replace(MONTH, (name) => name.slice(0, 3)).replace(/(?<=\d) \(\D*\)$/, ''));

/** A cell, without the quotation marks of a CSV file. */
const firstCell = (text: string, separator?: string) =>
  separator ? (/^"([^"]*)"/.exec(text)?.[1] ?? text.split(separator)[0]) : cellsOf(text)[0];

interface Segment {
  readonly terms: ReadonlySet<string>;
  /** The key of a row's first cell. */
  readonly label?: string;
  cite(): Supported;
}

function segmentsOf(shown: Shown): Segment[] {
  const { text, separator, source, title } = shown;
  const starts = separator ? [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)] : sentenceStarts(text);
  return starts.flatMap((start, i) => {
    const quote = text.slice(start, starts[i + 1]).trimEnd();
    // A figure's line proves nothing.
    if (!/\d/.test(quote) || /^\[.*\]$/.test(quote)) return [];
    const match = { start, end: start + quote.length };
    let citation: Supported | undefined;
    return {
      terms: new Set(termsOf(quote)),
      label: separator || isRow(quote) ? labelOf(firstCell(quote, separator)) : undefined,
      cite() {
        const { aside: _, ...around } = citation ?? surroundingsOf(shown, match);
        citation = { ...around, supported: true, number: 0, source, title, quote };
        return citation;
      },
    };
  });
}

export class Evidence {
  readonly #segments: readonly Segment[];

  constructor(shown: readonly Shown[]) {
    this.#segments = [...new Map(shown.map((it) => [it.text, it])).values()].flatMap(segmentsOf);
  }

  /** The sentences and rows that share the most words with a text. */
  about(text: string): Supported[] {
    const terms = [...new Set(termsOf(text))];
    const scored = this.#segments.flatMap((segment) => {
      const shared = terms.filter((term) => segment.terms.has(term));
      const isRelated = shared.some((term) => /\p{L}/u.test(term)) && shared.length >= (segment.label ? 1 : 2);
      return isRelated ? { segment, score: shared.length } : [];
    });
    return scored
      .sort((a, b) => b.score - a.score)
      .slice(0, MAX_RELATED)
      .map(({ segment }) => segment.cite());
  }

  /** The sources' rows that start as this one does. */
  rowsLike(row: string): Supported[] {
    const label = labelOf(cellsOf(row)[0]);
    return this.#segments
      .filter((segment) => label && segment.label === label)
      .slice(0, MAX_RELATED * 4)
      .map((segment) => segment.cite());
  }
}
