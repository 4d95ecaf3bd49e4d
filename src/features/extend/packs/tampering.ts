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
import { type Context, rootsOf } from 'heddle/pack';
import { systemCode } from '../../../lib/errors.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { isInside, realPath } from '../../../lib/paths.ts';

// A pack in a folder may change freely until a model could have changed it. From then on it loads only as it was.
// Each such folder has a record, which every process that shares this home sees, whatever packs it has loaded.

const MAX_HASHED_BYTES = 1_000_000;

// It is slow to load, and most people have no pack in a folder.
const crypto = () => process.getBuiltinModule('node:crypto');

const recordsIn = (home: string) => join(home, 'trust', 'packs');
/** This file holds the folder's path. */
const recordOf = (home: string, folder: string) => join(recordsIn(home), crypto().hash('sha256', folder));
/** This one holds the digest that the folder had when a model could first have changed it. */
const digestFileOf = (record: string) => `${record}.seal`;

const realOrNamed = (folder: string) => tryRead(() => realPath(folder)) ?? folder;

/** Installed and large files count by their change time, which no program can set. */
function digestOf(folder: string): string {
  const digest = crypto().createHash('sha256');
  function take(path: string, byTime: boolean): void {
    digest.update(`\0${path}\0`);
    try {
      const stats = lstatSync(path, { bigint: true });
      if (stats.isSymbolicLink()) digest.update(`link ${readlinkSync(path)}`);
      else if (stats.isDirectory()) {
        for (const name of readdirSync(path).sort())
          if (name !== '.git') take(join(path, name), byTime || name === 'node_modules');
      } else if (byTime || !stats.isFile() || stats.size > MAX_HASHED_BYTES)
        digest.update(`${stats.ino} ${stats.ctimeNs}`);
      else digest.update(crypto().hash('sha256', readFileSync(path)));
    } catch {
      digest.update('unreadable');
    }
  }
  take(realOrNamed(folder), false);
  return digest.digest('hex');
}

/** Makes a folder known as a pack's, whether it exists or not. */
export function trackFolder(home: string, folder: string): void {
  const record = recordOf(home, folder);
  if (existsSync(record)) return;
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, folder);
}

/** A person has vouched for the folder as it is now. The next call that could change it records its digest again. */
export function vouch(home: string, folder: string): void {
  trackFolder(home, folder);
  rmSync(digestFileOf(recordOf(home, folder)), { force: true });
}

export function isTampered(home: string, folder: string): boolean {
  const file = digestFileOf(recordOf(home, folder));
  return existsSync(file) && readFileSync(file, 'utf8') !== digestOf(folder);
}

/** Records the digest of each pack that this context's tools could write to, or put another in the place of. */
export function recordDigests({ home, place }: Context): void {
  if (!existsSync(recordsIn(home))) return;
  const roots = rootsOf(place);
  const names = readdirSync(recordsIn(home));
  for (const name of names.filter((name) => !name.includes('.') && !names.includes(digestFileOf(name)))) {
    const record = join(recordsIn(home), name);
    const folder = readFileSync(record, 'utf8');
    const paths = [folder, realOrNamed(folder)];
    if (!folder || !roots.some((root) => paths.some((path) => isInside(root, path) || isInside(path, root)))) continue;
    try {
      writeFileSync(digestFileOf(record), digestOf(folder), { flag: 'wx' });
    } catch (error) {
      // Another run recorded it first, and may have changed it since.
      if (systemCode(error) !== 'EEXIST') throw error;
    }
  }
}
