import type { Context } from '../../kernel/index.ts';
import type { LiveEvent, RunRecord } from '../../protocol/index.ts';
import { filePairOf } from './changes.ts';
import { textsOf, toPatch } from './patch.ts';
import { changesContent } from './store/version.ts';
import { forEachFolderOf } from './stored-run.ts';

type Diff = Extract<LiveEvent, { type: 'file.diff' }>;

/** Of a run, the latest. Of a call, as many as were shown live. */
const [MAX_PER_RUN, MAX_PER_CALL] = [200, 12];

/**
 * The `file.diff` events of a stored run, made again from its snapshots. The result gives those of one call, and is
 * asked for each call in order. There are none once the snapshots have been pruned.
 */
export async function callDiffsOf(run: RunRecord, ctx: Context) {
  const byFile = new Map<string, (Diff | undefined)[]>();
  // As for a run that is going, this neither waits for the folder's lock nor scans it.
  await forEachFolderOf({ ...run, status: 'running' }, ctx, ({ folder, changes, show }) => {
    const work = changes.filter((change) => changesContent(change) && !change.ignored);
    const shown = [...Map.groupBy(work, ({ step, at }) => `${step} ${at}`).values()];
    const kept = new Set(shown.flatMap((ofCall) => ofCall.slice(0, MAX_PER_CALL)).slice(-MAX_PER_RUN));
    for (const change of work) {
      const [path, pair] = [show(change.path), kept.has(change) && filePairOf(change, folder.store.contents)];
      const diff = pair
        ? ({ type: 'file.diff', path, patch: toPatch(pair, path), texts: textsOf(pair) } as const)
        : undefined;
      const key = `${change.step} ${path}`;
      byFile.set(key, [...(byFile.get(key) ?? []), diff]);
    }
  }).catch(() => ctx.signal.throwIfAborted());
  return (step: number, files: readonly string[]): Diff[] =>
    files.flatMap((path) => byFile.get(`${step} ${path}`)?.shift() ?? []);
}
