import { isAscii, isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import {
  type Context,
  type Document,
  defineCommand,
  failed,
  HeddleError,
  nothing,
  produced,
  Readers,
  secretsFrom,
} from 'heddle/pack';
import * as z from 'zod';
import { clip } from '../../../lib/clip.ts';
import type { Decoded } from '../../../lib/decode.ts';
import { plural } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { checkedEncoding, decodeFile, encodingInput } from './encoding.ts';
import { noteRead } from './seen.ts';
import { fileTool, fitting, locate, outputRoom } from './shared.ts';
import { isPdf, MAX_FILE_BYTES, notText, readBytes, sizeOfFile, tooLarge } from './text-file.ts';

interface Page {
  readonly path: string;
  readonly text: string;
  readonly firstLine: number;
  readonly lastLine: number;
  readonly totalLines: number;
  /** What to know of how the file was read. */
  readonly note?: string;
  readonly packed?: true;
}

interface Content extends Pick<Page, 'text' | 'note' | 'packed'> {
  /** Only of a file that is shown as it is, and so counts as seen. */
  readonly bytes?: Buffer;
}

/** The last document read, because a long one is asked for a page at a time. */
const latest = new WeakMap<Readers, { name: string; bytes: Buffer; content: Content }>();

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
function placeAbove(lines: readonly string[], index: number): string {
  const at = lines.findLastIndex((line, i) => i <= index && /^\[(Page \d+|Slide \d+|Sheet .{1,40})\]$/.test(line));
  return at === -1 || at === index ? '' : `${lines[at]}\n`;
}

async function unpack(ctx: Context, readers: Readers, real: string, shown: string, size: number): Promise<Content> {
  const name = basename(real);
  try {
    readers.checkSize(size);
    const bytes = await readBytes(real, size);
    const known = latest.get(readers);
    if (known?.name === name && known.bytes.equals(bytes)) return known.content;
    const document = await readers.read({ name, bytes }, ctx.signal);
    const { gaps } = document;
    const content: Content = { text: asText(document), packed: true, ...(gaps && { note: `Not shown: ${gaps}.` }) };
    latest.set(readers, { name, bytes, content });
    return content;
  } catch (error) {
    throw error instanceof HeddleError ? new HeddleError(error.code, `${shown}: ${error.message}`) : error;
  }
}

function noteOn({ text, encoding, isGuessed }: Decoded, bytes: Buffer, given?: string): string | undefined {
  if (isGuessed && !isAscii(bytes))
    return `The encoding is a guess: ${encoding}. Give "encoding" to read it in another, or to write more than ASCII in it.`;
  if (given && given !== encoding && !isAscii(bytes)) return `The file is plainly in ${encoding}, and was read so.`;
  if (given && text.includes('\uFFFD') && !isUtf8(bytes))
    return `Bytes that are not valid in ${encoding} are shown as \uFFFD. Without "encoding", it is guessed.`;
  return undefined;
}

async function load(ctx: Context, real: string, shown: string, given?: string): Promise<Content> {
  const size = sizeOfFile(real, shown);
  const bytes = size > MAX_FILE_BYTES ? undefined : await readBytes(real, size);
  const decoded = bytes && !isPdf(bytes) ? await decodeFile(bytes, real, given) : undefined;
  // Nearly every file is UTF-8, and does without the readers being loaded.
  if (decoded?.encoding !== 'utf-8' || decoded.isGuessed) {
    const readers = await ctx.require(Readers);
    if (readers.isPacked(basename(real))) return unpack(ctx, readers, real, shown, size);
  }
  if (!bytes) throw tooLarge(shown, size);
  if (!decoded) throw notText(shown, bytes);
  const note = noteOn(decoded, bytes, given);
  return { bytes, text: toLineFeeds(decoded.text), ...(note && { note }) };
}

function show({ text, firstLine, lastLine, totalLines, note }: Page): string {
  const noted = note ? `${text}\n[${note}]` : text;
  if (firstLine === 1 && lastLine === totalLines) return noted;
  const more = lastLine < totalLines ? ` Continue with offset ${lastLine + 1}.` : '';
  return `${noted}\n[Lines ${firstLine}-${lastLine} of ${totalLines}.${more}]`;
}

const howToCite = (path: string) => `To cite it, write [${path}: "exact words"] after the claim.`;

export const readFile = defineCommand({
  ...fileTool,
  name: 'read_file',
  description: 'Read a text, PDF, Office or EPUB file.',
  permissions: ['read'],
  input: () =>
    z.strictObject({
      path: z.string().min(1),
      offset: z.int().min(0).optional().describe('First line to show, from 1'),
      limit: z.int().min(1).optional().describe('Most lines to show'),
      encoding: encodingInput(),
    }),
  paths: ({ path }) => [path],
  async run({ path, offset, limit, encoding }, ctx) {
    const { real, shown } = await locate(ctx, path, 'read');
    const { bytes, text: content, ...about } = await load(ctx, real, shown, await checkedEncoding(encoding));
    if (content === '') {
      if (bytes) noteRead(ctx, real, bytes);
      return nothing(`${shown} ${bytes ? 'is empty' : 'has no text'}.`);
    }

    const visible = (await secretsFrom(ctx))?.hide(content, real) ?? content;
    const lines = visible.replace(/\n$/, '').split('\n');
    const firstLine = offset || 1;
    if (firstLine > lines.length) {
      return failed(
        'invalid_input',
        `${shown} has ${plural(lines.length, 'line')}, so offset ${offset} is past its end.`,
      );
    }
    if (bytes) noteRead(ctx, real, bytes);
    const room = outputRoom(ctx) - (about.note?.length ?? 0) - (about.packed ? howToCite(shown).length : 0);
    const wanted = lines.slice(firstLine - 1, limit && firstLine - 1 + limit);
    const count = Math.max(1, fitting(wanted, room));
    const page = wanted.slice(0, count).join('\n');
    const body =
      page.length > room
        ? `${clip(page, room)}\n[This line is too long to show. grep shows the part around a match.]`
        : page;
    const text = (about.packed ? placeAbove(lines, firstLine - 1) : '') + body;
    const lastLine = firstLine + count - 1;
    return produced<Page>({ path: shown, text, firstLine, lastLine, totalLines: lines.length, ...about });
  },
  observe: (page: Page) => (page.packed ? `${show(page)}\n${howToCite(page.path)}` : show(page)),
  render: show,
  cli: { positional: ['path'] },
});
