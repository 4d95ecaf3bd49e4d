import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, posix } from 'node:path';
import { HeddleError } from 'heddle/pack';
import type { Decoded } from '../../../lib/decode.ts';
import { systemCode } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { formatOf } from '../../../lib/pictures/formats.ts';
import { closest } from '../../../lib/suggest.ts';
import type { WorkspaceFile } from '../tool.ts';
import { decodeFile } from './encoding.ts';

export const MAX_FILE_BYTES = 20_000_000;
const SMALL_BYTES = 1_000_000;

export interface TextFile extends WorkspaceFile, Decoded {
  readonly bytes: Buffer;
}

export function statIfPresent(realPath: string): Stats | undefined {
  try {
    return statSync(realPath);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** What is at a path. If nothing is, the error suggests a near name. */
export function statOf({ real, shown }: WorkspaceFile): Stats {
  const stats = statIfPresent(real);
  if (stats) return stats;
  const folder = dirname(real);
  const near = statIfPresent(folder)?.isDirectory() && closest(basename(real), readdirSync(folder));
  const advice = near ? `Did you mean ${posix.join(posix.dirname(shown), near)}?` : 'list_files shows what does.';
  throw new HeddleError('not_found', `${shown} does not exist. ${advice}`);
}

/** For a small file, the four trips to the thread pool would take longer than the reading. */
export const readBytes = (realPath: string, size: number): Buffer | Promise<Buffer> =>
  size < SMALL_BYTES ? readFileSync(realPath) : readFile(realPath);

/** Reads a file, or says in plain words why it is not text that a tool can use. */
export async function loadTextFile(file: WorkspaceFile, encoding?: string): Promise<TextFile> {
  const { real, shown } = file;
  const stats = statOf(file);
  if (stats.isDirectory()) throw new HeddleError('not_a_file', `${shown} is a folder. list_files shows what is in it.`);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is a pipe, socket or device, not a file.`);
  if (stats.size > MAX_FILE_BYTES) {
    const problem = `${shown} is ${formatBytes(stats.size)}, over the limit of ${formatBytes(MAX_FILE_BYTES)}`;
    throw new HeddleError('too_large', `${problem}. grep can still search it.`);
  }
  const bytes = await readBytes(real, stats.size);
  const problem = `${shown} is a binary file (${formatBytes(bytes.length)}), so it cannot be used as text.`;
  // A PDF may have no zero byte near its start, or anywhere.
  if (bytes.toString('latin1', 0, 5) === '%PDF-') throw new HeddleError('binary', problem);
  const decoded = await decodeFile(bytes, real, encoding);
  if (decoded) return { ...file, bytes, ...decoded };
  const advice = formatOf(bytes)
    ? 'view_image, in the group "image", can look at it.'
    : 'It has NUL bytes. If it is UTF-16, set "encoding" to utf-16le or utf-16be.';
  throw new HeddleError('binary', `${problem} ${advice}`);
}
