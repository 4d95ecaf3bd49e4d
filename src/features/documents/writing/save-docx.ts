import { readFile, stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { type Context, HeddleError, runOf, Workspace } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { formatBytes, plural } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { sourcesOf } from '../cite/run-sources.ts';
import { replaceChartBlocks } from './chart.ts';
import { lengthOf } from './length.ts';
import { plainText } from './markdown.ts';
import { markersIn, toFootnotes, withNotes } from './report/footnotes.ts';
import { DOUBT } from './report/formats.ts';
import { recordOf, recordReport } from './report/record.ts';
import { checkSaved, listed, saveFile } from './report/save-report.ts';
import { toDocx } from './word/markdown-to-docx.ts';
import { loadPictures } from './word/pictures.ts';

const MAX_BYTES = 2_000_000;

const statOf = (path: string) => stat(path).catch(() => undefined);

function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_BYTES)
    throw new HeddleError('too_large', `${name} is over the limit of ${formatBytes(MAX_BYTES)}. Convert it in parts.`);
}

async function readMarkdown(real: string, shown: string): Promise<string> {
  const stats = await statOf(real);
  if (!stats?.isFile())
    throw new HeddleError('not_found', `There is no file ${shown}. list_files shows what there is.`);
  checkSize(shown, stats.size);
  const text = await decodeText(await readFile(real));
  if (text === undefined) throw new HeddleError('binary', `${shown} is a binary file. Name a Markdown file.`);
  return text;
}

export interface SavedDocx {
  readonly path: string;
  readonly bytes: number;
  readonly created: boolean;
  /** Such as "1,200 words" and "1 chart". */
  readonly holds: readonly string[];
  /** What could not be represented, and what the check of its citations found. */
  readonly notes: readonly string[];
}

export async function saveDocx(
  { path, content = '', from }: { path: string; content?: string; from?: string },
  ctx: Context,
): Promise<SavedDocx> {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'write');
  const file = { real, shown: workspace.display(real) };
  checkSize('The content', Buffer.byteLength(content));
  const source = from && workspace.resolve(from, 'read');
  const given = toLineFeeds(source ? await readMarkdown(source, from) : content).replace(/^\uFEFF/, '');

  const run = runOf(ctx);
  const earlier = await recordOf(ctx, source ? workspace.display(source) : file.shown);
  // The check puts back those of its marks that are still deserved.
  const markdown = earlier ? given.replace(DOUBT, '') : given;
  const cites = markersIn(markdown).some(({ form }) => form !== 'number');
  const footnoted = run && cites ? toFootnotes(markdown, await sourcesOf(run)) : undefined;
  const folder = posix.dirname(source ? workspace.display(source) : file.shown);
  const { bytes, holds, losses } = await toDocx(footnoted ? withNotes(footnoted) : markdown, (addresses) =>
    loadPictures(addresses, folder, ctx),
  );
  if (cites && !run)
    losses.push('Its citations stay as text, since only the run that read the sources can check them.');
  const created = !(await statOf(real));
  await saveFile(file, bytes, ctx);

  const failed = footnoted?.problems ?? [];
  const isNewlyCited = (footnoted?.cited.length ?? 0) + failed.length > 0;
  const isWhole = isNewlyCited || (earlier?.isWhole ?? false);
  const checked = run && (isWhole || holds.footnote > 0) && (await checkSaved(file, { isWhole, failed }, run, ctx));
  if (!checked && (await recordOf(ctx, file.shown))) recordReport(ctx, file.shown);
  const words = lengthOf(
    plainText(replaceChartBlocks(footnoted?.text ?? markdown, () => '').replace(/^\[\^\w+\]:.*|\[\^\w+\]/gm, '')),
    'words',
  );
  return {
    path: file.shown,
    bytes: bytes.length,
    created,
    holds: Object.entries({ word: words, ...holds }).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : [])),
    notes: [losses.length > 0 && `Not as you wrote it:\n${listed(losses)}`, checked].flatMap((note) => note || []),
  };
}
