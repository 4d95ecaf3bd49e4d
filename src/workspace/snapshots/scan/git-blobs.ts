// The content of a committed file is only borrowed: its entry names git's blob. It is copied when a change needs it, or
// when git might let go of it.

import { blobIdOf } from '../../../lib/git.ts';
import type { Repository } from '../../git/repository.ts';
import { digestOf } from '../store/contents.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { partsOf } from '../store/version.ts';

const BATCH_BYTES = 16_000_000;

interface Borrowed {
  readonly path: string;
  readonly stamp: string;
  readonly version: string;
  readonly blob: string;
}

/** A filter or a conversion of line ends can make a file differ from its blob although git calls it unchanged. */
export const isBlobOf = (id: string, bytes: Buffer): boolean =>
  blobIdOf(bytes, id.length === 64 ? 'sha256' : 'sha1') === id;

function* inBatches(rows: readonly Borrowed[]): Generator<Borrowed[]> {
  const sizeOf = (row?: Borrowed) => Number(row?.stamp.split(' ')[2] ?? 0) + 4096;
  for (let next = 0; next < rows.length; ) {
    const start = next;
    for (let bytes = 0; bytes < BATCH_BYTES && next < rows.length; next++) bytes += sizeOf(rows[next]);
    yield rows.slice(start, next);
  }
}

/** Copies from git what some paths have borrowed, or all that is. False if git no longer had some of it. */
export function copyBorrowed(
  { db, contents }: SnapshotStore,
  repository: Repository | undefined,
  paths?: readonly string[],
): boolean {
  const all = 'SELECT * FROM entries WHERE blob IS NOT NULL';
  const rows = paths
    ? db.query<Borrowed>(`${all} AND path IN (SELECT value FROM json_each(?))`, JSON.stringify(paths))
    : db.query<Borrowed>(all);
  let isWhole = true;
  for (const batch of inBatches(rows)) {
    const blobs = repository?.blobs(batch.map(({ blob }) => blob));
    db.transaction(() => {
      for (const { path, version, blob } of batch) {
        const bytes = blobs?.get(blob);
        if (bytes && digestOf(bytes) === partsOf(version).content) {
          contents.keep(bytes, partsOf(version).content);
          db.query('UPDATE entries SET blob = NULL WHERE path = ?', path);
        } else isWhole = false;
      }
    });
  }
  return isWhole;
}
