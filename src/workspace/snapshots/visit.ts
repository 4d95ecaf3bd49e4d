import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import type { JournalEntry, RunRecord } from '../../protocol/index.ts';
import { groundOf } from '../../store/find.ts';
import { readHistory } from '../../store/history.ts';
import { Journal } from '../../store/journal.ts';
import { Workspace } from '../workspace.ts';
import { explainDamage } from './damage.ts';
import type { Folder } from './folder.ts';
import { lockFolders } from './lock.ts';
import { Recorder } from './recorder.ts';
import type { StoredChange } from './vault.ts';

export interface Visited {
  readonly folder: Folder;
  readonly changes: StoredChange[];
  /** The run's journal. */
  readonly entries: readonly JournalEntry[];
  /** A path in the folder as tools show it. */
  show(path: string): string;
}

/** Goes through the folders of a run, wherever this command was typed. */
export async function visitRun(
  run: RunRecord,
  outer: Context,
  visit: (visited: Visited) => void | Promise<void>,
): Promise<void> {
  const { id, status } = run;
  const entries = await readHistory(await outer.require(Journal), id);
  const start = entries[0]?.event;
  if (start?.type !== 'run.started') return;
  const { place, pinned = {} } = groundOf(run, start, outer);
  if (place.workspace === null) return;
  if (!existsSync(place.workspace))
    throw new HeddleError('not_found', `This run's workspace, ${place.workspace}, is gone.`);

  // Only the pinned settings are used, so whether the workspace's file is trusted by now does not matter.
  const settings = [{ values: pinned, exact: true, origin: () => `run ${id}` }];
  await using ctx = outer.scope({ place, settings, trust: !run.importedSeq || outer.trust });
  await using recorder = await Recorder.open(ctx);
  const workspace = await ctx.require(Workspace);
  let found = 0;
  for (const root of recorder.recordedRoots) {
    try {
      const folder = await recorder.folder(root);
      // A run that is going holds the lock during its steps, and settles its own changes.
      using _lock = status === 'running' ? undefined : await lockFolders(ctx, [root], ctx.signal);
      if (status !== 'running') await folder.settle().catch(() => {}); // What is recorded can be undone even if no more can be.
      const changes = folder.vault.changesOf(id);
      found += changes.length;
      await visit({ folder, changes, entries, show: (path) => workspace.display(join(root, path)) });
    } catch (error) {
      throw explainDamage(error, ctx, root);
    }
  }
  if (found === 0 && entries.some(({ event }) => event.type === 'tool.finished' && event.files)) {
    const why = run.importedSeq
      ? 'an export holds none'
      : 'they were pruned (snapshots.keep_days), were damaged, or could not be taken';
    throw new HeddleError('not_found', `Run ${id} changed files, but has no snapshots: ${why}.`);
  }
}
