import { accessSync, constants, existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { HeddleError, messageOf, systemCode } from './errors.ts';
import { expandHome, realPath } from './paths.ts';
import { replaceFile } from './replace-file.ts';
import { asSpelledOnDisk } from './spelling.ts';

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
