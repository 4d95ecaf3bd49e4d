import { basename } from 'node:path';
import { type Context, type Document, HeddleError, Readers } from 'heddle/pack';
import type { WorkspaceFile } from '../tool.ts';
import { readBytes, statOf } from './text-file.ts';

// PDF, Office and EPUB files, as the lines that read_file shows.

interface DocumentText {
  readonly text: string;
  readonly note?: string;
}

/** The last document read, because a long one is asked for a page at a time. */
const latest = new WeakMap<Readers, { name: string; bytes: Buffer; content: DocumentText }>();

function asText({ blocks }: Document): string {
  let place = '';
  const parts = blocks.map(({ text, heading, header, page, slide, sheet, row }) => {
    const before = place;
    place = (page && `[Page ${page}]`) || (slide && `[Slide ${slide}]`) || (sheet && `[Sheet ${sheet}]`) || place;
    const line = heading ? `${'#'.repeat(heading)} ${text}` : text;
    if (place !== before) return `\n\n${place}\n${line}`;
    return `${header || row ? '\n' : '\n\n'}${line}`;
  });
  return parts.join('').trimStart();
}

/** The line that says where a document's line is, if that line comes before it. */
export function placeAbove(lines: readonly string[], index: number): string {
  const at = lines.findLastIndex((line, i) => i <= index && /^\[(Page \d+|Slide \d+|Sheet .{1,40})\]$/.test(line));
  return at === -1 || at === index ? '' : `${lines[at]}\n`;
}

/** Undefined for a file that is no such document. */
export async function documentText(ctx: Context, file: WorkspaceFile): Promise<DocumentText | undefined> {
  const { real, shown } = file;
  const name = basename(real);
  const readers = await ctx.require(Readers);
  if (!readers.isPacked(name)) return undefined;
  const { size } = statOf(file);
  try {
    readers.checkSize(size);
    const bytes = await readBytes(real, size);
    const known = latest.get(readers);
    if (known?.name === name && known.bytes.equals(bytes)) return known.content;
    const document = await readers.read({ name, bytes }, ctx.signal);
    const { gaps } = document;
    const content: DocumentText = { text: asText(document), ...(gaps && { note: `Not shown: ${gaps}.` }) };
    latest.set(readers, { name, bytes, content });
    return content;
  } catch (error) {
    throw error instanceof HeddleError ? new HeddleError(error.code, `${shown}: ${error.message}`) : error;
  }
}
