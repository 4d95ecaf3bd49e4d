import type * as z from 'zod';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What a provider attached to a part, such as a signature. It goes back only to the model that made it. */
export type PartMeta = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

export interface TextPart {
  readonly type: 'text' | 'reasoning';
  readonly text: string;
  readonly meta?: PartMeta;
}

export interface CallPart {
  readonly type: 'call';
  readonly id: string;
  readonly name: string;
  /** The arguments exactly as the model wrote them, which may not be valid JSON. */
  readonly args: string;
  readonly meta?: PartMeta;
}

export type Part = TextPart | CallPart;

export const callsOf = (parts: readonly Part[]): CallPart[] => parts.filter((part) => part.type === 'call');

export const textOf = (parts: readonly Part[], type: TextPart['type'] = 'text'): string =>
  parts.map((part) => (part.type === type ? part.text : '')).join('');

export interface CallResult {
  readonly text: string;
  readonly failed: boolean;
  /** The text holds the user's own words: an answer, or their reason for a refusal. */
  readonly byUser?: true;
}

export interface Picture {
  readonly mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  readonly bytes: Uint8Array;
}

/** A call's result travels with it, at the same index, so that neither can be sent without the other. */
export type Message =
  | {
      readonly role: 'user';
      readonly text: string;
      /** Only the `vision` role is sent any, and only if its model `sees`. */
      readonly pictures?: readonly Picture[];
      /** Tools that join the conversation here. */
      readonly tools?: readonly ToolSpec[];
    }
  | {
      readonly role: 'assistant';
      readonly parts: readonly Part[];
      readonly model?: string;
      readonly results?: readonly (CallResult | undefined)[];
    };

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly schema: JsonSchema;
}

export interface Usage {
  /** All of the prompt, the cached part included. */
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens?: number;
  readonly cacheWriteTokens?: number;
}
