import type { Context } from '../../kernel/index.ts';
import { type RunRecord, warning } from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { Queue } from '../../store/queue.ts';
import { INITIAL_STEP } from './bundle.ts';
import { filePairOf, netChanges, pathsOf, unbrokenChanges, uncertainPaths, withoutOutput } from './changes.ts';
import { turnsAround } from './later-turns.ts';
import { toPatch } from './patch.ts';
import { byPath } from './relative-paths.ts';
import { type Change, changesContent } from './store/version.ts';
import { forEachFolderOf, JoinedTurns, uncoveredChanges } from './stored-run.ts';

/** A queued run's patch is all that anyone gets of it. */
async function warnIfPartial({ id, status }: RunRecord, ctx: Context): Promise<void> {
  if (status !== 'answered')
    ctx.emit(warning(`Run ${id} has not come to an answer (${status.replace('_', ' ')}), so this is its work so far.`));
  for (const { event } of await (await ctx.require(Journal)).read(id))
    if (event.type === 'run.stopped' && event.cause?.code === 'too_large') ctx.emit(warning(event.cause.message));
}

function countLines(patch: string): { added: number; removed: number } {
  // A file's headings start with the same signs, and stand before its first hunk.
  const hunks = patch.split(/\n(?=diff --git )/).flatMap((file) => /\n@@ .*/s.exec(file)?.[0].split('\n') ?? []);
  const count = (sign: string) => hunks.filter((line) => line.startsWith(sign)).length;
  return { added: count('+'), removed: count('-') };
}

export async function diffRun(
  input: { run: string; uncertain: boolean; ignored: boolean; binary?: boolean; all: boolean; stat: boolean },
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
  if (run.queued && !input.all) {
    const { changes, contents } = await (await ctx.require(Queue)).bundleOf(run.id);
    // Nobody else works in its checkout, so every change is its own.
    add(netChanges(changes.filter(({ step }) => step !== INITIAL_STEP)), { read: (digest) => contents.get(digest) });
    await warnIfPartial(run, ctx);
  } else {
    const within = input.all ? ctx.with({ bind: [[JoinedTurns, await turnsAround(run, ctx)]] }) : ctx;
    await forEachFolderOf(run, within, async (inFolder) => {
      const { folder, show } = inFolder;
      const changes = inFolder.changes.filter(({ undone }) => !(input.all && undone));
      const shown = input.ignored ? changes : withoutOutput(changes);
      add(unbrokenChanges(shown.filter(({ certain }) => certain || input.uncertain)), folder.store.contents, show);
      if (!input.uncertain) uncertain.push(...uncertainPaths(shown).map(show));
      const work = pathsOf(shown);
      for (const path of pathsOf(changes.filter(changesContent))) if (!work.has(path)) ignored.push(show(path));
      uncovered.push(...(await uncoveredChanges(inFolder)));
    });
  }
  const stat = input.stat ? files.map((file, i) => ({ ...file, ...countLines(patches[i] ?? '') })) : undefined;
  return { runId: run.id, files, patch: patches.join(''), uncertain, ignored, uncovered, ...(stat && { stat }) };
}
