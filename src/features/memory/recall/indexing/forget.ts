import type { Cleanup } from 'heddle/pack';
import { type Archive, hasArchive, lock, markOf, marksIn, openArchive, pagesOf, readMarks } from '../archive.ts';

/** Takes runs out, by the names of their marks. The caller holds the lock. */
export async function removeRuns(archive: Archive, names: readonly string[]): Promise<void> {
  const { said, done, marks } = archive;
  const pagesIn = async (pages: Archive['said']) => (await pages.sources(names.map(pagesOf))).map(({ name }) => name);
  // A run that left its history to one of these has to be indexed again.
  const borrowers = [...(await readMarks(archive, [marksIn()]))].filter(([, { borrows }]) => borrows);
  await marks.put(borrowers.map(([name, facts]) => ({ name, facts: { ...facts, seq: 0 } })));
  await done.remove(await pagesIn(done));
  await said.remove([...(await pagesIn(said)), ...names]);
}

export const forget: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  for (const [workspace, there] of Map.groupBy(runs, (run) => run.workspace)) {
    using _lock = await lock(workspace, ctx);
    if (await hasArchive(workspace, ctx)) await removeRuns(await openArchive(workspace, ctx), there.map(markOf));
  }
};
