import { resolve } from 'node:path';
import type { ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { isTable, type Table } from '../../kernel/index.ts';
import { describeCall } from '../../lib/run.ts';
import { inert } from '../../lib/terminal.ts';
import { escaped, fenced } from './markdown.ts';

const KINDS: readonly (readonly [RegExp, ToolKind])[] = [
  [/^(read_file|view_image|look)$/, 'read'],
  [/^(edit_file|write_file|write_docx)$/, 'edit'],
  [/^(grep|list_files|search|recall|code_map)$/, 'search'],
  [/^(shell|python|job|commit|exercise)$/, 'execute'],
  [/^(fetch|web_search|download|browser_\w+)$/, 'fetch'],
  [/^delegate$/, 'think'],
  [/^switch_mode$/, 'switch_mode'],
];

const kindOf = (name: string): ToolKind => KINDS.find(([names]) => names.test(name))?.[1] ?? 'other';

const fieldsOf = (input: unknown): Table => (isTable(input) ? input : { input });

const markdown = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });
export const prose = (text: string): ToolCallContent => markdown(escaped(text));
export const block = (text: string, language?: string): ToolCallContent => markdown(fenced(inert(text), language));

/** How an editor lists a call. It shows the title of a command as the command, so that one is never cut short. */
export function describe(name: string, input: unknown, folder: string): Omit<ToolCall, 'toolCallId'> {
  const { path, offset, command } = fieldsOf(input);
  const kind = kindOf(name);
  const isOnFile = typeof path === 'string' && path !== '' && ['read', 'edit', 'search'].includes(kind);
  const title =
    name === 'shell' && typeof command === 'string'
      ? command
      : describeCall(name, isOnFile && kind === 'edit' ? { path } : input);
  const line = Number.isSafeInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined;
  return {
    title: inert(title),
    name,
    kind,
    rawInput: input,
    locations: isOnFile ? [{ path: resolve(folder, path), line }] : [],
  };
}

/** An edit as its own arguments tell it, for when the file's texts are not at hand. */
export function editIn(name: string, input: unknown, folder: string): ToolCallContent[] {
  const { path, old: oldText, new: newText } = fieldsOf(input);
  return name === 'edit_file' && typeof path === 'string' && typeof oldText === 'string' && typeof newText === 'string'
    ? [{ type: 'diff', path: resolve(folder, path), oldText, newText }]
    : [];
}

/** Every argument in full, with texts as they are, since that is what would run. */
export function argumentsOf(input: unknown): ToolCallContent[] {
  const lines = Object.entries(fieldsOf(input)).flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text === undefined) return [];
    return text.includes('\n') ? `${name}:\n${text.replace(/^/gm, '│ ')}` : `${name}: ${text}`;
  });
  return lines.length > 0 ? [block(lines.join('\n'))] : [];
}
