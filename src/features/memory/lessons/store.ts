import { type Cleanup, type CollectionOwner, type Context, HeddleError, Index, indexLocks } from 'heddle/pack';
import { collectionOf, type Lesson, newestFirst } from './lesson.ts';

/**
 * This is a storage format. A lesson is a source with one chunk, whose context is the topic. All of it is in the chunk,
 * which an index wipes when it is removed. It has no terms, so no change of the tokeniser can touch it.
 */
type Where = Pick<Lesson, 'sources'>;

const openCollection = async (workspace: string, ctx: Context) =>
  (await ctx.require(Index)).open<null, Where>(collectionOf(workspace));

/** Newest first. */
export async function readLessons(workspace: string, ctx: Context): Promise<Lesson[]> {
  if (!(await (await ctx.require(Index)).has(collectionOf(workspace)))) return [];
  const chunks = await (await openCollection(workspace, ctx)).chunksOf();
  return chunks
    .map(({ source, context, text, where }) => ({ id: source, topic: context, text, sources: where.sources }))
    .sort(newestFirst);
}

const lock = async (ctx: Context): Promise<Disposable> =>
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
  const collection = await openCollection(workspace, ctx);
  await collection.put(
    changed.map(({ id, topic, text, sources }) => ({
      name: id,
      facts: null,
      chunks: [{ text, context: topic, where: { sources }, terms: [] }],
    })),
  );
  if (gone.length > 0) await collection.remove(gone.map(({ id }) => id));
}

/** The workspaces that lessons were imported into. Nothing in a session leads to those. */
const IMPORTERS = 'lesson importers';

export async function noteImporter(workspace: string, ctx: Context): Promise<void> {
  const importers = await (await ctx.require(Index)).open(IMPORTERS);
  const chunks = [{ text: workspace, context: '', where: null, terms: [] }];
  await importers.put([{ name: workspace, facts: null, chunks }]);
}

/** Takes a session's runs out of every lesson, and deletes those that have no other source. */
export const forgetSession: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  const index = await ctx.require(Index);
  const importers = (await index.has(IMPORTERS)) ? await (await index.open(IMPORTERS)).sources() : [];
  const workspaces = [...runs.flatMap(({ workspace }) => workspace ?? []), ...importers.map(({ name }) => name)];
  // A session's id can be chosen, so an imported lesson may name another machine's session of the same id.
  const runIds = new Set(runs.map((run) => run.id));
  for (const workspace of new Set(workspaces))
    await changeLessons(workspace, ctx, (lessons) =>
      lessons.flatMap((lesson) => {
        const sources = lesson.sources.filter(({ runId }) => !runIds.has(runId));
        if (sources.length === lesson.sources.length) return lesson;
        return sources.length > 0 ? { ...lesson, sources } : [];
      }),
    );
};

const PREFIX = collectionOf('');

export const collectionOwner: CollectionOwner = {
  namesFor: (workspace) => [workspace === null ? IMPORTERS : collectionOf(workspace)],
  plan(name, _options, ctx) {
    if (name === IMPORTERS) return { label: name, noun: 'workspace', isUnlisted: true };
    if (!name.startsWith(PREFIX)) return undefined;
    return { label: `Lessons of ${name.slice(PREFIX.length)}`, noun: 'lesson', begin: () => lock(ctx) };
  },
};

export async function deleteLesson(prefix: string, workspace: string, ctx: Context): Promise<Lesson> {
  const found = (await readLessons(workspace, ctx)).filter(({ id }) => id.startsWith(prefix.toLowerCase()));
  const [lesson] = found;
  if (!lesson)
    throw new HeddleError(
      'invalid_input',
      `No lesson's id starts with "${prefix}". "heddle lessons list" shows this workspace's.`,
    );
  if (found.length > 1) {
    const ids = found.slice(0, 6).map(({ id }) => id);
    throw new HeddleError('invalid_input', `"${prefix}" fits several lessons: ${ids.join(', ')}. Give more of the id.`);
  }
  await changeLessons(workspace, ctx, (lessons) => lessons.filter(({ id }) => id !== lesson.id));
  return lesson;
}
