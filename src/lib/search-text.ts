import * as z from 'zod';

// The texts that a search takes, for the store and for every feature that searches.

const MAX_QUERY_LENGTH = 4000;

/** The input for a query or a question. */
export const queryText = z
  .string()
  .trim()
  .min(1, 'say what to look for')
  .refine((text) => text.length <= MAX_QUERY_LENGTH, 'it is over 4,000 characters');

/** The name of a collection of documents. Two that differ only in case would be taken for one, so they are one. */
export const collectionName = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'use up to 64 of a-z, 0-9, ".", "_" and "-", and start with a letter or a digit')
  .toLowerCase();

/** What is embedded and reranked for a passage. */
export const fullText = ({ context, text }: { context: string; text: string }): string =>
  context ? `${context}\n\n${text}` : text;
