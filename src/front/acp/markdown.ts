import type { ToolCallContent } from '@agentclientprotocol/sdk';
import { inert } from '../../lib/terminal.ts';

/** Anyone's text as Markdown that shows just that text. */
export const escaped = (text: string): string =>
  inert(text)
    .replace(/[\\`*[<~|]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|^[#>=]/gmu, '\\$&')
    .replace(/\n +/g, '\n')
    .replace(/(?<=.)\n(?=.)/g, '  \n');

/** A block that no text inside it can end. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

const markdown = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });
export const prose = (text: string): ToolCallContent => markdown(escaped(text));
export const block = (text: string, language?: string): ToolCallContent => markdown(fenced(inert(text), language));
