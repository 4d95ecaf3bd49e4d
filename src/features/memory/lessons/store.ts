import { type Context, HeddleError, Index, indexLocks } from 'heddle/pack';
import { type Lesson, newestFirst, shelfName } from './lesson.ts';

/**
 * This is a storage format. A lesson is a source with one chunk, whose context is the topic. All of it is in the chunk,
 * which an index wipes when it is removed. It has no terms, so no change of the tokeniser can touch it.
 */
type Where = Pick<Lesson, 'sources'>;

const openShelf = async (workspace: string, ctx: Context) =>
  (await ctx.require(Index)).open<null, Where>(shelfName(workspace));

export function workspaceOf({ place }: Context): string {
  if (place.workspace !== null) return place.workspace;
  throw new HeddleError('no_workspace', 'Lessons belong to a workspace. Name one with --workspace.');
}

/** Newest first. */
export async function readLessons(workspace: string, ctx: Context): Promise<Lesson[]> {
  if (!(await (await ctx.require(Index)).has(shelfName(workspace)))) return [];
  const chunks = await (await openShelf(workspace, ctx)).chunksOf();
  return chunks
    .map(({ source, context, text, where }) => ({ id: source, topic: context, text, sources: where.sources }))
    .sort(newestFirst);
}

export const lock = async (ctx: Context): Promise<Disposable> =>
  (await ctx.require(indexLocks)).acquire('lessons', { signal: ctx.signal });

/** Stores what `change` makes of the lessons, with other processes held off. One that it leaves alone must keep its identity. */
export async function changeLessons(
  workspace: string,
  ctx: Context,
  change: (lessons: readonly Lesson[]) => readonly Lesson[],
): Promise<void> {
  using _lock = await lock(ctx);
  const before = await readLessons(workspace, ctx);
  const after = change(before);
  const changed = after.filter((lesson) => !before.includes(lesson));
  const gone = before.filter(({ id }) => !after.some((lesson) => lesson.id === id));
  if (changed.length + gone.length === 0) return;
  const shelf = await openShelf(workspace, ctx);
  await shelf.put(
    changed.map(({ id, topic, text, sources }) => ({
      name: id,
      facts: null,
      chunks: [{ text, context: topic, where: { sources }, terms: [] }],
    })),
  );
  if (gone.length > 0) await shelf.remove(gone.map(({ id }) => id));
}
