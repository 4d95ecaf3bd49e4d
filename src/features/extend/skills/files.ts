import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HeddleError } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { formatBytes } from '../../../lib/format.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { asSpelledOnDisk } from '../../../lib/spelling.ts';

const MAX_BYTES = 1_000_000;
const MAX_LISTED = 200;
const UNLISTED = /^(\.|(node_modules|__pycache__)$)/;

export function mainFileOf(folder: string): string | undefined {
  const names = readdirSync(folder).filter((name) => /^skill\.md$/i.test(name));
  return names.includes('SKILL.md') ? 'SKILL.md' : names[0];
}

/** The real path of something in a skill's real folder. Throws if it is not there, or leads out. */
export function locate(folder: string, path: string): string {
  if (path.includes('\0')) throw new HeddleError('invalid_input', 'A path cannot hold a NUL character.');
  const named = asSpelledOnDisk(resolve(folder, path.replaceAll('\\', '/')));
  const real = realPath(named);
  if (!isInside(folder, real)) {
    const how = isInside(folder, named) ? 'leads, through a link, outside' : 'is outside';
    throw new HeddleError('outside_skill', `${path} ${how} the skill's folder. Only what is in it can be read.`);
  }
  if (!existsSync(real)) throw new HeddleError('not_found', `The skill has no ${path}. The path "." lists its files.`);
  return real;
}

export async function readText(real: string, shown: string): Promise<string> {
  const stats = statSync(real);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a file.`);
  if (stats.size > MAX_BYTES)
    throw new HeddleError(
      'too_large',
      `${shown} is ${formatBytes(stats.size)}, over the limit of ${formatBytes(MAX_BYTES)}.`,
    );
  const text = await decodeText(readFileSync(real));
  if (text === undefined) throw new HeddleError('binary', `${shown} is a binary file, not text.`);
  return text;
}

/** The files under a folder, shallowest first, and whether there are more. Links are named, and never followed. */
export function filesUnder(folder: string): { files: string[]; hasMore: boolean } {
  const files: string[] = [];
  const folders = [''];
  for (const prefix of folders) {
    if (files.length > MAX_LISTED || folders.length > MAX_LISTED)
      return { files: files.slice(0, MAX_LISTED), hasMore: true };
    for (const entry of entriesOf(join(folder, prefix))) {
      if (entry.isDirectory()) folders.push(`${prefix}${entry.name}/`);
      else files.push(prefix + entry.name);
    }
  }
  return { files: files.slice(0, MAX_LISTED), hasMore: files.length > MAX_LISTED };
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !UNLISTED.test(name));
  } catch {
    return []; // A folder that cannot be listed must not keep the instructions from being read.
  }
}
