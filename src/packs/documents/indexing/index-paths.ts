import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Locks, notice, Workspace, warning } from '../../../contracts/index.ts';
import { type Context, HeddleError, isInside, toFailure } from '../../../kernel/index.ts';
import {
  isDocument,
  nameFor,
  namer,
  openShelf,
  problemOf,
  rootsOf,
  type Shelf,
  setRoot,
  toName,
  under,
} from '../shelf.ts';
import { embedMissing } from './embed.ts';
import { type Changes, update } from './update.ts';

export interface IndexReport extends Changes {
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
  readonly embed: boolean;
  readonly reembed: boolean;
}

/** Reading and embedding have a lock each, so that new files need not wait for a long embedding. */
export async function lock(work: 'reading' | 'embedding', ctx: Context): Promise<Disposable> {
  const onWait = () => ctx.emit(notice(`Another Heddle is ${work} this workspace's documents. Waiting for it.`));
  const name = `${work} ${hash('sha256', ctx.place.workspace ?? '').slice(0, 24)}`;
  return (await ctx.require(Locks)).acquire(name, { signal: ctx.signal, onWait });
}

async function namedRoot(path: string, shelf: Shelf, ctx: Context): Promise<string> {
  const root = nameFor(path, ctx);
  const stats = statSync(root, { throwIfNoEntry: false });
  if ((await ctx.require(Workspace)).isHidden(resolve(root)))
    throw new HeddleError(
      'protected_path',
      `${path} is private (it holds credentials or Heddle's own data), and is never indexed.`,
    );
  if (stats?.isFile() || stats?.isDirectory()) return root;
  const known = (await shelf.sources(under([root]))).length > 0;
  const advice = known ? `To drop it from the index: heddle sources remove ${path}` : 'Name a file or a folder.';
  throw new HeddleError(
    'invalid_input',
    `${path} ${stats ? 'is a pipe, socket or device' : 'does not exist'}. ${advice}`,
  );
}

/** With no path: the paths of earlier times, or else the workspace. */
async function earlierRoots(shelf: Shelf, ctx: Context): Promise<string[]> {
  const all = await rootsOf(shelf);
  if (all.length === 0 && ctx.place.readOnly)
    throw new HeddleError(
      'invalid_input',
      `${ctx.place.workspace} holds your whole home folder. Name what to index: heddle index PATH`,
    );
  if (all.length === 0) return [toName(ctx.place.workspace ?? '')];
  const roots: string[] = [];
  for (const root of all.filter((one) => !all.some((other) => other !== one && isInside(other, one)))) {
    // A missing folder may be on a disk that is not mounted, and its vectors may have taken hours.
    if (existsSync(root) || (await shelf.sources([root])).length > 0) roots.push(root);
    else ctx.emit(warning(`${root} is missing, and was left in the index. "heddle sources remove" drops it.`));
  }
  return roots;
}

async function problemsAt(roots: readonly string[], shelf: Shelf, ctx: Context): Promise<IndexReport['problems']> {
  const display = await namer(ctx);
  return (await shelf.sources(under(roots))).flatMap(({ name, facts }) => {
    const problem = problemOf(facts);
    return problem && isDocument(facts) ? { source: display(name), ...problem } : [];
  });
}

export async function indexPaths(input: Input, ctx: Context): Promise<IndexReport> {
  const shelf = await openShelf(ctx);
  const named = await Promise.all(input.paths.map((path) => namedRoot(path, shelf, ctx)));
  const roots = named.length > 0 ? named : await earlierRoots(shelf, ctx);
  let changes: Changes;
  {
    using _lock = await lock('reading', ctx);
    for (const root of roots) await setRoot(shelf, root, existsSync(root));
    changes = await update(shelf, roots, input, ctx);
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
  return { ...changes, problems: await problemsAt(roots, shelf, ctx), passages, embedded, embedder, embeddingFault };
}
