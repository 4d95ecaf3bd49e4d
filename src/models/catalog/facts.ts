import * as z from 'zod';
import type { Usage } from '../../protocol/index.ts';

/** A catalogue file is this and a time, then a line for each model: `section/name`, a tab, and its facts as JSON. */
export const CATALOG_HEADER = 'heddle-catalog-1\t';

export const REASONING_FIELDS = ['reasoning_content', 'reasoning_details'] as const;

/** The levels of effort that providers name, from the least. */
export const LEVELS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Level = (typeof LEVELS)[number];

/** The levels among a provider's values, which may also turn thinking on or off. */
export const levelsIn = (values: readonly unknown[]): Level[] => LEVELS.filter((level) => values.includes(level));

const price = z.number().min(0).optional();

/** What the user may say of a model. */
export const givenFacts = z.strictObject({
  input: price.describe('US dollars for a million tokens sent'),
  output: price.describe('US dollars for a million tokens received'),
  cache_read: price.describe('The price of those read from the cache; by default that of input'),
  cache_write: price.describe('The price of those written to the cache; by default that of input'),
  context_tokens: z.int().min(1024).optional().describe('Its context window'),
  output_tokens: z.int().min(1).optional().describe('The most tokens that one reply may hold'),
  tools: z.boolean().optional().describe('Whether it calls tools natively'),
  pictures: z.boolean().optional().describe('Whether it takes pictures'),
  reasoning: z.boolean().optional().describe('Whether it reasons before it answers'),
  efforts: z.array(z.enum(LEVELS)).optional().describe('The levels of effort that it takes'),
  structured_output: z.boolean().optional().describe('Whether its provider can hold a reply to a schema'),
  reasoning_field: z
    .enum(REASONING_FIELDS)
    .optional()
    .describe('The field of a chat message in which it wants its reasoning back'),
});

/** What is known of a model. Whatever is absent is unknown. */
export interface Facts extends Readonly<z.output<typeof givenFacts>> {
  /** A prompt longer than a tier's size has its input and output prices multiplied. The smallest comes first. */
  readonly tiers?: readonly (readonly [aboveTokens: number, input: number, output: number])[];
}

/** In dollars, or undefined if the price is unknown. */
export function costOf(usage: Usage, { input, output, cache_read, cache_write, tiers }: Facts): number | undefined {
  if (input === undefined || output === undefined) return undefined;
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const [, inputFactor, outputFactor] = tiers?.findLast(([above]) => inputTokens > above) ?? [0, 1, 1];
  const fresh = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
  const prompt = fresh * input + cacheReadTokens * (cache_read ?? input) + cacheWriteTokens * (cache_write ?? input);
  return (prompt * inputFactor + outputTokens * output * outputFactor) / 1e6;
}
