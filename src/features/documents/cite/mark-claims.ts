// Turns what a model wrote into a text with marks: each citation is checked, and then each claim's numbers.
import type { Citation } from 'heddle/pack';
import { showCalc } from './calc.ts';
import { checkFigure, checkQuote, failure, type Sources } from './check.ts';
import { ClaimChecker } from './check-claims.ts';
import { claimedNumbers, isAbsence } from './claimed-numbers.ts';
import { markOf } from './format.ts';
import { type Marker, replaceMarkers } from './markers.ts';
import { isRow, MARK, sentenceStarts, startsItem, tableAbove } from './sentences.ts';

export interface Claim {
  readonly text: string;
  readonly markers: readonly Marker[];
  /** The column names, if it is a table's row. */
  readonly header?: string;
}

export interface CheckedText {
  readonly text: string;
  /** Those that hold, each once, and those that failed. */
  readonly citations: readonly Citation[];
  /** Why they failed, for the model. */
  readonly problems: readonly string[];
}

export interface Marking {
  /** The user's own words. */
  readonly asked: string;
  /** Gives the mark for a citation, in place of "[1]" or "[unsupported]". */
  mark?(citation: Citation): string;
}

/** A marker that is neither a citation nor a failure: a calculation that holds, or one that needed no quote. */
type Outcome = Citation | undefined;

export const problemsOf = (outcomes: readonly Outcome[]): string[] => [
  ...new Set(outcomes.flatMap((outcome) => (outcome?.supported === false ? outcome.problem : []))),
];

const needsNoQuote = (claim: string) => isAbsence(claim) && claimedNumbers(claim).length === 0;

/** What comes of each marker of each claim. A claim's citations pool their numbers, and fail together. */
export function checkClaims(claims: readonly Claim[], sources: Sources, asked: string): Outcome[][] {
  const found = claims.map(({ text, markers }) =>
    markers.map(({ form, cited, quote }) => {
      if (form === 'calc' || (!quote && form !== 'figure' && form !== 'number' && needsNoQuote(text))) return undefined;
      return form === 'figure' ? checkFigure(cited, sources) : checkQuote(cited, quote, sources);
    }),
  );
  const checker = new ClaimChecker({ asked, others: found.flat().flatMap((citation) => citation ?? []) });
  return claims.map(({ text, markers, header }, at) => {
    const own = found[at]?.flatMap((citation) => citation ?? []) ?? [];
    const outcomes = markers.map(({ form, quote }, i) => {
      const problem = form === 'calc' && checker.calc(quote, own);
      return problem ? failure('calc', quote, problem) : found[at]?.[i];
    });
    const isCited = own.length > 0 || markers.some(({ form }) => form === 'calc');
    const problem = isCited && problemsOf(outcomes).length === 0 && checker.claim(text, own, header);
    if (!problem) return outcomes;
    return markers.map(({ form, cited, quote }) =>
      form === 'calc' && own.length > 0 ? undefined : failure(cited, quote, problem),
    );
  });
}

/** Numbers the citations of one text. The same words in the same place get one number. */
export class Marks {
  readonly citations: Citation[] = [];
  readonly #numbered = new Map<string, Citation>();
  readonly #text: string;
  readonly #mark: (citation: Citation) => string;
  #number = 0;

  /** A mark that is in `text` already is not used. */
  constructor(text = '', mark = markOf) {
    this.#text = text;
    this.#mark = mark;
  }

  /** What a reader sees in a marker's place. */
  show({ form, cited, quote }: Marker, outcome: Outcome): string {
    if (!outcome) return form === 'calc' ? showCalc(quote) : '';
    const key = JSON.stringify([cited, outcome]);
    const known = this.#numbered.get(key);
    if (known) return this.#mark(known);
    const citation = outcome.supported ? { ...outcome, number: this.#next() } : outcome;
    if (citation.supported) this.#numbered.set(key, citation);
    this.citations.push(citation);
    return this.#mark(citation);
  }

  #next(): number {
    do this.#number++;
    while (this.#text.includes(`[${this.#number}]`));
    return this.#number;
  }
}

/** A claim is a table's row, or else the sentence before a mark, back to the start of a list's item if nothing there is cited. */
function claimsIn(text: string, markers: readonly Marker[]): Claim[] {
  const starts = sentenceStarts(text);
  const claims: Claim[] = [];
  let [used, item] = [0, ''];
  for (const [at, start] of starts.entries()) {
    const sentence = text.slice(start, starts[at + 1]);
    const count = sentence.split(MARK).length - 1;
    const isInItem = startsItem(sentence) || (item !== '' && text[start - 1] !== '\n');
    item = isInItem ? (startsItem(sentence) ? '' : item) + sentence : '';
    if (count === 0) continue;
    const words = isRow(sentence) ? sentence : (item || sentence).replace(new RegExp(`${MARK}[^${MARK}]*$`), '');
    const header = isRow(sentence) ? tableAbove(text, start).rows[0] : undefined;
    claims.push({
      text: words.replace(new RegExp(` ?${MARK}`, 'g'), '').trim(),
      markers: markers.slice(used, used + count),
      header,
    });
    used += count;
    item = '';
  }
  return claims;
}

/** Checks the markers for which `isCitation` holds, and leaves the rest of the text as it is. */
export function markClaims(
  text: string,
  sources: Sources,
  isCitation: (marker: Marker) => boolean,
  { asked, mark }: Marking,
): CheckedText {
  const markers: Marker[] = [];
  const masked = replaceMarkers(text.replaceAll(MARK, ''), (marker) =>
    isCitation(marker) && markers.push(marker) ? MARK : undefined,
  );
  const outcomes = checkClaims(claimsIn(masked, markers), sources, asked).flat();
  const marks = new Marks(masked, mark);
  const shown = markers.map((marker, at) => marks.show(marker, outcomes[at]));
  const marked = masked.replace(new RegExp(`( ?)${MARK}`, 'g'), (_, space: string) => {
    const next = shown.shift();
    return next ? (next.startsWith('(') ? ' ' : space) + next : '';
  });
  return { text: marked, citations: marks.citations, problems: problemsOf(outcomes) };
}
