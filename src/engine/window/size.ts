import { once } from '../../lib/once.ts';
import { sum } from '../../lib/statistics.ts';
import { type Compaction, callsOf, type Message, type ToolSpec, textsOf } from '../../protocol/index.ts';
import { picturesOf } from '../pictures/in-messages.ts';
import { tokensOfPicture } from '../pictures/limits.ts';
import type { TurnMessage } from '../state.ts';
import { toMessages } from './entries.ts';

// Sizes are in tokens by estimate. They go by bytes, which suits scripts other than Latin, and err on the high side.

export const BYTES_PER_TOKEN = 3.5;
const MESSAGE_TOKENS = 8;
/** Its id, and the marks around it and its result. */
const CALL_TOKENS = 40;

/** For a model whose window is not known. If it is smaller, the provider's refusal says so. */
export const ASSUMED_WINDOW = 256_000;

/** The next request, and how it stands against the window. Sizes are by estimate. */
export interface MeasuredRequest {
  readonly messages: readonly Message[];
  readonly tools: readonly ToolSpec[];
  readonly size: number;
  /** Of the system prompt and the tools. */
  readonly fixed: number;
  /** What the messages may take. */
  readonly available: number;
  /** More pictures are in view than a request may hold. */
  readonly hasTooManyPictures: boolean;
  readonly refused: Compaction['refused'];
  readonly modelId: string;
  /** As far as is known, in the provider's tokens. */
  readonly window: number;
}

export const sizeOfText = (text: string): number => Buffer.byteLength(text) / BYTES_PER_TOKEN;

export const sizeOf = once((message: TurnMessage) => {
  const texts = toMessages(message).flatMap(({ parts }) => textsOf(parts));
  const pictures = sum(picturesOf(message), tokensOfPicture);
  return MESSAGE_TOKENS + callsOf(message.parts).length * CALL_TOKENS + sum(texts, sizeOfText) + pictures;
});

const sizeOfSchema = once((schema: object) => sizeOfText(JSON.stringify(schema)));

export const sizeOfTool = ({ name, description, schema }: ToolSpec): number =>
  MESSAGE_TOKENS + sizeOfText(name) + sizeOfText(description) + sizeOfSchema(schema);

/** About the greatest length from `min` to `max` at which something fits, or else `min`. */
export function longestThatFits(max: number, min: number, fits: (length: number) => boolean): number {
  let length = Math.floor(max);
  while (length > min && !fits(length)) length = Math.floor(length * 0.8);
  return Math.max(min, length);
}
