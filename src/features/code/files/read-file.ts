import { isAscii, isUtf8 } from 'node:buffer';
import {
  type Context,
  defineCommand,
  failed,
  HeddleError,
  nothing,
  produced,
  readPicture,
  secretsFrom,
  showPicture,
} from 'heddle/pack';
import * as z from 'zod';
import { CITING_A_SCRIPT, NUMBERS_ARE_CHECKED } from '../../../lib/citing.ts';
import { clip } from '../../../lib/clip.ts';
import { figuresIn, HOW_TO_LOOK } from '../../../lib/figures.ts';
import { plural } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { numberLines } from '../../../lib/line-numbers.ts';
import { isPictureName } from '../../../lib/pictures/formats.ts';
import { watchFile } from '../language-server/diagnostics.ts';
import { fitting, hasWorkspace, locate, outputRoom, type WorkspaceFile } from '../tool.ts';
import { columnsNote, type DocumentText, documentText, headerInText, placeAbove } from './document-text.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';
import { noteRead } from './stale-files.ts';
import { loadTextFile, type TextFile } from './text-file.ts';

export interface Page {
  readonly path: string;
  readonly text: string;
  readonly firstLine: number;
  readonly lastLine: number;
  readonly totalLines: number;
  /** What to know of how the file was read. */
  readonly note?: string;
  /** Set for a PDF, Office or EPUB file, or a notebook. */
  readonly packed?: true;
  /** What a model is told of how to look at it or change it. */
  readonly hint?: string;
  /** Set if it was read for a run's model, which is shown each line's number. `text` never has them. */
  readonly numbered?: true;
}

interface Content extends DocumentText, Pick<Page, 'packed' | 'hint'> {
  /** Only of a file that is shown as it is, and so counts as seen. */
  readonly bytes?: Buffer;
}

function noteOn({ text, encoding, isGuessed, bytes }: TextFile, given?: string): string | undefined {
  if (isGuessed && !isAscii(bytes))
    return `The encoding is a guess: ${encoding}. Give "encoding" to read it in another, or to write more than ASCII in it.`;
  if (given && given !== encoding && !isAscii(bytes)) return `The file is plainly in ${encoding}, and was read so.`;
  if (given && text.includes('\uFFFD') && !isUtf8(bytes))
    return `Bytes that are not valid in ${encoding} are shown as \uFFFD. Without "encoding", it is guessed.`;
  return undefined;
}

const HOW_TO_EDIT_CELLS =
  'Edit it as shown. A line [Cell: code] or [Cell: markdown] starts a new cell, and removing a cell with its line deletes it.';

const isNotText = (error: unknown) => error instanceof HeddleError && ['binary', 'too_large'].includes(error.code);

async function load(ctx: Context, file: WorkspaceFile, given?: string): Promise<Content> {
  const loading = loadTextFile(file, given);
  const loaded = await loading.catch((error: unknown) => (isNotText(error) ? undefined : Promise.reject(error)));
  if (loaded && /\.ipynb$/i.test(file.real)) {
    const { bytes } = loaded;
    const text = (await import('./notebook/text.ts')).notebookText(file.real, loaded.text);
    if (text !== undefined) return { bytes, text: text || '(no cells)', packed: true, hint: HOW_TO_EDIT_CELLS };
    return { bytes, text: toLineFeeds(loaded.text), note: 'This is not a valid notebook, so it is shown as text.' };
  }
  // Nearly every file is UTF-8, and does without the readers being loaded.
  const document = (loaded?.encoding !== 'utf-8' || loaded.isGuessed) && (await documentText(ctx, file));
  if (document) return { ...document, packed: true };
  const text = await loading;
  const note = noteOn(text, given);
  return { bytes: text.bytes, text: toLineFeeds(text.text), ...(note && { note }) };
}

async function picturePage(path: string, ctx: Context): Promise<Page> {
  const { bytes, shown } = await readPicture(path, ctx);
  const { width, height } = await showPicture({ bytes }, shown, ctx);
  return { path: shown, text: `A picture of ${width}×${height} pixels.`, firstLine: 1, lastLine: 1, totalLines: 1 };
}

/** Shows a short document's figures at once. Gives the hint, if something is left that only a look would tell. */
async function offerFigures(
  file: WorkspaceFile,
  text: string,
  isWhole: boolean,
  gaps: string | undefined,
  ctx: Context,
) {
  const hasFigures = figuresIn(text).length > 0;
  const areShown =
    hasFigures && isWhole && (await (await import('./document-pictures.ts')).showFigures(file, text, ctx));
  return (hasFigures && !areShown) || (gaps && /\.pdf$/i.test(file.real)) ? HOW_TO_LOOK : undefined;
}

function show({ text, firstLine, lastLine, totalLines, note }: Page): string {
  const noted = note ? `${text}\n[${note}]` : text;
  if (firstLine === 1 && lastLine === totalLines) return noted;
  const more = lastLine < totalLines ? ` Continue with offset ${lastLine + 1}.` : '';
  return `${noted}\n[Lines ${firstLine}-${lastLine} of ${totalLines}.${more}]`;
}

function withNumbers(page: Page): Page {
  const { text, firstLine, lastLine, numbered } = page;
  if (!numbered) return page;
  // One line that is too long is shown as several.
  const lines = firstLine === lastLine ? [text] : text.split('\n');
  return { ...page, text: numberLines(lines, firstLine).join('\n') };
}

const TOO_LONG = 'This line is too long to show. grep shows the part around a match.';

const howToCite = (path: string) =>
  `To cite it, write [${path}: "exact words"] after the claim. ${NUMBERS_ARE_CHECKED} ${CITING_A_SCRIPT}`;

export const readFile = defineCommand({
  name: 'read_file',
  description: 'Read a text, picture, PDF, Office, EPUB or notebook file.',
  permissions: ['read'],
  surfaces: ['model'],
  available: hasWorkspace,
  input: () =>
    z.strictObject({
      path: z.string().min(1),
      offset: z.int().min(0).optional().describe('First line to show, from 1'),
      limit: z.int().min(1).optional().describe('Most lines to show'),
      look: z.int().min(1).optional().describe('PDF page, or picture, to see'),
      encoding: encodingInput(),
    }),
  paths: ({ path }) => [path],
  async run({ path, offset, limit, look, encoding }, ctx) {
    if (isPictureName(path)) return produced(await picturePage(path, ctx));
    if (look) {
      const seen = await (await import('./document-pictures.ts')).lookAt(path, look, ctx);
      return produced<Page>({ ...seen, firstLine: 1, lastLine: 1, totalLines: 1 });
    }
    const file = await locate(ctx, path, 'read');
    const { real, shown } = file;
    const { bytes, text: content, headers, ...about } = await load(ctx, file, await checkedEncoding(encoding));
    if (content === '') {
      if (bytes) noteRead(ctx, real, bytes);
      return nothing(
        `${shown} ${bytes ? 'is empty' : 'has no text'}.${/\.pdf$/i.test(real) && !bytes ? ` ${HOW_TO_LOOK}` : ''}`,
      );
    }

    const secrets = await secretsFrom(ctx);
    const visible = secrets?.hide(content, real) ?? content;
    const lines = visible.replace(/\n$/, '').split('\n');
    const firstLine = offset || 1;
    const length = plural(lines.length, 'line');
    if (firstLine > lines.length)
      return failed('invalid_input', `${shown} has ${length}, so offset ${offset} is past its end.`);
    if (bytes) noteRead(ctx, real, bytes);
    if (bytes) await watchFile(ctx, real);
    const header = firstLine > 1 && (headers?.get(firstLine - 1) ?? headerInText(real, lines, firstLine - 1));
    const columns = header ? clip(columnsNote(secrets?.hide(header, real) ?? header), outputRoom(ctx) / 4) : '';
    const footer = about.packed ? [howToCite(shown), about.hint, HOW_TO_LOOK].join(' ') : '';
    const room = outputRoom(ctx) - (about.note?.length ?? 0) - columns.length - footer.length;
    const wanted = lines.slice(firstLine - 1, limit && firstLine - 1 + limit);
    // A document's lines are the tool's own, so their numbers would mean nothing to a reader.
    const numbered = ctx.caller === 'model' && !about.packed;
    const count = Math.max(1, fitting(numbered ? numberLines(wanted.slice(0, room), firstLine) : wanted, room));
    const page = wanted.slice(0, count).join('\n');
    const body = page.length > room ? `${clip(page, room)}\n[${TOO_LONG}]` : page;
    const text = (about.packed ? placeAbove(lines, firstLine - 1) + (columns && `[${columns}]\n`) : '') + body;
    // A text file's lines stay just as they are, so its column names follow them.
    const note = [about.note, !about.packed && columns].filter(Boolean).join(' ');
    const hint = [about.hint, about.packed && (await offerFigures(file, page, count === lines.length, about.note, ctx))]
      .filter(Boolean)
      .join(' ');
    const lastLine = firstLine + count - 1;
    return produced<Page>({
      path: shown,
      text,
      firstLine,
      lastLine,
      totalLines: lines.length,
      ...about,
      ...(note && { note }),
      ...(hint && { hint }),
      ...(numbered && { numbered }),
    });
  },
  observe: (page: Page) =>
    page.packed
      ? `${show(page)}\n${[howToCite(page.path), page.hint ?? []].flat().join(' ')}`
      : show(withNumbers(page)),
  render: show,
  cli: { positional: ['path'] },
});
