// Opens the snapshots of a stored run, and finds what the run did that they do not hold.

import { type Dirent, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Context, defineContextKey, HeddleError } from '../../kernel/index.ts';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import type { JournalEntry, RunRecord } from '../../protocol/index.ts';
import { placeOfRun } from '../../store/find.ts';
import { readHistory } from '../../store/history.ts';
import { Journal } from '../../store/journal.ts';
import { pathsOf } from './changes.ts';
import type { TrackedFolder } from './record/tracked-folder.ts';
import { childOf, isAmong, walkFolders } from './relative-paths.ts';
import { RunFolders } from './run-folders.ts';
import { isCache } from './scan/coverage.ts';
import type { StoredChange } from './store/records.ts';
import { isOfKind, kindOf } from './store/version.ts';

export interface RunInFolder {
  readonly folder: TrackedFolder;
  readonly changes: StoredChange[];
  /** The run's journal. */
  readonly entries: readonly JournalEntry[];
  /** A path in the folder as tools show it. */
  show(path: string): string;
}

/** Turns of one session, oldest first, whose changes are taken together in place of a single run's. */
export const JoinedTurns = defineContextKey<readonly RunRecord[]>('JoinedTurns');

async function readTurns(runs: readonly RunRecord[], ctx: Context) {
  const turns = [];
  for (const run of runs) {
    const entries = await readHistory(await ctx.require(Journal), run.id);
    const start = entries[0]?.event;
    if (start?.type !== 'run.started') continue;
    const { place, pinned } = placeOfRun(run, start, ctx);
    if (place.workspace !== null) turns.push({ run, entries, place, pinned });
  }
  const [one, other] = new Set(turns.map(({ place }) => place.workspace));
  if (other)
    throw new HeddleError('invalid_input', `These turns worked in both ${one} and ${other}. Take one run at a time.`);
  return turns;
}

/** Goes through the folders of a run, wherever this command was typed. */
export async function forEachFolderOf(
  named: RunRecord,
  outer: Context,
  visit: (inFolder: RunInFolder) => void | Promise<void>,
): Promise<void> {
  const turns = await readTurns(outer.bound(JoinedTurns) ?? [named], outer);
  const last = turns.at(-1);
  if (!last) return;
  const { run, pinned = {} } = last;
  const { id, status } = run;
  const place = { ...last.place, extraDirs: [...new Set(turns.flatMap(({ place }) => place.extraDirs))] };
  const entries = turns.flatMap((turn) => turn.entries);
  if (place.workspace === null) return;
  if (!existsSync(place.workspace))
    throw new HeddleError('not_found', `This run's workspace, ${place.workspace}, is gone.`);

  // Only the pinned settings are used, so whether the workspace's file is trusted by now does not matter.
  const settings = [{ values: pinned, exact: true, origin: () => `run ${id}` }];
  await using ctx = outer.scope({ place, settings, trust: !run.importedSeq || outer.trust });
  await using folders = await RunFolders.of(ctx);
  const lacking = new Set(turns);
  for (const root of folders.recordedRoots) {
    const use = (folder: TrackedFolder) => {
      const changes = turns.flatMap((turn) => {
        const own = folder.store.changesOf(turn.run.id);
        if (own.length > 0) lacking.delete(turn);
        return own;
      });
      changes.sort((a, b) => a.id - b.id);
      return visit({ folder, changes, entries, show: (path) => folders.workspace.display(join(root, path)) });
    };
    await folders.useSettled(root, use, { isRunning: status === 'running' });
  }
  for (const { run, entries } of lacking) {
    if (!entries.some(({ event }) => event.type === 'tool.finished' && event.files)) continue;
    const why = run.importedSeq
      ? 'an export holds none'
      : 'they were pruned (snapshots.keep_days), were damaged, or could not be taken';
    throw new HeddleError('not_found', `Run ${run.id} changed files, but has no snapshots: ${why}.`);
  }
}

type Period = readonly [from: number, to: number];

const callEvents = (entries: RunInFolder['entries']) =>
  entries.map(({ at, event }) => ({ at, event: event.type === 'delegated' ? event.event : event }));

/** From the start of each call that could write, to its end. */
function timesOfSteps(entries: RunInFolder['entries']): Period[] {
  return callEvents(entries).flatMap(({ at, event }, i): Period[] =>
    event.type === 'tool.started' && event.permissions.some((permission) => permission !== 'read')
      ? [[at, entries.slice(i).find((entry) => entry.event.type === 'tool.finished')?.at ?? Date.now()]]
      : [],
  );
}

/** Uncovered folders are neither watched nor scanned, since they are large. Their files' change times tell afterwards. */
async function wasChangedIn(root: string, start: string, times: readonly Period[], known: ReadonlySet<string>) {
  const isDuring = (path: string) => {
    const { ctimeMs = 0 } = lstatIfPresent(join(root, path)) ?? {};
    return times.some(([from, to]) => from <= ctimeMs && ctimeMs <= to + 1);
  };
  const explained = new Set([...known].flatMap((path) => [path, dirname(path)]));
  let found = false;
  await walkFolders(root, start, (folder, entries) => {
    const isChanged = ({ name }: Dirent) => !explained.has(childOf(folder, name)) && isDuring(childOf(folder, name));
    const { caches = [], own = [] } = Object.groupBy(found ? [] : entries, ({ name }) =>
      isCache(name) ? 'caches' : 'own',
    );
    // Only a folder's own time shows that something was removed from it.
    found ||= !explained.has(folder) && isDuring(folder) && !caches.some(isChanged);
    found ||= own.some((entry) => !entry.isDirectory() && isChanged(entry));
    return own;
  });
  return found;
}

/** The folders of installed packages and build output that changed while the run's steps went on. */
export async function uncoveredChanges({ folder: { store }, changes, entries, show }: RunInFolder): Promise<string[]> {
  const recorded = changes.filter((change) => isOfKind(change, 'uncovered')).map(({ path }) => path);
  const present = store.db.query<{ path: string }>("SELECT path FROM entries WHERE version LIKE 'uncovered:%'");
  const all = new Set([...recorded, ...present.map(({ path }) => path)]);
  const [times, known] = [timesOfSteps(entries), pathsOf(changes)];
  const found: string[] = [];
  for (const path of [...all].filter((path) => !isAmong(dirname(path), all) && !isCache(path)).sort())
    if (
      recorded.includes(path) ||
      (isRebuildable(join(store.root, path)) && (await wasChangedIn(store.root, path, times, known)))
    )
      found.push(show(path));
  return found;
}

/** The repositories that were deleted. Only a command outside the sandbox can do that. */
export function deletedRepositories(changes: readonly StoredChange[]): string[] {
  const gone = changes.filter(({ before, after }) => kindOf(before) === 'git' && !after);
  return gone.filter(({ before }) => !changes.some(({ after }) => after === before)).map(({ path }) => path);
}

/** How many calls a person, or a setting, let act outside the sandbox. */
export const countUnconfined = (entries: RunInFolder['entries']): number =>
  callEvents(entries).filter(({ event }) => event.type === 'tool.started' && event.permissions.includes('destroy'))
    .length;
