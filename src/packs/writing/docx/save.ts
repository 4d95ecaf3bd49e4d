import { access, chmod, constants, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Workspace } from '../../../contracts/index.ts';
import { type Context, HeddleError, messageOf } from '../../../kernel/index.ts';
import { decodeText } from '../../../text/encoding.ts';
import { formatBytes } from '../../../text/format.ts';
import { toDocx } from './document.ts';

const MOST_BYTES = 2_000_000;

const statOf = (path: string) => stat(path).catch(() => undefined);

function checkSize(name: string, bytes: number): void {
  if (bytes > MOST_BYTES)
    throw new HeddleError('too_large', `${name} is over the limit of ${formatBytes(MOST_BYTES)}. Convert it in parts.`);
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

/** A reader, or a crash, sees the old bytes or the new ones. Says whether the file is new. */
async function replace(real: string, shown: string, bytes: Uint8Array): Promise<boolean> {
  const before = await statOf(real);
  const temporary = join(dirname(real), `.heddle-${Math.random().toString(36).slice(2)}.tmp`);
  try {
    // Renaming over a file would get round its being read-only.
    if (before) await access(real, constants.W_OK);
    await mkdir(dirname(real), { recursive: true });
    await writeFile(temporary, bytes, { flag: 'wx', flush: true, mode: before ? 0o600 : 0o666 });
    if (before) await chmod(temporary, before.mode);
    await rename(temporary, real);
    return !before;
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw new HeddleError('write_failed', `Could not write ${shown}: ${messageOf(error)}. It is unchanged.`);
  }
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
  const created = await replace(real, shown, bytes);
  ctx.emit({ type: 'file.changed', path: shown });
  return { path: shown, bytes: bytes.length, created };
}
