import { basename } from 'node:path';
import { type Context, type Document, HeddleError, Readers } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { placeName } from '../../../lib/document-place.ts';
import { HOW_TO_LOOK } from '../../../lib/figures.ts';
import type { WorkspaceFile } from '../tool.ts';
import { readBytes, statOf } from './text-file.ts';

// PDF, Office and EPUB files, as the lines that read_file shows.

export interface DocumentText {
  readonly text: string;
  readonly note?: string;
  /** The column names for each line that is in a table's row, by the line's index. */
  readonly headers?: ReadonlyMap<number, string>;
}

const MAX_HEADER_LENGTH = 2400;

/** The last document read, because a long one is asked for a page at a time. */
const latest = new WeakMap<Readers, { name: string; bytes: Buffer; content: DocumentText }>();

function asText({ blocks }: Document): DocumentText {
  const lines: string[] = [];
  const headers = new Map<number, string>();
  let place = '';
  for (const block of blocks) {
    const { text, heading, header, cell, row } = block;
    const before = place;
    place = placeName(block) || place;
    if (lines.length > 0 && (place !== before || !(header || row))) lines.push('');
    if (place !== before) lines.push(`[${place}]`);
    for (const line of (heading && !cell ? `${'#'.repeat(heading)} ${text}` : text).split('\n')) {
      if (header) headers.set(lines.length, header);
      lines.push(line);
    }
  }
  return { text: lines.join('\n'), headers };
}

/** The line that says where a document's line is, if that line comes before it. */
export function placeAbove(lines: readonly string[], index: number): string {
  const isPlace = (line: string) => /^\[(Page \d+|Slide \d+|Sheet .{1,40}|Cell \d+(: \w+)?)\]$/.test(line);
  const at = lines.findLastIndex((line, i) => i <= index && isPlace(line));
  return at === -1 || at === index ? '' : `${lines[at]}\n`;
}

/** The column names of a text file's table, for a line in its body. */
export function headerInText(path: string, lines: readonly string[], index: number): string | undefined {
  if (/\.[ctp]sv$/i.test(path)) {
    const at = /^"?sep=/i.test(lines[0] ?? '') ? 1 : 0;
    const isData = (lines[at] ?? '')
      .split(/[,;|\t]/)
      .some((cell) => /^-?[\d.]+$/.test(cell) && !/^(19|20)\d\d$/.test(cell));
    return index > at && !isData ? lines[at] : undefined;
  }
  if (!/\.(md|markdown|mdx|ipynb)$/i.test(path)) return undefined;
  for (let at = index; lines[at]?.includes('|'); at--)
    if (/^[\s|:-]+$/.test(lines[at] ?? '') && lines[at]?.includes('-')) return lines[at - 1];
  return undefined;
}

export const columnsNote = (header: string): string =>
  `Columns: ${oneLine(header.replaceAll('\t', ' | '), MAX_HEADER_LENGTH)}`;

/** Loads a document for its reader, and names it in any error. */
export async function withDocument<T>(
  ctx: Context,
  file: WorkspaceFile,
  use: (readers: Readers, loaded: { name: string; bytes: Buffer }) => Promise<T>,
): Promise<T> {
  const { real, shown } = file;
  const readers = await ctx.require(Readers);
  const stats = statOf(file);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a file.`);
  try {
    readers.checkSize(stats.size);
    return await use(readers, { name: basename(real), bytes: await readBytes(real, stats.size) });
  } catch (error) {
    if (!(error instanceof HeddleError)) throw error;
    throw new HeddleError(error.code, `${shown}: ${error.message}${error.code === 'scanned' ? ` ${HOW_TO_LOOK}` : ''}`);
  }
}

/** Undefined for a file that is no such document. */
export async function documentText(ctx: Context, file: WorkspaceFile): Promise<DocumentText | undefined> {
  if (!(await ctx.require(Readers)).isPacked(basename(file.real))) return undefined;
  return withDocument(ctx, file, async (readers, { name, bytes }) => {
    const known = latest.get(readers);
    if (known?.name === name && known.bytes.equals(bytes)) return known.content;
    const document = await readers.read({ name, bytes }, ctx.signal);
    const { gaps } = document;
    const content = { ...asText(document), ...(gaps && { note: `Not shown: ${gaps}.` }) };
    latest.set(readers, { name, bytes, content });
    return content;
  });
}
