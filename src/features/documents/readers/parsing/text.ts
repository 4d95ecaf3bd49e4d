// Bytes as text, and text as paragraphs.
import type { Block } from 'heddle/pack';
import { declaredEncoding, decode, encodingOfLabel } from '../../../../lib/decode.ts';
import { toLineFeeds } from '../../../../lib/line-ends.ts';
import { fault } from '../worker/protocol.ts';

/** `label` is the encoding that a server or the file itself names. */
export async function textOf(bytes: Uint8Array, label?: string): Promise<string> {
  // A stray zero, as a crash leaves in a log, is no reason to lose a document.
  const decoded = await decode(bytes, await encodingOfLabel(label), 1);
  if (decoded) return toLineFeeds(decoded.text.replaceAll('\0', ''));
  throw fault('binary', 'It is a binary file, not text. If it is a document, give it the extension of its format.');
}

/** HTML or XML. What its server says of its encoding counts before what it says itself. */
export async function markupOf(bytes: Uint8Array, served?: string): Promise<string> {
  return textOf(bytes, (await encodingOfLabel(served)) ?? (await declaredEncoding(bytes)));
}

export const isBlank = (line: string | undefined): boolean => !line || !/\S/.test(line);

/** The lines from index `start` up to `end`, as they are. */
export const verbatim = (lines: readonly string[], start: number, end: number): Block => ({
  text: lines.slice(start, end).join('\n'),
  lines: [start + 1, end],
});

/** Blocks that part at blank lines, where `begins` agrees that the line after them starts a new one. */
export function paragraphs(lines: readonly string[], begins: (line: string) => boolean = () => true): Block[] {
  const blocks: Block[] = [];
  let start = -1;
  let end = 0;
  for (const [index, line] of lines.entries()) {
    if (isBlank(line)) continue;
    if (start === -1) start = index;
    else if (index > end && begins(line)) {
      blocks.push(verbatim(lines, start, end));
      start = index;
    }
    end = index + 1;
  }
  if (start !== -1) blocks.push(verbatim(lines, start, end));
  return blocks;
}
