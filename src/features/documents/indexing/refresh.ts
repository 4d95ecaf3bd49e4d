import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Context, notice, type SourceFilter } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { DocumentIndex } from '../document-index.ts';
import { readerOf, toName } from '../indexed-file.ts';
import { findPipeline } from '../search/pipelines.ts';
import { embedMissing } from './embed.ts';
import { survey } from './survey.ts';
import { update } from './update.ts';

/** This outlasts another search's refresh, but does not sit through a long `index`. */
const MAX_LOCK_WAIT_MS = 3000;
/** More would keep a question waiting for minutes. They are found by keyword until `index` is run. */
const MAX_EMBEDDED = 500;

interface Refreshed {
  /** Whether every file that was asked about is known to be indexed as it is now. */
  readonly isCurrent: boolean;
  readonly notes: readonly string[];
}

/**
 * A folder that is missing or empty may be a disk that is not mounted, whose vectors may have taken hours. One that has
 * become a link leads to files that nobody chose to index.
 */
async function isInPlace(root: string, index: DocumentIndex): Promise<boolean> {
  try {
    if (toName(realPath(root)) !== root) return false;
    if (existsSync(root)) return !statSync(root).isDirectory() || readdirSync(root).length > 0;
    const wasFile = (await index.store.sources([root])).length > 0;
    return wasFile && readdirSync(dirname(root)).length > 0;
  } catch {
    return false;
  }
}

/** An index that already lacked vectors is left so, since a person has put them off or another process is making them. */
async function embedNew(index: DocumentIndex, before: { chunks: number; embedded: number }): Promise<void> {
  const { chunks, embedded } = await index.store.totals();
  if (before.embedded === 0 || before.embedded < before.chunks || chunks - embedded > MAX_EMBEDDED) return;
  using _lock = await index.lock('embedding', MAX_LOCK_WAIT_MS);
  await embedMissing(index.store, { reembed: false, fetch: false }, index.ctx);
}

/**
 * Brings a workspace's own index up to date before it is read. It is a cache of Heddle's, so a read-only caller may.
 * A named collection is left alone: a question must not publish a draft, or another branch, to those who share it.
 */
async function refresh(index: DocumentIndex, scope: SourceFilter | undefined): Promise<Refreshed> {
  if (index.collection) return { isCurrent: false, notes: [] };
  const all = await index.roots();
  const away: string[] = [];
  for (const root of all) if (!(await isInPlace(root, index))) away.push(root);
  const asked = all.filter((root) => scope?.some((path) => isInside(path, root) || isInside(root, path)) ?? true);
  const roots = asked.filter((root) => !away.includes(root));
  try {
    const { pending, gone } = await survey(index, roots, { away, isForQuery: true });
    const misread = pending.filter(({ recipe, before }) => before && readerOf(before.recipe) !== readerOf(recipe));
    if (misread.length > 0)
      index.ctx.emit(notice(`Reading ${plural(misread.length, 'file')} again, with a newer reader.`));
    if (gone.size > 0 || misread.length > 0 || pending.some(({ stamp, before }) => stamp !== before?.stamp)) {
      const before = await index.store.totals();
      {
        using _lock = await index.lock('reading', MAX_LOCK_WAIT_MS);
        // Someone may have removed a source meanwhile.
        const kept = (await index.roots()).filter((root) => roots.includes(root));
        await update(index, kept, { away, isForQuery: true });
        for (const root of kept) if (!existsSync(root)) await index.setRoot(root, false);
      }
      await embedNew(index, before);
    }
    return { isCurrent: roots.length === asked.length, notes: [] };
  } catch (error) {
    index.ctx.signal.throwIfAborted();
    return { isCurrent: false, notes: [`The index could not be brought fully up to date. ${messageOf(error)}`] };
  }
}

/** What a search and a question both start from: the index, up to date, and the part of it that is asked about. */
export async function openForQuery(input: { readonly path?: string; readonly pipeline?: string }, ctx: Context) {
  const index = await DocumentIndex.open(ctx);
  const pipeline = await findPipeline(input.pipeline, ctx);
  const within = index.filterFor(input.path);
  const refreshed = await refresh(index, within);
  await index.checkIndexed(input.path);
  return { index, pipeline, within, ...refreshed };
}
