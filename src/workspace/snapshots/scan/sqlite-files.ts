// An SQLite database is up to four files, which make sense only together.

import { closeSync, lstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { stampOf, tryRead } from '../../../lib/file-system.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { type Version, versionOf } from '../store/version.ts';

const SIDE_FILE = /-(wal|shm|journal)$/;
const HEADER = 'SQLite format 3\0';
const MAX_TRIES = 20;

/** The files that hold a database's data. Its `-shm` is only an index, which SQLite makes again. */
export const dataFilesOf = (database: string): string[] => [database, `${database}-wal`, `${database}-journal`];

export const isDatabaseContent = (bytes: Buffer | undefined): boolean =>
  bytes?.toString('latin1', 0, HEADER.length) === HEADER;

export const mainFileOf = (path: string): string => path.replace(SIDE_FILE, '');

export function isDatabase(root: string, path: string): boolean {
  const [real, start] = [join(root, path), Buffer.alloc(HEADER.length)];
  const file = tryRead(() => (lstatSync(real).isFile() ? openSync(real, 'r') : undefined));
  if (file === undefined) return false;
  tryRead(() => readSync(file, start));
  closeSync(file);
  return isDatabaseContent(start);
}

/** A database's files as they were at one moment, which is what SQLite can recover from. */
export function captureDatabase(store: SnapshotStore, database: string): Map<string, Version> {
  const paths = dataFilesOf(database);
  const statAll = () => paths.map((path) => store.lstat(path));
  for (let tries = 1; ; tries++) {
    const stats = statAll();
    const contents = paths.map((path, i) =>
      stats[i]?.isFile() && stats[i].size <= store.maxBytes
        ? tryRead(() => readFileSync(join(store.root, path)))
        : undefined,
    );
    const isSteady = statAll().every((again, i) => stampOf(again) === stampOf(stats[i]));
    if (!isSteady && tries < MAX_TRIES) continue;
    return new Map(
      paths.map((path, i) => {
        if (!stats[i]) return [path, null];
        const torn = versionOf('file', stats[i].mode, `!changing ${stats[i].size} ${stats[i].mtimeMs}`);
        return [path, isSteady ? store.capture(path, { stats: stats[i], bytes: contents[i] }) : torn];
      }),
    );
  }
}
