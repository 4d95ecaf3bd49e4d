import { readFile, stat } from 'node:fs/promises';
import { type Context, HeddleError, Workspace } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { formatBytes } from '../../../lib/format.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { toDocx } from './markdown-to-docx.ts';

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

export async function saveDocx(
  { path, content = '', from }: { path: string; content?: string; from?: string },
  ctx: Context,
) {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'write');
  const shown = workspace.display(real);
  checkSize('The content', Buffer.byteLength(content));
  const bytes = await toDocx(from ? await readMarkdown(workspace.resolve(from, 'read'), from) : content);
  const created = !(await statOf(real));
  await writeAtomically(real, shown, bytes);
  ctx.emit({ type: 'file.changed', path: shown });
  return { path: shown, bytes: bytes.length, created };
}
