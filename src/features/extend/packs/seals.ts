import { createHash, hash } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from 'heddle/pack';
import { systemCode } from '../../../lib/errors.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { sealsFolder } from './seals-folder.ts';

// A pack in a folder may change freely until a model could have changed it. From then on it loads only as it was.
// Each such folder has a record, which every process that shares this home sees, whatever packs it has loaded.

const LARGE_BYTES = 1_000_000;

const recordOf = (home: string, folder: string) => join(sealsFolder(home), hash('sha256', folder));
const sealOf = (record: string) => `${record}.seal`;

/** Installed and large files count by their change time, which no program can set. */
function digestOf(folder: string): string {
  const digest = createHash('sha256');
  function take(path: string, byTime: boolean): void {
    digest.update(`\0${path}\0`);
    try {
      const stats = lstatSync(path, { bigint: true });
      if (stats.isSymbolicLink()) digest.update(`link ${readlinkSync(path)}`);
      else if (stats.isDirectory()) {
        for (const name of readdirSync(path).sort())
          if (name !== '.git') take(join(path, name), byTime || name === 'node_modules');
      } else if (byTime || !stats.isFile() || stats.size > LARGE_BYTES) digest.update(`${stats.ino} ${stats.ctimeNs}`);
      else digest.update(hash('sha256', readFileSync(path)));
    } catch {
      digest.update('unreadable');
    }
  }
  take(realOrNamed(folder), false);
  return digest.digest('hex');
}

function realOrNamed(folder: string): string {
  try {
    return realPath(folder);
  } catch {
    return folder;
  }
}

/** Makes a folder known as a pack's, whether it exists or not. */
export function watch(home: string, folder: string): void {
  const record = recordOf(home, folder);
  if (existsSync(record)) return;
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, folder);
}

/** A person has vouched for the folder as it is now. The next call that could change it seals it again. */
export function vouch(home: string, folder: string): void {
  watch(home, folder);
  rmSync(sealOf(recordOf(home, folder)), { force: true });
}

export function isTampered(home: string, folder: string): boolean {
  const seal = sealOf(recordOf(home, folder));
  return existsSync(seal) && readFileSync(seal, 'utf8') !== digestOf(folder);
}

/** Seals each pack that this context's tools could write to, or put another in the place of. */
export function sealWithinReach({ home, place }: Context): void {
  const roots = [place.workspace ?? [], place.extraDirs].flat();
  const names = readdirSync(sealsFolder(home));
  for (const name of names.filter((name) => !name.includes('.') && !names.includes(sealOf(name)))) {
    const record = join(sealsFolder(home), name);
    const folder = readFileSync(record, 'utf8');
    const paths = [folder, realOrNamed(folder)];
    if (!folder || !roots.some((root) => paths.some((path) => isInside(root, path) || isInside(path, root)))) continue;
    try {
      writeFileSync(sealOf(record), digestOf(folder), { flag: 'wx' });
    } catch (error) {
      // Another run sealed it first, and may have changed it since.
      if (systemCode(error) !== 'EEXIST') throw error;
    }
  }
}
