import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Context, SourceFilter } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { collectionOf } from '../collections.ts';
import { toName } from '../names.ts';
import { rootsOf, type Shelf, setRoot } from '../shelf.ts';
import { embedMissing } from './embed.ts';
import { lock } from './lock.ts';
import { survey, update } from './update.ts';

/** This outlasts another search's refresh, but does not sit through a long `index`. */
const MAX_LOCK_WAIT_MS = 3000;
/** More would keep a question waiting for minutes. They are found by keyword until `index` is run. */
const MAX_EMBEDDED = 500;

export interface Refreshed {
  /** Whether every file that was asked about is known to be indexed as it is now. */
  readonly isCurrent: boolean;
  readonly notes: readonly string[];
}

/**
 * A folder that is missing or empty may be a disk that is not mounted, whose vectors may have taken hours. One that has
 * become a link leads to files that nobody chose to index.
 */
async function isInPlace(root: string, shelf: Shelf): Promise<boolean> {
  try {
    if (toName(realPath(root)) !== root) return false;
    if (existsSync(root)) return !statSync(root).isDirectory() || readdirSync(root).length > 0;
    const wasFile = (await shelf.sources([root])).length > 0;
    return wasFile && readdirSync(dirname(root)).length > 0;
  } catch {
    return false;
  }
}

/** An index that already lacked vectors is left so, since a person has put them off or another process is making them. */
async function embedNew(shelf: Shelf, before: { chunks: number; embedded: number }, ctx: Context): Promise<void> {
  const { chunks, embedded } = await shelf.totals();
  if (before.embedded === 0 || before.embedded < before.chunks || chunks - embedded > MAX_EMBEDDED) return;
  using _lock = await lock('embedding', ctx, { waitMs: MAX_LOCK_WAIT_MS });
  await embedMissing(shelf, { reembed: false, fetch: false }, ctx);
}

/**
 * Brings a workspace's own index up to date before it is read. It is a cache of Heddle's, so a read-only caller may.
 * A named collection is left alone: a question must not publish a draft, or another branch, to those who share it.
 */
export async function refresh(shelf: Shelf, scope: SourceFilter | undefined, ctx: Context): Promise<Refreshed> {
  if (await collectionOf(ctx)) return { isCurrent: false, notes: [] };
  const all = await rootsOf(shelf);
  const away: string[] = [];
  for (const root of all) if (!(await isInPlace(root, shelf))) away.push(root);
  const asked = all.filter((root) => scope?.some((path) => isInside(path, root) || isInside(root, path)) ?? true);
  const roots = asked.filter((root) => !away.includes(root));
  try {
    const { jobs, gone } = await survey(shelf, roots, { away }, ctx);
    if (gone.size > 0 || jobs.some(({ stamp, before }) => stamp !== before?.stamp)) {
      const before = await shelf.totals();
      {
        using _lock = await lock('reading', ctx, { waitMs: MAX_LOCK_WAIT_MS });
        // Someone may have removed a source meanwhile.
        const kept = (await rootsOf(shelf)).filter((root) => roots.includes(root));
        await update(shelf, kept, { away }, ctx);
        for (const root of kept) if (!existsSync(root)) await setRoot(shelf, root, false);
      }
      await embedNew(shelf, before, ctx);
    }
    return { isCurrent: roots.length === asked.length, notes: [] };
  } catch (error) {
    ctx.signal.throwIfAborted();
    return { isCurrent: false, notes: [`The index could not be brought fully up to date. ${messageOf(error)}`] };
  }
}
