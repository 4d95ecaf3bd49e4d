// The form of a model's reply to `ask`, and how it becomes an answer with marks.

import { isTable } from 'heddle/pack';
import * as z from 'zod';
import { bracketedSpans, parseJson } from '../../../lib/json.ts';
import { split } from '../../../lib/split.ts';
import { termsOf } from '../../../lib/terms.ts';
import type { Sources } from '../cite/check.ts';
import type { Citable } from '../cite/format.ts';
import { type CheckedText, type Claim, checkClaims, Marks, problemsOf } from '../cite/mark-claims.ts';
import { type Marker, replaceMarkers } from '../cite/markers.ts';

/** The quote comes first, so that a statement follows from its evidence, and can be checked as soon as it ends. */
export const statement = z.object({ passage: z.string(), quote: z.string(), statement: z.string() });

export type Statement = z.output<typeof statement>;

export interface ModelReply {
  /** Further queries. They come first, so that an answer that is to be given again is not printed. */
  readonly searches?: readonly string[];
  readonly statements: readonly Statement[];
  /** What the question asks for and the passages lack. */
  readonly lacking?: string;
}

/** Every key is required, as a strict schema's must be, but a reply without the lesser ones is not worth another request. */
export function freeReply(maySearch: boolean): z.ZodType<ModelReply> {
  const answer = { statements: z.array(statement), lacking: z.string() };
  return z.preprocess(
    (reply) => (isTable(reply) ? { ...reply, searches: reply.searches ?? [], lacking: reply.lacking ?? '' } : reply),
    maySearch ? z.object({ searches: z.array(z.string()), ...answer }) : z.object(answer),
  );
}

const MAX_CHOICE_LENGTH = 400;
const MAX_CHOICES = 4;
/** Of the question's terms. */
const MIN_SHARE = 0.4;

/**
 * A small model cannot be trusted to copy words, to stop, or to say that it does not know. So its grammar lets it give
 * one statement, and choose the quote from the sentences that have the most of the question. Undefined if there are
 * none. The check that follows is the same as for any model.
 */
export function chosenReply(
  question: string,
  passages: readonly Citable[],
  holds: (passage: string, quote: string) => boolean,
): z.ZodType<ModelReply> | undefined {
  const wanted = new Set(termsOf(question));
  const segmenter = new Intl.Segmenter(undefined, { granularity: 'sentence' });
  const sentences = passages.flatMap(({ id, text }) =>
    Array.from(segmenter.segment(text), ({ segment }) => split(segment, MAX_CHOICE_LENGTH))
      .flat()
      .map((sentence) => ({
        passage: `P${id}`,
        quote: sentence.trim(),
        share: new Set(termsOf(sentence).filter((term) => wanted.has(term))).size / wanted.size,
      })),
  );
  const best = sentences
    .filter(({ passage, quote, share }) => share >= MIN_SHARE && holds(passage, quote))
    .sort((a, b) => b.share - a.share)
    .slice(0, MAX_CHOICES);
  const forms = Array.from(
    Map.groupBy(best, ({ passage }) => passage),
    ([passage, own]) =>
      z.object({ passage: z.literal(passage), quote: z.enum(own.map(({ quote }) => quote)), statement: z.string() }),
  );
  return forms.length > 0 ? z.object({ statements: z.array(z.union(forms)).max(1) }) : undefined;
}

/** Models also write "12" and "[P12]". */
const citedBy = ({ passage }: Statement) => passage.trim().replace(/^\[?P?(\d+)\b.*/is, 'P$1');

/** The statements that a reply has finished so far. */
export function finishedIn(streamed: string): Statement[] {
  const list = /"statements"\s*:\s*\[/.exec(streamed);
  const spans = list ? bracketedSpans(streamed.slice(list.index + list[0].length)) : [];
  const parsed = spans.map(({ text }) => statement.safeParse(parseJson(text)).data);
  return parsed.slice(0, parsed.includes(undefined) ? parsed.indexOf(undefined) : undefined) as Statement[];
}

/** Stands for a calculation while its statement is checked. */
const CALC = '\uE001';

/** With what is left of a mark that the model wrote itself. */
const UNCLAIMED = /\uE001|(?<=\p{L}|[.,] ?)\(\d\d?\)/gu;

/** The only marks in an answer are those that code has put there. */
export function withoutMarks(text: string, onCalc?: (marker: Marker) => void): string {
  const said = replaceMarkers(text.replaceAll(CALC, ''), (marker) => {
    const { form, cited } = marker;
    if (form === 'number') return `(${cited.slice(1, -1)})`;
    if (form === 'calc') onCalc?.(marker);
    if (form === 'calc' && onCalc) return CALC;
    return form === 'calc' || form === 'figure' || /^P\d+$/.test(cited) ? '\0' : undefined;
  });
  return said.replace(/ ?\0/g, '').trim();
}

function markerOf(one: Statement): Marker {
  const isFigure = /^\[?figure\]?$/i.test(one.quote.trim());
  return { form: isFigure ? 'figure' : 'quoted', cited: citedBy(one), quote: isFigure ? '' : one.quote.trim() };
}

interface Said extends Claim {
  readonly markers: Marker[];
  /** With the places of its calculations. */
  readonly words: string;
  /** The index of its first statement. */
  readonly first: number;
}

/** The same statement twice in a row is one claim with two citations. */
function claimsOf(statements: readonly Statement[]): Said[] {
  const claims: Said[] = [];
  for (const [first, one] of statements.entries()) {
    const calcs: Marker[] = [];
    const words = withoutMarks(one.statement, (marker) => calcs.push(marker));
    const last = claims.at(-1);
    // One that only works something out stands on the others' quotes.
    const own = calcs.length > 0 && !one.quote.trim() ? [] : [markerOf(one)];
    if (last?.words === words) last.markers.push(...own);
    else claims.push({ words, text: words.replace(UNCLAIMED, ''), markers: [...calcs, ...own], first });
  }
  return claims;
}

export interface Written extends CheckedText {
  /** How many of the statements come before the first that fails. */
  readonly sound: number;
}

export function writeAnswer(statements: readonly Statement[], sources: Sources, question: string): Written {
  const claims = claimsOf(statements);
  const outcomes = checkClaims(claims, sources, question);
  const marks = new Marks();
  const lines = claims.map(({ words, markers }, at) => {
    const shown = markers.map((marker, i) => marks.show(marker, outcomes[at]?.[i]));
    const said = words.replaceAll(CALC, () => shown.shift() ?? '');
    return `${said} ${[...new Set(shown)].join('')}`.trim();
  });
  const problems = claims.map(({ first }, at) =>
    problemsOf(outcomes[at] ?? []).map((problem) => `Statement ${first + 1}: ${problem}`),
  );
  const sound = claims.find((_, at) => problems[at]?.length)?.first ?? statements.length;
  return { text: lines.join('\n'), citations: marks.citations, problems: problems.flat(), sound };
}
