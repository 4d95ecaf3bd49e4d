// What a run did that undo cannot take back.
import type { Dirent } from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatIfPresent } from '../../lib/file-system.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import { isCache, walkFolders } from './coverage.ts';
import { childOf, isAmong } from './paths.ts';
import type { StoredChange } from './vault.ts';
import { isOfKind, kindOf } from './version.ts';
import type { Visited } from './visit.ts';

const callEvents = (entries: Visited['entries']) =>
  entries.map(({ at, event }) => ({ at, event: event.type === 'delegated' ? event.event : event }));

/** From the start of each call that could write, to its end. */
function timesOfSteps(entries: Visited['entries']): [number, number][] {
  return callEvents(entries).flatMap(({ at, event }, i): [number, number][] =>
    event.type === 'tool.started' && event.permissions.some((permission) => permission !== 'read')
      ? [[at, entries.slice(i).find((entry) => entry.event.type === 'tool.finished')?.at ?? Date.now()]]
      : [],
  );
}

/** Uncovered folders are neither watched nor scanned, since they are large. Their files' change times tell afterwards. */
async function wasChangedIn(
  root: string,
  start: string,
  times: readonly [number, number][],
  known: ReadonlySet<string>,
) {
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
export async function uncoveredChanges({ folder: { vault }, changes, entries, show }: Visited): Promise<string[]> {
  const recorded = changes.filter((change) => isOfKind(change, 'uncovered')).map(({ path }) => path);
  const present = vault.db.query<{ path: string }>("SELECT path FROM entries WHERE version LIKE 'uncovered:%'");
  const all = new Set([...recorded, ...present.map(({ path }) => path)]);
  const [times, known] = [timesOfSteps(entries), new Set(changes.map(({ path }) => path))];
  const found: string[] = [];
  for (const path of [...all].filter((path) => !isAmong(dirname(path), all) && !isCache(path)).sort())
    if (
      recorded.includes(path) ||
      (isRebuildable(join(vault.root, path)) && (await wasChangedIn(vault.root, path, times, known)))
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
export const countUnconfined = (entries: Visited['entries']): number =>
  callEvents(entries).filter(({ event }) => event.type === 'tool.started' && event.permissions.includes('destroy'))
    .length;
