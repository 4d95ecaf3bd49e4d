// Writes files atomically. The write-file-atomic package cannot do this: it follows symbolic links, loses hard links,
// attributes and an owner that it cannot set, and takes a short write on a full disk for success.

import {
  accessSync,
  chmodSync,
  chownSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { HeddleError, messageOf, systemCode } from './errors.ts';
import { tryRead } from './file-system.ts';
import { expandHome, realPath } from './paths.ts';
import { isInRebuildable } from './rebuildable.ts';
import { asSpelledOnDisk } from './spelling.ts';

type Xattr = typeof import('@napi-rs/xattr');

export const temporaryBeside = (path: string): string =>
  join(dirname(path), `.heddle-${Math.random().toString(36).slice(2)}.tmp`);

/** Clears a folder of what a crash in the middle of a write has left. Nobody may be writing there. */
export function removeTemporaries(folder: string): void {
  try {
    for (const name of readdirSync(folder)) if (/^\.heddle-[\da-z]+\.tmp$/.test(name)) rmSync(join(folder, name));
  } catch {
    // The folder is gone, or closed.
  }
}

/** Node has no calls for extended attributes. Access control lists and security labels are among them. */
function copyAttributes(from: string, to: string): void {
  const { createRequire } = process.getBuiltinModule('node:module');
  const xattr = tryRead((): Xattr => createRequire(import.meta.url)('@napi-rs/xattr'));
  const names = tryRead(() => xattr?.listAttributesSync(from));
  // The system, or this file system, may have none.
  if (!xattr || !names) return;
  // A new file inherits its folder's default list, which the old one may not have had.
  for (const name of xattr.listAttributesSync(to)) if (!names.includes(name)) xattr.removeAttributeSync(to, name);
  for (const name of names) {
    const value = xattr.getAttributeSync(from, name);
    if (!value) throw new Error(`its attribute ${name} cannot be read`);
    if (!xattr.getAttributeSync(to, name)?.equals(value)) xattr.setAttributeSync(to, name, value);
  }
}

/** Gives a new file the owner and the attributes of an old one. False if this user may not. */
function copyMetadata(temporary: string, path: string, { uid, gid }: Stats): boolean {
  try {
    const own = statSync(temporary);
    if (own.uid !== uid || own.gid !== gid) chownSync(temporary, uid, gid);
    copyAttributes(path, temporary);
    return true;
  } catch {
    return false;
  }
}

function overwrite(path: string, bytes: Uint8Array): void {
  const file = openSync(path, constants.O_RDWR | constants.O_NOFOLLOW);
  const fill = (content: Uint8Array) => {
    for (let at = 0; at < content.length; ) at += writeSync(file, content, at, content.length - at, at);
    ftruncateSync(file, content.length);
    fsyncSync(file);
  };
  try {
    const old = readFileSync(file);
    try {
      fill(bytes);
    } catch (error) {
      // The old bytes still have their room on the disk, since nothing is cut off until the new ones are all there.
      fill(old);
      throw error;
    }
  } finally {
    closeSync(file);
  }
}

/**
 * Gives a path new content. A file that is there keeps its mode, owner, extended attributes and hard links.
 *
 * It is replaced in one step, so that a reader or a crash sees the old bytes or the new ones. Where a new file could not
 * keep all that, it is overwritten in place, and a crash in that moment leaves the whole new content in a file beside it.
 */
export function replaceFile(
  path: string,
  bytes: Uint8Array,
  options: { mode?: number; keepLinks?: boolean } = {},
): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  const old = found?.isFile() ? found : undefined;
  const { mode = old && old.mode & 0o7777, keepLinks = true } = options;
  const temporary = temporaryBeside(path);
  try {
    writeFileSync(temporary, bytes, { flag: 'wx', mode: mode === undefined ? 0o666 : 0o600, flush: true });
    const isShared = old && old.nlink > 1;
    // pnpm and uv link what they install to one store for all projects, which a change here must not reach.
    const staysShared = isShared && keepLinks && !isInRebuildable(path);
    // A link that is to be broken must never be written through, even at the cost of its owner.
    const inPlace = staysShared || (old && !copyMetadata(temporary, path, old) && !isShared);
    if (inPlace) {
      if (old.uid === process.getuid?.() && !(old.mode & 0o200)) chmodSync(path, old.mode | 0o200);
      overwrite(path, bytes);
    }
    const written = inPlace ? path : temporary;
    if (mode !== undefined && (statSync(written).mode & 0o7777) !== mode) chmodSync(written, mode);
    if (!inPlace) renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

const CAUSES: Readonly<Record<string, string>> = {
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the file system is read-only',
  ENOTDIR: 'a part of its path is a file, not a folder',
  EEXIST: 'a part of its path is a file, not a folder',
};

/** Writes a file as `replaceFile` does, making its folders, or says in plain words why it cannot. */
export async function writeAtomically(path: string, shown: string, bytes: Uint8Array): Promise<void> {
  try {
    // Renaming over a file would get round its being read-only.
    if (existsSync(path)) accessSync(path, constants.W_OK);
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, bytes);
  } catch (error) {
    const cause = CAUSES[systemCode(error) ?? ''] ?? messageOf(error);
    throw new HeddleError('write_failed', `Could not write ${shown}: ${cause}. It is unchanged.`);
  }
}

/** The real path that a command's `--out` names, and whether a file is there. */
export function destinationOf(out: string, { cwd }: { cwd: string }): { file: string; exists: boolean } {
  const file = realPath(asSpelledOnDisk(resolve(cwd, expandHome(out))));
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats && !stats.isFile())
    throw new HeddleError('invalid_input', `${file} is not a regular file. Give --out a file's name, or "-" to print.`);
  return { file, exists: stats !== undefined };
}
