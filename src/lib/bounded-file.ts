import { readFileSync, statSync } from 'node:fs';
import { decodeText } from './decode.ts';
import { HeddleError } from './errors.ts';
import { formatBytes } from './format.ts';

/** Throws for a pipe or a device, whose reading might never end, and for a file over the limit. */
export function checkFile(path: string, maxMegabytes: number): void {
  const stats = statSync(path);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${path} is not a regular file. Put one in its place.`);
  if (stats.size > maxMegabytes * 1e6)
    throw new HeddleError('too_large', `${path} is over the limit of ${maxMegabytes} MB. Make it smaller.`);
}

export function readBounded(path: string, maxMegabytes: number): Buffer {
  checkFile(path, maxMegabytes);
  return readFileSync(path);
}

/** A small file's text, with "\n" for every line end. `shown` is what an error calls the file. */
export async function readText(path: string, maxBytes: number, shown = path): Promise<string> {
  const stats = statSync(path);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a regular file.`);
  if (stats.size > maxBytes)
    throw new HeddleError(
      'too_large',
      `${shown} is ${formatBytes(stats.size)}, over the limit of ${formatBytes(maxBytes)}.`,
    );
  const text = await decodeText(readFileSync(path));
  if (text === undefined) throw new HeddleError('binary', `${shown} is a binary file, not text.`);
  return text;
}
