import { type Context, HeddleError, toFailure } from 'heddle/pack';
import { collectionOf, enterInCatalogue } from '../collections.ts';
import { shownName } from '../names.ts';
import { isDocument, openShelf, problemOf, type Shelf, setRoot, under } from '../shelf.ts';
import { embedMissing } from './embed.ts';
import { lock } from './lock.ts';
import { earlierRoots, isHere, namedRoot } from './roots.ts';
import { type Changes, update } from './update.ts';

export interface IndexReport extends Changes {
  /** Set if the index is a named collection. */
  readonly collection?: string;
  /** Files that could not be read, or not all of. */
  readonly problems: readonly { readonly source: string; readonly code: string; readonly reason: string }[];
  /** In the whole index. */
  readonly passages: number;
  readonly embedded: number;
  readonly embedder: string | null;
  /** Why some passages have no vector. */
  readonly embeddingFault: { readonly code: string; readonly reason: string } | null;
}

interface Input {
  readonly paths: readonly string[];
  readonly password?: string;
  readonly force: boolean;
  readonly prune: boolean;
  readonly embed: boolean;
  readonly reembed: boolean;
}

async function problemsAt(roots: readonly string[], shelf: Shelf, ctx: Context): Promise<IndexReport['problems']> {
  return (await shelf.sources(under(roots))).flatMap(({ name, facts }) => {
    const problem = problemOf(facts);
    return problem && isDocument(facts) ? { source: shownName(name, ctx), ...problem } : [];
  });
}

export async function indexPaths(input: Input, ctx: Context): Promise<IndexReport> {
  const collection = await collectionOf(ctx);
  if (ctx.place.workspace === null)
    throw new HeddleError('no_workspace', 'Files are indexed from a workspace. Name one with --workspace.');
  const shelf = await openShelf(ctx);
  const named = await Promise.all(input.paths.map((path) => namedRoot(path, shelf, ctx)));
  const roots = named.length > 0 ? named : await earlierRoots(shelf, ctx);
  let changes: Changes;
  {
    using _lock = await lock('reading', ctx);
    if (collection) await enterInCatalogue(collection, ctx);
    for (const root of roots) if (isHere(root, ctx)) await setRoot(shelf, root, true);
    changes = await update(shelf, roots, input, ctx);
    for (const root of roots)
      if (!isHere(root, ctx) && (await shelf.sources(under([root]))).length === 0) await setRoot(shelf, root, false);
  }

  let embeddingFault: IndexReport['embeddingFault'] = null;
  if (input.embed) {
    using _lock = await lock('embedding', ctx);
    try {
      await embedMissing(shelf, input, ctx);
    } catch (error) {
      ctx.signal.throwIfAborted();
      const { code, reason } = toFailure(error);
      embeddingFault = { code, reason };
    }
  }
  const { chunks: passages, embedded, embedder = null } = await shelf.totals();
  const problems = await problemsAt(roots, shelf, ctx);
  return { ...(collection && { collection }), ...changes, problems, passages, embedded, embedder, embeddingFault };
}
