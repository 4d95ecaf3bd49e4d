import type { StoredChange, Vault } from './vault.ts';
import { isLost, type Version } from './version.ts';

/**
 * Those of some paths that are wholly the work of runs, such as a build's output, each with the run that last wrote it.
 * A file that appeared while a background job ran may be the user's, so it counts only for that job's own run.
 */
export function madeByRuns(vault: Vault, paths: readonly string[], runId: string): Map<string, string> {
  const rows = vault.changes(
    "NOT undone AND (path IN (SELECT value FROM json_each(?)) OR before LIKE '%:!%' OR after LIKE '%:!%')",
    JSON.stringify(paths),
  );
  const byPath = Map.groupBy(rows, ({ path }) => path);
  const byBefore = Map.groupBy(rows, ({ before }) => before);
  const changeTo = (path: string, version: Version, beforeId = Number.POSITIVE_INFINITY) =>
    byPath.get(path)?.findLast(({ id, after }) => id < beforeId && after === version);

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
      const last = byPath.has(path) ? changeTo(path, vault.look(path, { keep: false })) : undefined;
      return last && (last.certain || last.run === runId) && isOwn(last) ? [[path, last.run]] : [];
    }),
  );
}
