import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, posix } from 'node:path';
import { HeddleError } from 'heddle/pack';
import type { Decoded } from '../../../lib/decode.ts';
import { systemCode } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { closest } from '../../../lib/suggest.ts';
import { decodeFile } from './encoding.ts';

export const MAX_FILE_BYTES = 20_000_000;
const SMALL_BYTES = 1_000_000;
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

export interface TextFile extends Decoded {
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

export function notFound(realPath: string, shown: string): HeddleError {
  const folder = dirname(realPath);
  const near = statIfPresent(folder)?.isDirectory() && closest(basename(realPath), readdirSync(folder));
  const advice = near ? `Did you mean ${posix.join(posix.dirname(shown), near)}?` : 'list_files shows what does.';
  return new HeddleError('not_found', `${shown} does not exist. ${advice}`);
}

/** The size of a file, or in plain words why the path is not one. */
export function sizeOfFile(realPath: string, shown: string): number {
  const stats = statIfPresent(realPath);
  if (!stats) throw notFound(realPath, shown);
  if (stats.isDirectory()) throw new HeddleError('not_a_file', `${shown} is a folder. list_files shows what is in it.`);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is a pipe, socket or device, not a file.`);
  return stats.size;
}

export function tooLarge(shown: string, size: number): HeddleError {
  const problem = `${shown} is ${formatBytes(size)}, over the limit of ${formatBytes(MAX_FILE_BYTES)}`;
  return new HeddleError('too_large', `${problem}. grep can still search it.`);
}

export function notText(shown: string, bytes: Buffer): HeddleError {
  const problem = `${shown} is a binary file (${formatBytes(bytes.length)}), so it cannot be used as text.`;
  if (isPdf(bytes)) return new HeddleError('binary', problem);
  const advice = PICTURE.test(shown)
    ? 'view_image, in the group "image", can look at it.'
    : 'It has NUL bytes. If it is UTF-16, set "encoding" to utf-16le or utf-16be.';
  return new HeddleError('binary', `${problem} ${advice}`);
}

/** A PDF may have no zero byte near its start, or anywhere. */
export const isPdf = (bytes: Buffer): boolean => bytes.toString('latin1', 0, 5) === '%PDF-';

/** For a small file, the four trips to the thread pool would take longer than the reading. */
export const readBytes = (realPath: string, size: number): Buffer | Promise<Buffer> =>
  size < SMALL_BYTES ? readFileSync(realPath) : readFile(realPath);

/** Reads a file, or says in plain words why it is not text that a tool can use. */
export async function loadTextFile(realPath: string, shown: string, encoding?: string): Promise<TextFile> {
  const size = sizeOfFile(realPath, shown);
  if (size > MAX_FILE_BYTES) throw tooLarge(shown, size);
  const bytes = await readBytes(realPath, size);
  const decoded = isPdf(bytes) ? undefined : await decodeFile(bytes, realPath, encoding);
  if (!decoded) throw notText(shown, bytes);
  return { bytes, ...decoded };
}
