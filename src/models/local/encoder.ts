/** A loaded embedder or reranker. */
export interface Encoder extends AsyncDisposable {
  /** An embedder's vector for a text, of any length. */
  embed(text: string): Promise<Float32Array>;
  /** A reranker's score. */
  score(query: string, text: string): Promise<number>;
}

/** What is kept beside a converted encoder, to turn text into its input. */
export interface Sidecar {
  readonly kind: 'embedder' | 'reranker';
  /** The longest input. */
  readonly mostTokens: number;
  /** In the form of `tokenizer.json`. */
  readonly tokenizer: object;
  /** The tokens that open an input, and that close each text in it. */
  readonly start: number;
  readonly end: number;
}

/** Attention's time and memory grow with the square of the length. */
export const MAX_TOKENS = 1024;

const MAX_CHARACTERS_PER_TOKEN = 16;

/** Drops what could never fit, so that a huge text is not tokenised whole. */
export const headOf = (text: string, tokens: number): string =>
  text.slice(0, tokens * MAX_CHARACTERS_PER_TOKEN).toWellFormed();

/** Cuts a pair to `room` tokens in all. The query may take half, or more if the passage leaves it. */
export function fitPair<T>(query: readonly T[], passage: readonly T[], room: number): [T[], T[]] {
  const kept = query.slice(0, Math.max(room >> 1, room - passage.length));
  return [kept, passage.slice(0, room - kept.length)];
}
