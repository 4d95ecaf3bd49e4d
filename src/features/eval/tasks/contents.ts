import { createHash, hash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes, formatCount } from '../../../lib/format.ts';

const MAX_FILES = 5000;
const MAX_BYTES = 100_000_000;

function* filesUnder(folder: string): Generator<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* filesUnder(path);
    else if (entry.isFile()) yield path;
    // A link could lead from the starting files to the checker, or to content that the digest does not cover.
    else throw new Error(`${path} is a link or a special file. Put a plain file in its place.`);
  }
}

/** A digest of the names, contents and executable bits of the files in a folder, wherever that is. */
export function digestOf(folder: string): string {
  const digest = createHash('sha256');
  let files = 0;
  let bytes = 0;
  for (const path of filesUnder(folder)) {
    const { size, mode } = statSync(path);
    bytes += size;
    if (++files > MAX_FILES || bytes > MAX_BYTES) {
      const limit = `${formatCount(MAX_FILES)} files and ${formatBytes(MAX_BYTES)}`;
      throw new Error(`${folder} is over the limit of ${limit}. Leave out what the task does not need.`);
    }
    digest.update(JSON.stringify([path.slice(folder.length), mode & 0o100, hash('sha256', readFileSync(path))]));
  }
  return digest.digest('hex');
}

export const keyOf = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 24);
