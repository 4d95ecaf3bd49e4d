// An SQLite database is up to four files, which make sense only together.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { lstatIfPresent, stampOf, tryRead } from '../../lib/file-system.ts';
import type { Vault } from './vault.ts';
import { type Version, versionOf } from './version.ts';

const SIDE_FILE = /-(wal|shm|journal)$/;
const HEADER = 'SQLite format 3\0';
const MAX_TRIES = 20;

/** The files that hold a database's data. Its `-shm` is only an index, which SQLite makes again. */
export const dataFilesOf = (database: string): string[] => [database, `${database}-wal`, `${database}-journal`];

function hasHeader(real: string): boolean {
  if (!lstatIfPresent(real)?.isFile()) return false;
  const [file, start] = [openSync(real, 'r'), Buffer.alloc(HEADER.length)];
  try {
    readSync(file, start);
    return start.toString('latin1') === HEADER;
  } finally {
    closeSync(file);
  }
}

export const isDatabaseContent = (bytes: Buffer | undefined): boolean =>
  bytes?.toString('latin1', 0, HEADER.length) === HEADER;

export const mainFileOf = (path: string): string => path.replace(SIDE_FILE, '');

export const isDatabase = (root: string, path: string): boolean => tryRead(() => hasHeader(join(root, path))) ?? false;

/** A database's files as they were at one moment, which is what SQLite can recover from. */
export function lookTogether(vault: Vault, database: string): Map<string, Version> {
  const paths = dataFilesOf(database);
  const statAll = () => paths.map((path) => lstatIfPresent(join(vault.root, path)));
  for (let tries = 1; ; tries++) {
    const stats = statAll();
    const contents = paths.map((path, i) =>
      stats[i]?.isFile() && stats[i].size <= vault.maxBytes
        ? tryRead(() => readFileSync(join(vault.root, path)))
        : undefined,
    );
    const isSteady = statAll().every((again, i) => stampOf(again) === stampOf(stats[i]));
    if (!isSteady && tries < MAX_TRIES) continue;
    return new Map(
      paths.map((path, i) => {
        if (!stats[i]) return [path, null];
        const torn = versionOf('file', stats[i].mode, `!changing ${stats[i].size} ${stats[i].mtimeMs}`);
        return [path, isSteady ? vault.look(path, { stats: stats[i], bytes: contents[i] }) : torn];
      }),
    );
  }
}
