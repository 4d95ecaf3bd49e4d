import * as z from 'zod';
import type { Citable } from '../cite/citable.ts';
import { split } from '../indexing/split.ts';

/** The quote comes first, so that a statement follows from its evidence, and can be checked as soon as it ends. */
export const statement = z.object({ passage: z.string(), quote: z.string(), statement: z.string() });

export type Statement = z.output<typeof statement>;

export const freeReply = z.object({ statements: z.array(statement) });

const LONGEST_CHOICE = 300;

/**
 * A small model cannot be trusted to copy words, nor to stop. So its grammar lets it give one statement, and choose
 * the quote from the passages' sentences. The check that follows is the same.
 */
export function chosenReply(
  passages: readonly Citable[],
  holds: (passage: string, quote: string) => boolean,
): z.ZodType<{ statements: Statement[] }> {
  const segmenter = new Intl.Segmenter(undefined, { granularity: 'sentence' });
  const forms = passages.flatMap(({ id, text }) => {
    const passage = `P${id}`;
    const sentences = Array.from(segmenter.segment(text), ({ segment }) => split(segment, LONGEST_CHOICE)).flat();
    const quotes = sentences.map((sentence) => sentence.trim()).filter((quote) => holds(passage, quote));
    return quotes.length > 0
      ? z.object({ passage: z.literal(passage), quote: z.enum(quotes), statement: z.string() })
      : [];
  });
  return z.object({ statements: z.array(forms.length > 0 ? z.union(forms) : statement).max(1) });
}
