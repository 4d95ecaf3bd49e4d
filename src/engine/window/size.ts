import { once } from '../../lib/once.ts';
import { callsOf, type ToolSpec, textsOf } from '../../protocol/index.ts';
import type { TurnMessage } from '../state.ts';
import { toMessages } from './entries.ts';

// Sizes are in tokens by estimate. They go by bytes, which suits scripts other than Latin, and err on the high side.

export const BYTES_A_TOKEN = 3.5;
const MESSAGE_TOKENS = 8;
/** Its id, and the marks around it and its result. */
const CALL_TOKENS = 40;

export const sizeOfText = (text: string): number => Buffer.byteLength(text) / BYTES_A_TOKEN;

export const sum = <T>(items: readonly T[], size: (item: T) => number): number =>
  items.reduce((total, item) => total + size(item), 0);

export const sizeOf = once((message: TurnMessage) => {
  const texts = toMessages(message).flatMap(({ parts }) => textsOf(parts));
  return MESSAGE_TOKENS + callsOf(message.parts).length * CALL_TOKENS + sum(texts, sizeOfText);
});

const sizeOfSchema = once((schema: object) => sizeOfText(JSON.stringify(schema)));

export const sizeOfTool = ({ name, description, schema }: ToolSpec): number =>
  MESSAGE_TOKENS + sizeOfText(name) + sizeOfText(description) + sizeOfSchema(schema);

/** About the greatest length from `least` to `most` at which something fits, or else `least`. */
export function longestThatFits(most: number, least: number, fits: (length: number) => boolean): number {
  let length = Math.floor(most);
  while (length > least && !fits(length)) length = Math.floor(length * 0.8);
  return Math.max(least, length);
}
