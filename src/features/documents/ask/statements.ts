// The form of a model's reply to `ask`, and how it becomes an answer with marks.

import * as z from 'zod';
import { bracketedSpans, parseJson } from '../../../lib/json.ts';
import { split } from '../../../lib/split.ts';
import { termsOf } from '../../../lib/terms.ts';
import type { Citations } from '../cite/check.ts';
import { type Citable, markOf } from '../cite/format.ts';
import { replaceMarkers } from '../cite/markers.ts';

/** The quote comes first, so that a statement follows from its evidence, and can be checked as soon as it ends. */
export const statement = z.object({ passage: z.string(), quote: z.string(), statement: z.string() });

export type Statement = z.output<typeof statement>;

export const freeReply = z.object({ statements: z.array(statement) });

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
): z.ZodType<{ statements: Statement[] }> | undefined {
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
export const citedBy = ({ passage }: Statement) => passage.trim().replace(/^\[?P?(\d+)\b.*/is, 'P$1');

/** The statements that a reply has finished so far. */
export function finishedIn(streamed: string): Statement[] {
  const list = /"statements"\s*:\s*\[/.exec(streamed);
  const spans = list ? bracketedSpans(streamed.slice(list.index + list[0].length)) : [];
  const parsed = spans.map(({ text }) => statement.safeParse(parseJson(text)).data);
  return parsed.slice(0, parsed.includes(undefined) ? parsed.indexOf(undefined) : undefined) as Statement[];
}

/** The only marks in an answer are those that code has put there. */
function withoutMarks(one: Statement): string {
  const said = replaceMarkers(one.statement, ({ form, cited }) => {
    if (form === 'number') return `(${cited.slice(1, -1)})`;
    return cited === citedBy(one) || (form === 'quoted' && /^P\d+$/.test(cited)) ? '\0' : undefined;
  });
  return said.replace(/ ?\0/g, '').trim();
}

export function writeAnswer(statements: readonly Statement[], citations: Citations): string {
  let text = '';
  let previous: string | undefined;
  for (const one of statements) {
    const said = withoutMarks(one);
    const mark = markOf(citations.add(citedBy(one), one.quote));
    // The same statement twice in a row is one statement with two citations.
    if (said === previous) text += text.endsWith(mark) ? '' : mark;
    else text += `${text ? '\n' : ''}${said} ${mark}`;
    previous = said;
  }
  return text;
}
