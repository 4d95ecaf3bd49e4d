import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HeddleError } from 'heddle/pack';
import { readText } from '../../../lib/bounded-file.ts';
import { entriesOf } from '../../../lib/file-system.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { asSpelledOnDisk } from '../../../lib/spelling.ts';

export const MAX_BYTES = 1_000_000;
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

export const readSkillFile = (folder: string, path: string): Promise<string> =>
  readText(locate(folder, path), MAX_BYTES, path);

/** The files under a folder, shallowest first, and whether there are more. Links are named, and never followed. */
export function filesUnder(folder: string): { files: string[]; hasMore: boolean } {
  const files: string[] = [];
  const folders = [''];
  for (const prefix of folders) {
    if (files.length > MAX_LISTED || folders.length > MAX_LISTED)
      return { files: files.slice(0, MAX_LISTED), hasMore: true };
    for (const entry of entriesOf(join(folder, prefix))) {
      if (UNLISTED.test(entry.name)) continue;
      if (entry.isDirectory()) folders.push(`${prefix}${entry.name}/`);
      else files.push(prefix + entry.name);
    }
  }
  return { files: files.slice(0, MAX_LISTED), hasMore: files.length > MAX_LISTED };
}
