import { type Context, defineContract, HeddleError } from '../kernel/index.ts';
import type { Effort, JsonSchema, Message, Part, ToolSpec, Usage } from '../protocol/index.ts';

export interface Delta {
  readonly type: 'text' | 'reasoning';
  readonly text: string;
}

export interface Conversation {
  readonly system: string;
  readonly messages: readonly Message[];
  onDelta?(delta: Delta): void;
}

export interface ChatRequest extends Conversation {
  /** Those that may be called now. */
  readonly tools?: readonly ToolSpec[];
  /** Set if every request of the conversation starts alike. Other tools than the `declared` then join it with a message, if it is `extensible`. */
  readonly prefix?: { readonly key: string; readonly declared: readonly ToolSpec[]; readonly extensible: boolean };
  /** The tools are described, so that the prompt cache still hits, but may not be called. */
  readonly answerOnly?: boolean;
  /** A schema that the provider must enforce on the reply. */
  readonly schema?: JsonSchema;
  /** Set if a limit in dollars leaves room for no longer a reply, reasoning included. */
  readonly maxOutputTokens?: number;
  /** Absent if the provider's default should stand. */
  readonly effort?: Effort;
  readonly signal: AbortSignal;
}

/** What a model is asked. For one that takes only text, each message has its text parts joined as `text`. */
export interface ModelRequest extends ChatRequest {
  readonly messages: readonly (Message & { readonly text: string })[];
}

export interface Reply {
  readonly parts: readonly Part[];
  readonly finish: 'stop' | 'length' | 'filtered';
  /** Absent if the provider reported none. */
  readonly usage?: Usage;
  /** What the provider says that it charged, in US dollars. It wins over the catalogue's prices. */
  readonly costUsd?: number;
}

export interface Model {
  /** `provider/name`. */
  readonly id: string;
  readonly contextTokens?: number;
  /** False if the model can decide only through the structured cascade. */
  readonly nativeTools: boolean;
  /** True if it may be sent pictures. */
  readonly sees?: boolean;
  /** True if it may be sent them only because nothing says that it takes none. */
  readonly isSightAssumed?: boolean;
  /** True if it heeds a request's `effort`. */
  readonly takesEffort?: boolean;
  /** Makes one request, and never retries. Throws a `ModelError`. */
  generate(request: ModelRequest): Promise<Reply>;
  /** Opens a connection ahead of the next request. */
  warm?(signal: AbortSignal): Promise<void>;
}

export interface Embedder {
  /** `provider/name`. Two embedders with one id give vectors that can be compared. */
  readonly id: string;
  /** One vector of unit length for each text. A text that is too long for the model is cut short. */
  embed(texts: readonly string[], kind: 'query' | 'passage', ctx: Context): Promise<Float32Array[]>;
}

export interface Reranker {
  readonly id: string;
  /** How well each text answers the query. Higher is better. */
  score(query: string, texts: readonly string[], ctx: Context): Promise<number[]>;
}

export interface Provider {
  /** The model to use when none is configured, if this provider is set up. */
  defaultModel?(ctx: Context): Promise<string | undefined>;
  /** Says where the model is served, with no request to it. Throws `not_ready` if it could not be used. */
  check(name: string, ctx: Context): Promise<string>;
  /** `contextTokens` is the user's choice of window, if they made one. */
  open(name: string, ctx: Context, options: { readonly contextTokens?: number }): Promise<Model>;
  /** Asked at each search, so it should keep what it loads. Its vectors are brought to unit length for it. */
  embedder?(name: string, ctx: Context, options: { readonly fetch: boolean }): Promise<Embedder>;
  reranker?(name: string, ctx: Context): Promise<Reranker>;
}

/** Provided under the provider's name. */
export const Provider = defineContract<Provider>('Provider');

export type ModelFault =
  | 'unreachable'
  | 'unavailable'
  | 'rate_limited'
  | 'out_of_credit'
  | 'unauthorized'
  | 'model_not_found'
  | 'context_overflow'
  | 'tools_unsupported'
  | 'pictures_unsupported'
  | 'filtered'
  | 'request_rejected';

export class ModelError extends HeddleError {
  declare readonly code: ModelFault;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(code: ModelFault, message: string, retryAfterMs?: number) {
    super(code, message);
    this.retryAfterMs = retryAfterMs;
  }
}
