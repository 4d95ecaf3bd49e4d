import { readdirSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Context, HeddleError, toFailure, Workspace, warning } from 'heddle/pack';
import { tryRead } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';
import { sum } from '../../../lib/statistics.ts';
import { enterInCatalogue } from '../collections.ts';
import { DocumentIndex } from '../document-index.ts';
import { isDocument, portableName, problemOf, realNameFor, toName, under } from '../indexed-file.ts';
import { type Described, describeFigures, viewerOf } from './describe.ts';
import { embedMissing } from './embed.ts';
import { checkedOut } from './survey.ts';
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
  /** How many figures have no description, if a model is set that could give one. */
  readonly undescribed?: number;
  /** With `describe`. */
  readonly figures?: Described;
}

interface Input {
  readonly paths: readonly string[];
  readonly password?: string;
  readonly force: boolean;
  readonly prune: boolean;
  readonly embed: boolean;
  readonly reembed: boolean;
  readonly describe?: boolean;
  readonly maxCost?: number;
}

async function namedRoot(path: string, index: DocumentIndex): Promise<string> {
  const { ctx } = index;
  const real = realNameFor(path, ctx);
  const stats = statSync(real, { throwIfNoEntry: false });
  if ((await ctx.require(Workspace)).isHidden(resolve(real)))
    throw new HeddleError(
      'protected_path',
      `${path} is private (it holds credentials or Heddle's own data), and is never indexed.`,
    );
  const root = index.collection ? portableName(real, ctx.place.workspace) : real;
  if (root === undefined)
    throw new HeddleError(
      'invalid_input',
      `${path} is outside the workspace, and a collection names each file by its path from there. Pass --workspace with a folder that holds it.`,
    );
  if (stats?.isFile() || stats?.isDirectory()) return root;
  const known = await index.has(root);
  const advice = known ? `To drop it from the index: heddle sources remove ${path}` : 'Name a file or a folder.';
  throw new HeddleError(
    'invalid_input',
    `${path} ${stats ? 'is a pipe, socket or device' : 'does not exist'}. ${advice}`,
  );
}

const outermost = (roots: readonly string[]) =>
  roots.filter((one) => !roots.some((other) => other !== one && isInside(other, one)));

/** With no path: the paths of earlier times, or else the workspace. */
async function earlierRoots(index: DocumentIndex): Promise<string[]> {
  const all = await index.roots();
  const { collection, ctx } = index;
  if (all.length === 0 && collection)
    throw new HeddleError(
      'invalid_input',
      `The collection ${collection} has no files yet. Name what to share: heddle index PATH --collection ${collection}`,
    );
  if (all.length === 0 && ctx.place.readOnly)
    throw new HeddleError(
      'invalid_input',
      `${ctx.place.workspace} holds your whole home folder. Name what to index: heddle index PATH`,
    );
  if (all.length === 0) return [toName(ctx.place.workspace ?? '')];
  const ours = collection ? checkedOut(all, await index.store.sources(), index) : all;
  for (const root of outermost(all)) if (!ours.includes(root)) ctx.emit(warning(notOurs(root, ours, index)));
  const roots: string[] = [];
  for (const root of outermost(ours)) {
    // A missing folder may be on a disk that is not mounted, and its vectors may have taken hours.
    if (await isEmptied(root, index)) ctx.emit(warning(missing(root, 'empty')));
    else if (index.isHere(root) || (await index.store.sources([root])).length > 0) roots.push(root);
    else ctx.emit(warning(collection ? notOurs(root, [], index) : missing(root)));
  }
  return roots;
}

const missing = (root: string, state = 'missing') =>
  `${root} is ${state}, and was left in the index. "heddle sources remove" drops it.`;

/** A disk that is not mounted often leaves an empty folder. The workspace itself is plainly there. */
const isEmptied = async (root: string, index: DocumentIndex) =>
  !index.collection &&
  root !== toName(index.ctx.place.workspace ?? '') &&
  tryRead(() => readdirSync(root))?.length === 0 &&
  (await index.has(root));

function notOurs(root: string, ours: readonly string[], index: DocumentIndex): string {
  const advice = index.isHere(root) ? ' To add what is here all the same, name that path.' : '';
  if (ours.some((inner) => isInside(root, inner)))
    return `Of the collection's path "${index.shownName(root)}", only the paths inside it that this workspace shares were indexed.${advice}`;
  return `This workspace does not have the collection's files at "${index.shownName(root)}", so they were left as they are.${advice}`;
}

export async function indexPaths(input: Input, ctx: Context): Promise<IndexReport> {
  if (ctx.place.workspace === null)
    throw new HeddleError('no_workspace', 'Files are indexed from a workspace. Name one with --workspace.');
  const index = await DocumentIndex.open(ctx);
  const { collection } = index;
  const named = await Promise.all(input.paths.map((path) => namedRoot(path, index)));
  const roots = named.length > 0 ? named : await earlierRoots(index);
  let changes: Changes;
  {
    using _lock = await index.lock('reading');
    if (collection) await enterInCatalogue(collection, ctx);
    for (const root of roots) if (index.isHere(root)) await index.setRoot(root, true);
    changes = await update(index, roots, input);
    for (const root of roots) if (!index.isHere(root) && !(await index.has(root))) await index.setRoot(root, false);
  }

  const figures = input.describe ? await describeFigures(index, roots, input) : undefined;
  if (figures) {
    using _lock = await index.lock('reading');
    await update(index, roots, { password: input.password });
  }

  let embeddingFault: IndexReport['embeddingFault'] = null;
  if (input.embed) {
    using _lock = await index.lock('embedding');
    try {
      await embedMissing(index.store, input, ctx);
    } catch (error) {
      ctx.signal.throwIfAborted();
      const { code, reason } = toFailure(error);
      embeddingFault = { code, reason };
    }
  }
  const { chunks: passages, embedded, embedder = null } = await index.store.totals();
  const sources = await index.store.sources(under(roots));
  const problems = sources.flatMap(({ name, facts }) => {
    const problem = problemOf(facts);
    return problem && isDocument(facts) ? { source: index.shownName(name), ...problem } : [];
  });
  const undescribed = figures
    ? 0
    : sum(sources, ({ name, facts }) => (facts.figures && index.isHere(name) ? facts.figures : 0));
  // Indexing needs no model, so a lack of one is no fault here.
  const isOffered = undescribed > 0 && (await viewerOf(ctx).catch(() => undefined));
  return {
    ...(collection && { collection }),
    ...changes,
    problems,
    passages,
    embedded,
    embedder,
    embeddingFault,
    ...(isOffered && { undescribed }),
    ...(figures && { figures }),
  };
}
