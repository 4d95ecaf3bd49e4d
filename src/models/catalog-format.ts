/** A catalogue file is this and a time, then a line for each model: `section/name`, a tab, and its facts as JSON. */
export const CATALOG_HEADER = 'heddle-catalog-1\t';

export const REASONING_FIELDS = ['reasoning_content', 'reasoning_details'] as const;

/** What is known of a model. Whatever is absent is unknown. Prices are in US dollars for a million tokens. */
export interface Facts {
  readonly input?: number;
  readonly output?: number;
  readonly cache_read?: number;
  readonly cache_write?: number;
  /** A prompt longer than a tier's size has its input and output prices multiplied. The smallest comes first. */
  readonly tiers?: readonly (readonly [aboveTokens: number, input: number, output: number])[];
  readonly context_tokens?: number;
  /** The most that one reply may hold. */
  readonly output_tokens?: number;
  readonly tools?: boolean;
  readonly pictures?: boolean;
  readonly reasoning?: boolean;
  readonly structured_output?: boolean;
  /** The field of a chat message in which the model wants its reasoning back. */
  readonly reasoning_field?: (typeof REASONING_FIELDS)[number];
}
