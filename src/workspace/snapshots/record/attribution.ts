// Works out who made a change: a run's, perhaps someone else's, or only the output of a build.

import { isSecretFile } from '../../../lib/secrets/files.ts';
import { copyBorrowed } from '../scan/git-blobs.ts';
import { dataFilesOf, isDatabase, isDatabaseContent, mainFileOf } from '../scan/sqlite-files.ts';
import type { AttributedChange, OpenStep, StoredChange } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { type Change, changesContent, hasContent, isLost, type Version } from '../store/version.ts';
import type { FolderRepositories } from './git-states.ts';

const isInRepositoryFolder = (path: string): boolean => /(^|\/)\.git(\.set-aside(-\d+)?)?\//i.test(path);

/** The files of a changed database that stayed as they were. Undo needs to know that they still are. */
function restOfDatabases(
  changes: readonly Change[],
  store: SnapshotStore,
  versionAt: (path: string) => Version,
): Change[] {
  const changed = new Map(changes.map((change) => [change.path, change]));
  const mains = new Set(changes.filter(changesContent).map(({ path }) => mainFileOf(path)));
  return [...mains].flatMap((main) => {
    const others = dataFilesOf(main).filter((path) => !changed.has(path) && hasContent(versionAt(path)));
    const wasOne = () => isDatabaseContent(store.content(changed.get(main)?.before ?? null));
    if (others.length === 0 || !(isDatabase(store.root, main) || wasOne())) return [];
    return others.map((path) => ({ path, before: versionAt(path), after: versionAt(path) }));
  });
}

/** Works out what to record of the changes that a scan found, and makes sure that what they replaced is kept. */
export function attribute(
  changes: readonly Change[],
  step: OpenStep,
  how: { readonly certain: boolean; versionAt(path: string): Version },
  { store, repositories }: { readonly store: SnapshotStore; readonly repositories: FolderRepositories },
): AttributedChange[] {
  const ofGit = repositories.changesSince(step.states ?? {}).map((change) => ({
    ...change,
    certain: how.certain,
    named: step.namesGit,
  }));
  if (changes.length === 0) return ofGit;

  copyBorrowed(
    store,
    repositories.at(''),
    changes.flatMap(({ path }) => dataFilesOf(mainFileOf(path)).concat(path)),
  );
  const all = [...changes, ...restOfDatabases(changes, store, how.versionAt)];
  const moved = new Set([...(step.moved ?? []), ...repositories.filesMovedSince(step.heads ?? {})]);
  const isOriginal = (rules: string) =>
    !changes.some(({ path }) => path === rules) &&
    store.changes('run = ? AND path = ?', step.runId, rules).length === 0;
  // Git ignores a file of secrets because it is private, and not because it is output.
  const files = all.filter(
    ({ path, before, after }) => (hasContent(before) || hasContent(after)) && !isSecretFile(path),
  );
  const ignored = repositories.ignored(
    files.map(({ path }) => path).filter((path) => !isInRepositoryFolder(path)),
    isOriginal,
  );
  return [
    ...all.map((change) => ({
      ...change,
      certain: how.certain && !moved.has(change.path),
      ignored: ignored.has(change.path) || isInRepositoryFolder(change.path),
    })),
    ...ofGit,
  ];
}

/**
 * Those of some paths that are wholly the work of runs, such as a build's output, each with the run that last wrote it.
 * A file that appeared while a background job ran may be the user's, so it counts only for that job's own run.
 */
export function madeByRuns(store: SnapshotStore, paths: readonly string[], runId: string): Map<string, string> {
  const rows = store.changes(
    "NOT undone AND (path IN (SELECT value FROM json_each(?)) OR before LIKE '%:!%' OR after LIKE '%:!%')",
    JSON.stringify(paths),
  );
  const rowsByPath = Map.groupBy(rows, ({ path }) => path);
  const byBefore = Map.groupBy(rows, ({ before }) => before);
  const changeTo = (path: string, version: Version, beforeId = Number.POSITIVE_INFINITY) =>
    rowsByPath.get(path)?.findLast(({ id, after }) => id < beforeId && after === version);

  /** Follows a file back, through renames too, to a state that was kept or to its creation. */
  function isOwn(change: StoredChange | undefined): boolean {
    if (!change) return false;
    const { run, step, after } = change;
    const moved =
      isLost(after) &&
      byBefore.get(after)?.find((row) => row.run === run && row.step === step && row.path !== change.path);
    const source = moved || change;
    return !isLost(source.before) || isOwn(changeTo(source.path, source.before, Math.min(source.id, change.id)));
  }

  return new Map(
    paths.flatMap((path) => {
      const last = rowsByPath.has(path) ? changeTo(path, store.capture(path, { keep: false })) : undefined;
      return last && (last.certain || last.run === runId) && isOwn(last) ? [[path, last.run]] : [];
    }),
  );
}
