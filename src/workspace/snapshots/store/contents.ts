import { createHash, hash } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { entriesOf } from '../../../lib/file-system.ts';
import type { Database } from '../../../store/sqlite/database.ts';

export const digestOf = (bytes: Buffer): string => hash('sha256', bytes, 'base64url');

export function digestOfFile(path: string, { sync = false } = {}): string {
  const [file, piece, hasher] = [openSync(path, sync ? 'r+' : 'r'), Buffer.allocUnsafe(1 << 20), createHash('sha256')];
  try {
    for (let size = readSync(file, piece); size > 0; size = readSync(file, piece))
      hasher.update(piece.subarray(0, size));
    if (sync) fsyncSync(file);
    return hasher.digest('base64url');
  } finally {
    closeSync(file);
  }
}

/** Bytes by their digest. Most are in the database, and large ones are files beside it. */
export class Contents {
  readonly #db: Database;
  readonly #largeFolder: string;

  constructor(db: Database, largeFolder: string) {
    this.#db = db;
    this.#largeFolder = largeFolder;
  }

  keep(bytes: Buffer, digest = digestOf(bytes)): string {
    this.#db.query('INSERT OR IGNORE INTO contents VALUES (?, ?)', digest, bytes);
    return digest;
  }

  /** Undefined if they were not kept, or are too large to hold in memory. */
  read(digest: string): Buffer | undefined {
    const [row] = this.#db.query<{ bytes: Uint8Array }>('SELECT bytes FROM contents WHERE digest = ?', digest);
    return row && Buffer.from(row.bytes.buffer, row.bytes.byteOffset, row.bytes.length);
  }

  has(digest: string): boolean {
    return this.#db.query('SELECT 1 FROM contents WHERE digest = ?', digest).length > 0 || !!this.largeFile(digest);
  }

  /** Copies a file of any size, by a clone where the file system can, and gives its digest. */
  keepLarge(path: string): string {
    mkdirSync(this.#largeFolder, { recursive: true, mode: 0o700 });
    const copy = join(this.#largeFolder, 'incoming');
    try {
      rmSync(copy, { force: true });
      copyFileSync(path, copy, constants.COPYFILE_FICLONE);
      chmodSync(copy, 0o600);
      const digest = digestOfFile(copy, { sync: true });
      renameSync(copy, join(this.#largeFolder, digest));
      return digest;
    } finally {
      rmSync(copy, { force: true });
    }
  }

  largeFile(digest: string): string | undefined {
    const path = join(this.#largeFolder, digest);
    return /^[\w-]+$/.test(digest) && existsSync(path) ? path : undefined;
  }

  get largeBytes(): number {
    return this.#largeDigests().reduce((sum, digest) => sum + statSync(join(this.#largeFolder, digest)).size, 0);
  }

  /** Drops all but the digests that a query gives. */
  dropAllBut(needed: string): void {
    this.#db.query(`DELETE FROM contents WHERE digest NOT IN (${needed})`);
    const unneeded = `SELECT value FROM json_each(?) WHERE value NOT IN (${needed})`;
    for (const { value } of this.#db.query<{ value: string }>(unneeded, JSON.stringify(this.#largeDigests())))
      rmSync(join(this.#largeFolder, value));
  }

  #largeDigests(): string[] {
    return entriesOf(this.#largeFolder).map(({ name }) => name);
  }
}
