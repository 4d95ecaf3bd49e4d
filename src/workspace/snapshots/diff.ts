import type { Context } from '../../kernel/index.ts';
import { type RunRecord, warning } from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { Queue } from '../../store/queue.ts';
import { INITIAL_STEP } from './bundle.ts';
import { filePairOf, netChanges, pathsOf, unbrokenChanges, uncertainPaths, withoutOutput } from './changes.ts';
import { toPatch } from './patch.ts';
import { byPath } from './relative-paths.ts';
import { type Change, changesContent } from './store/version.ts';
import { forEachFolderOf, uncoveredChanges } from './stored-run.ts';

/** A queued run's patch is all that anyone gets of it. */
async function warnIfPartial({ id, status }: RunRecord, ctx: Context): Promise<void> {
  if (status !== 'answered')
    ctx.emit(warning(`Run ${id} has not come to an answer (${status.replace('_', ' ')}), so this is its work so far.`));
  for (const { event } of await (await ctx.require(Journal)).read(id))
    if (event.type === 'run.stopped' && event.cause?.code === 'too_large') ctx.emit(warning(event.cause.message));
}

export async function diffRun(
  input: { run: string; uncertain: boolean; ignored: boolean; binary?: boolean },
  ctx: Context,
) {
  const run = await findRun(input.run, ctx);
  const files: { path: string; change: 'added' | 'deleted' | 'modified' }[] = [];
  const patches: string[] = [];
  const [uncertain, ignored, uncovered]: [string[], string[], string[]] = [[], [], []];
  function add(changes: readonly Change[], contents: Parameters<typeof filePairOf>[1], show = (path: string) => path) {
    for (const change of changes.toSorted(byPath)) {
      const [pair, path] = [filePairOf(change, contents), show(change.path)];
      files.push({ path, change: pair.before ? (pair.after ? 'modified' : 'deleted') : 'added' });
      patches.push(`${toPatch(pair, path, input.binary ?? run.queued)}\n`);
    }
  }
  if (run.queued) {
    const { changes, contents } = await (await ctx.require(Queue)).bundleOf(run.id);
    // Nobody else works in its checkout, so every change is its own.
    add(netChanges(changes.filter(({ step }) => step !== INITIAL_STEP)), { read: (digest) => contents.get(digest) });
    await warnIfPartial(run, ctx);
  } else {
    await forEachFolderOf(run, ctx, async (inFolder) => {
      const { folder, changes, show } = inFolder;
      const shown = input.ignored ? changes : withoutOutput(changes);
      add(unbrokenChanges(shown.filter(({ certain }) => certain || input.uncertain)), folder.store.contents, show);
      if (!input.uncertain) uncertain.push(...uncertainPaths(shown).map(show));
      const work = pathsOf(shown);
      for (const path of pathsOf(changes.filter(changesContent))) if (!work.has(path)) ignored.push(show(path));
      uncovered.push(...(await uncoveredChanges(inFolder)));
    });
  }
  return { runId: run.id, files, patch: patches.join(''), uncertain, ignored, uncovered };
}
