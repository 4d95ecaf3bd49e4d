import {
  chmodSync,
  chownSync,
  closeSync,
  constants,
  fsyncSync,
  ftruncateSync,
  lstatSync,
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
import { dirname, join } from 'node:path';
import { isInRebuildable } from './rebuildable.ts';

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

/** Node has no calls for extended attributes. Undefined where the system or the file system has none. */
function attributesOf(path: string): { xattr: Xattr; names: string[] } | undefined {
  try {
    const xattr: Xattr = process.getBuiltinModule('node:module').createRequire(import.meta.url)('@napi-rs/xattr');
    return { xattr, names: xattr.listAttributesSync(path) };
  } catch {
    return undefined;
  }
}

/** Access control lists and security labels are among them. */
function copyAttributes(from: string, to: string): void {
  const { xattr, names = [] } = attributesOf(from) ?? {};
  if (!xattr) return;
  // A new file inherits its folder's default list, which the old one may not have had.
  for (const name of xattr.listAttributesSync(to)) if (!names.includes(name)) xattr.removeAttributeSync(to, name);
  for (const name of names) {
    const value = xattr.getAttributeSync(from, name);
    if (!value) throw new Error(`its attribute ${name} cannot be read`);
    if (!xattr.getAttributeSync(to, name)?.equals(value)) xattr.setAttributeSync(to, name, value);
  }
}

/** Gives a new file the owner and the attributes of an old one. False if this user may not. */
function passFor(temporary: string, path: string, { uid, gid }: Stats): boolean {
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
    const inPlace = staysShared || (old && !passFor(temporary, path, old) && !isShared);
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
