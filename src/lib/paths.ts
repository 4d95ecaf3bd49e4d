import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { HeddleError, systemCode } from './errors.ts';

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path as tools show it: relative to `root` and with forward slashes, unless it is outside. */
export const displayPath = (root: string, path: string): string =>
  isInside(root, path) ? relative(root, path).replaceAll(sep, '/') || '.' : path;

const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

function tooLong(path: string): HeddleError {
  const limits = 'A path may have 4,096 characters, and a name in it 255 bytes';
  return new HeddleError('invalid_input', `The path ${path.slice(0, 100).toWellFormed()}… is too long. ${limits}.`);
}

/** Where a path really leads, even if its end does not exist yet or is a link to nothing. */
export function realPath(path: string, links = 0): string {
  if (path.length > MAX_PATH_LENGTH) throw tooLong(path);
  if (links > MAX_LINKS)
    throw new HeddleError('not_found', `${basename(path)} is a link that leads round in a circle.`);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (systemCode(error) === 'ENAMETOOLONG') throw tooLong(path);
    if (!['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '') || dirname(path) === path) throw error;
    const parent = realPath(dirname(path), links);
    const here = join(parent, basename(path));
    const isLink = systemCode(error) === 'ENOENT' && lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? realPath(resolve(parent, readlinkSync(here)), links + 1) : here;
  }
}

export const expandHome = (path: string): string => path.replace(/^~(?=$|[/\\])/, () => homedir());

export function realFolder(path: string): string {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isDirectory()) return realpathSync.native(path);
  const problem = stats ? 'is a file, not a folder' : 'does not exist';
  throw new HeddleError('invalid_input', `${path} ${problem}. Name an existing folder.`);
}

export function gitRoot(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : gitRoot(dirname(folder));
}

/** Whether a real folder is the home folder, or above it. */
export const holdsHome = (folder: string): boolean =>
  isInside(folder, existsSync(homedir()) ? realpathSync.native(homedir()) : homedir());

/** The folders that a real path lies in, innermost first. */
export const ancestorsOf = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
