import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import type { Staleness } from '../../contracts/index.ts';
import type { Facts } from './shelf.ts';

/** What changes whenever a file's content does, even if its size and time are put back. Undefined if it is gone. */
export function stampOf(path: string): { stamp: string; size: number } | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    const stamp = `${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;
    return stats.isFile() ? { stamp, size: Number(stats.size) } : undefined;
  } catch {
    return undefined;
  }
}

/** The part of a stamp that moving the file leaves as it was. */
export const sizeAndTime = (stamp: string): string => stamp.replace(/ \d+$/, '');

export const HASH = 'sha256';

/** A file is opened only if it has been touched and still has its old size. */
export async function stalenessOf(path: string, { stamp, hash }: Facts): Promise<Staleness | undefined> {
  const now = stampOf(path);
  if (!now) return 'deleted';
  if (now.stamp === stamp) return undefined;
  if (!hash || !stamp.startsWith(`${now.size} `)) return 'changed';
  try {
    const digest = createHash(HASH);
    for await (const bytes of createReadStream(path)) digest.update(bytes);
    return digest.digest('hex') === hash ? undefined : 'changed';
  } catch {
    return 'changed';
  }
}
