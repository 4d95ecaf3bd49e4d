import { readFileSync, statSync } from 'node:fs';
import { HeddleError } from './errors.ts';

/** Throws for a pipe or a device, whose reading might never end, and for a file over the limit. */
export function checkFile(path: string, mostMegabytes: number): void {
  const stats = statSync(path);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${path} is not a regular file. Put one in its place.`);
  if (stats.size > mostMegabytes * 1e6)
    throw new HeddleError('too_large', `${path} is over the limit of ${mostMegabytes} MB. Make it smaller.`);
}

export function readBounded(path: string, mostMegabytes: number): Buffer {
  checkFile(path, mostMegabytes);
  return readFileSync(path);
}
