import * as z from 'zod';
import { split } from '../../../lib/split.ts';
import { termsOf } from '../../../lib/terms.ts';
import type { Citable } from '../cite/citable.ts';

/** The quote comes first, so that a statement follows from its evidence, and can be checked as soon as it ends. */
export const statement = z.object({ passage: z.string(), quote: z.string(), statement: z.string() });

export type Statement = z.output<typeof statement>;

export const freeReply = z.object({ statements: z.array(statement) });

const LONGEST_CHOICE = 400;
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
    Array.from(segmenter.segment(text), ({ segment }) => split(segment, LONGEST_CHOICE))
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
