import type { Context } from '../../kernel/index.ts';
import { type RunRecord, warning } from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { Queue, type SnapshotBundle } from '../../store/queue.ts';
import { uncoveredChanges } from './beyond.ts';
import { INITIAL_STEP } from './bundle.ts';
import { netChanges, uncertainPaths, withoutOutput } from './net.ts';
import { toPatch } from './patch.ts';
import type { FileChange, FileVersion } from './types.ts';
import { changesContent, hasContent, partsOf, type Version } from './version.ts';
import { visitRun } from './visit.ts';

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
  function add(change: Pick<FileChange, 'before' | 'after'>, path: string): void {
    files.push({ path, change: change.before ? (change.after ? 'modified' : 'deleted') : 'added' });
    patches.push(`${toPatch(change, path, input.binary ?? run.queued)}\n`);
  }
  if (run.queued) {
    for (const change of netOf(await (await ctx.require(Queue)).bundleOf(run.id))) add(change, change.path);
    await warnIfPartial(run, ctx);
  } else {
    await visitRun(run, ctx, async (visited) => {
      const { folder, changes, show } = visited;
      const shown = input.ignored ? changes : withoutOutput(changes);
      const counted = shown.filter(({ certain }) => certain || input.uncertain);
      for (const change of netChanges(folder.vault, counted)) add(change, show(change.path));
      if (!input.uncertain) uncertain.push(...uncertainPaths(shown).map(show));
      const work = new Set(shown.map(({ path }) => path));
      for (const path of new Set(changes.filter(changesContent).map(({ path }) => path)))
        if (!work.has(path)) ignored.push(show(path));
      uncovered.push(...(await uncoveredChanges(visited)));
    });
  }
  return { runId: run.id, files, patch: patches.join(''), uncertain, ignored, uncovered };
}

/** Each file that a run has left otherwise than it found it. Nobody else works in its checkout, so every change is its own. */
function netOf({ changes, contents }: SnapshotBundle): Pick<FileChange, 'path' | 'before' | 'after'>[] {
  const fileOf = (version: Version = null): FileVersion | undefined => {
    const { kind, mode, content } = partsOf(version);
    return hasContent(version)
      ? { kind: kind === 'link' ? 'link' : 'file', mode, content: contents.get(content) }
      : undefined;
  };
  const own = changes.filter(({ step }) => step !== INITIAL_STEP);
  return [...Map.groupBy(own, ({ path }) => path)]
    .filter(([, all]) => all[0]?.before !== all.at(-1)?.after)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, all]) => ({ path, before: fileOf(all[0]?.before), after: fileOf(all.at(-1)?.after) }))
    .filter(({ before, after }) => before || after);
}
