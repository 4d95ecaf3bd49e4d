import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import type { Context, Staleness } from 'heddle/pack';
import { checkoutOf, ownStamp } from './copies.ts';
import { pathOf } from './names.ts';
import type { Facts } from './shelf.ts';

/** What changes whenever a file's content does, even if its size and time are put back. Undefined if it is gone. */
export function stampOf(path: string | undefined): { stamp: string; size: number } | undefined {
  if (path === undefined) return undefined;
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

/** A file is opened only if it has been touched and still has its old size. One that was never here is not deleted. */
export async function stalenessOf(name: string, facts: Facts, ctx: Context): Promise<Staleness | undefined> {
  const { stamp, hash } = facts;
  const own = ownStamp(name, facts, checkoutOf(ctx));
  const path = pathOf(name, ctx);
  const now = stampOf(path);
  if (!path || !now) return own === undefined ? undefined : 'deleted';
  if (now.stamp === own) return undefined;
  // A file that was too large to read has no hash, so another copy can be judged only by its size.
  if (!hash && own === undefined && stamp.startsWith(`${now.size} `)) return undefined;
  if (!hash || !stamp.startsWith(`${now.size} `)) return 'changed';
  try {
    const digest = createHash(HASH);
    for await (const bytes of createReadStream(path)) digest.update(bytes);
    return digest.digest('hex') === hash ? undefined : 'changed';
  } catch {
    return 'changed';
  }
}

/**
 * Whether the index holds text that its file has lost. A collection's file that was indexed only elsewhere is not
 * judged by the copy here, which may be the older one, or another file of the same name.
 */
export const isOutdated = async (name: string, facts: Facts, ctx: Context): Promise<boolean> =>
  ownStamp(name, facts, checkoutOf(ctx)) !== undefined && (await stalenessOf(name, facts, ctx)) !== undefined;
