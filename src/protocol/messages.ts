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
  /** The arguments as the model wrote them, unless a hook has translated the call. They may not be valid JSON. */
  readonly args: string;
  readonly meta?: PartMeta;
}

export interface Picture {
  readonly mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  readonly bytes: Uint8Array;
}

/** In pixels. */
export interface PictureSize {
  readonly width: number;
  readonly height: number;
}

/** A picture as events name it. Its bytes are in a file beside the journal. */
export interface KeptPicture {
  readonly name: string;
  readonly caption: string;
  /** Set if it is for the model, and not only for the report. `size` and `bytes` are its file's, and `id` is its own in each turn. */
  readonly shown?: {
    readonly id: string;
    readonly size: PictureSize;
    readonly trueSize: PictureSize;
    readonly bytes: number;
  };
}

export type ShownPicture = Required<KeptPicture>;

/** What a message holds of an event's pictures. */
export function shownAmong(kept: readonly KeptPicture[] = []): { pictures?: readonly ShownPicture[] } {
  const pictures = kept.filter((picture): picture is ShownPicture => picture.shown !== undefined);
  return pictures.length > 0 ? { pictures } : {};
}

export interface PicturePart extends Picture {
  readonly type: 'picture';
}

/** A document, such as a PDF, for a model that reads that kind itself. */
export interface FilePart {
  readonly type: 'file';
  readonly mediaType: string;
  readonly bytes: Uint8Array;
  readonly name?: string;
}

export type MediaPart = PicturePart | FilePart;

/** What a call gave. Results of calls that share an id are in the order of those calls. */
export interface ResultPart {
  readonly type: 'result';
  readonly callId: string;
  /** A call that was interrupted has none, and has `failed`. */
  readonly parts: readonly (TextPart | MediaPart)[];
  readonly failed?: boolean;
}

/** One piece of a message: text, reasoning, a picture, a file, a call or a result. */
export type Part = TextPart | MediaPart | CallPart | ResultPart;

/** The results of an assistant's calls are in the `tool` message that follows it. Any role can send a picture. */
export interface Message {
  readonly role: 'user' | 'assistant' | 'tool';
  readonly parts: readonly Part[];
  /** The model that wrote an assistant's message. */
  readonly model?: string;
  /** Tools that join the conversation with a user's message. */
  readonly tools?: readonly ToolSpec[];
}

/** A message, or `{ role, text }` for short. */
export type MessageInput =
  Message | { readonly role: 'user' | 'assistant'; readonly text: string; readonly pictures?: readonly Picture[] };

/** A result as the engine keeps it. */
export interface CallResult {
  readonly text: string;
  readonly failed: boolean;
  /** The text holds the user's own words: an answer, or their reason for a refusal. */
  readonly byUser?: true;
  readonly pictures?: readonly ShownPicture[];
}

export const userMessage = (text: string) => ({ role: 'user', parts: [{ type: 'text', text }] }) as const;

export const assistantMessage = (text: string) => ({ role: 'assistant', parts: [{ type: 'text', text }] }) as const;

/** The message that answers some calls. `results` are in their order, with a gap for any that was interrupted. */
export const toolMessage = (calls: readonly CallPart[], results: readonly (CallResult | undefined)[]): Message => ({
  role: 'tool',
  parts: calls.map(({ id: callId }, index): ResultPart => {
    const { text, failed = true } = results[index] ?? {};
    return { type: 'result', callId, failed, parts: text === undefined ? [] : [{ type: 'text', text }] };
  }),
});

export function toMessage(input: MessageInput): Message {
  if ('parts' in input) return input;
  const { text, pictures = [], ...rest } = input;
  const shown = pictures.map((picture) => ({ type: 'picture', ...picture }) as const);
  return { ...rest, parts: [...shown, { type: 'text', text }] };
}

/** The calls among some parts. */
export const callsOf = (parts: readonly Part[]): CallPart[] => parts.filter((part) => part.type === 'call');

/** What some parts say, or else their reasoning, as one text. */
export const textOf = (parts: readonly Part[], type: TextPart['type'] = 'text'): string =>
  parts.map((part) => (part.type === type ? part.text : '')).join('');

/** Every text in some parts, with reasoning, the arguments of calls, and results. */
export const textsOf = (parts: readonly Part[]): string[] =>
  parts.flatMap((part) => {
    if (part.type === 'result') return textsOf(part.parts);
    return part.type === 'call' ? part.args : 'text' in part ? part.text : [];
  });

export const mediaOf = (parts: readonly Part[]): MediaPart[] =>
  parts.flatMap((part) => (part.type === 'result' ? mediaOf(part.parts) : 'bytes' in part ? part : []));

/** Each call of the message at `index`, with its result unless it was interrupted. */
export function callsWithResults(messages: readonly Message[], index: number) {
  const results: ResultPart[] = [];
  for (let at = index + 1; messages[at]?.role === 'tool'; at++)
    for (const part of messages[at]?.parts ?? []) if (part.type === 'result') results.push(part);
  return callsOf(messages[index]?.parts ?? []).map((call) => {
    const at = results.findIndex(({ callId }) => callId === call.id);
    const [result] = at < 0 ? [] : results.splice(at, 1);
    return { call, result: result?.failed && result.parts.length === 0 ? undefined : result };
  });
}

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
