import {
  chmodSync,
  constants,
  copyFileSync,
  lchownSync,
  mkdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { replaceFile, temporaryBeside } from '../../lib/write-file.ts';
import { isDiverted } from './paths.ts';
import type { Vault } from './vault.ts';
import { partsOf, type Version } from './version.ts';

/** Who owned what is gone was not recorded. Its folder's owner is likelier than root, who alone can give it away. */
function giveToFolderOwner(real: string): void {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = statSync(dirname(real));
  try {
    lchownSync(real, uid, gid);
  } catch {
    // In a container, or on a network drive, root may not either.
  }
}

export function makeFolder(real: string): void {
  if (lstatIfPresent(real)?.isDirectory()) return;
  makeFolder(dirname(real));
  mkdirSync(real);
  giveToFolderOwner(real);
}

function putWith(real: string, make: (temporary: string) => void): void {
  const temporary = temporaryBeside(real);
  try {
    make(temporary);
    giveToFolderOwner(temporary);
    renameSync(temporary, real);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Makes a path a version. A folder gets its mode later, since it may be one that allows no writing. */
export function put(vault: Vault, path: string, target: Version): void {
  const real = join(vault.root, path);
  const { kind, mode, content: digest } = partsOf(target);
  if (isDiverted(vault.root, path)) throw new Error('a folder above it has become a link');
  makeFolder(kind === 'folder' ? real : dirname(real));
  if (kind === 'folder') return;
  const [content, large] = [vault.content(target), vault.contents.largeFile(digest)];
  if (content && kind === 'link') putWith(real, (temporary) => symlinkSync(content, temporary));
  else if (content) {
    const present = lstatIfPresent(real);
    // If the run made the link, as `ln -f` does, writing through it would destroy the other file.
    replaceFile(real, content, { mode, keepLinks: present !== undefined && vault.wasLinked(present, target) });
    if (present?.isFile()) return;
    giveToFolderOwner(real);
  } else if (large) putWith(real, (temporary) => copyFileSync(large, temporary, constants.COPYFILE_FICLONE));
  else throw new Error('its content was not kept');
  // A change of owner clears the set-user-id bit.
  if (kind === 'file') chmodSync(real, mode);
}
