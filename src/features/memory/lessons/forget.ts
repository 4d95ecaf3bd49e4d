import { type Cleanup, type Context, Index } from 'heddle/pack';
import { changeLessons } from './store.ts';

/** The workspaces that lessons were imported into. Nothing in a session leads to those. */
export const IMPORTERS = 'lesson importers';

export async function noteImporter(workspace: string, ctx: Context): Promise<void> {
  const importers = await (await ctx.require(Index)).open(IMPORTERS);
  const chunks = [{ text: workspace, context: '', where: null, terms: [] }];
  await importers.put([{ name: workspace, facts: null, chunks }]);
}

export const forget: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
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
