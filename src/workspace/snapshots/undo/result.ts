import { plural } from '../../../lib/format.ts';

const MAX_NAMED = 20;
const MAX_IGNORED_NAMED = 5;

export const emptyResult = (runId: string, dryRun: boolean) => ({
  runId,
  dryRun,
  /** The files that were changed, less output that git ignores. */
  restored: [] as string[],
  ignored: [] as string[],
  /** Those of both kinds that are now gone. */
  removed: [] as string[],
  /** Those that had changed while a command ran, and so may hold a person's work. */
  duringCommands: [] as string[],
  /** Output that git ignores and that has changed again since. */
  ignoredLeft: [] as string[],
  /** What was changed of refs and the index. */
  git: [] as string[],
  conflicts: [] as { path: string; reason: string }[],
  /** Folders that the run made, and that hold something else now. */
  kept: [] as string[],
  /** Folders that the run made, and that are repositories. */
  repositories: [] as string[],
  uncertain: [] as string[],
  /** Folders of installed packages and build output that the run changed. */
  uncovered: [] as string[],
  deletedRepositories: [] as string[],
  unconfinedCalls: 0,
});

/** What an undo or a redo did, or would do. */
export type UndoResult = ReturnType<typeof emptyResult>;

export const hasMoved = ({ restored, ignored, git }: UndoResult): boolean =>
  restored.length + ignored.length + git.length > 0;

export const listPaths = (paths: readonly string[]): string =>
  `${paths.slice(0, MAX_NAMED).join(', ')}${paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : ''}`;

/** Such as "31 git-ignored files (dist/, debug.log)". */
export const ignoredFiles = (paths: readonly string[]): string =>
  `${plural(paths.length, 'git-ignored file')} (${listPaths([...new Set(paths.map((path) => path.replace(/(?<=.\/).*/s, '')))])})`;

const ifAny = (paths: readonly string[], line: (list: string) => string) =>
  paths.length > 0 ? [line(listPaths(paths))] : [];

function leftAlone(result: UndoResult, direction: 'undo' | 'redo'): string[] {
  const { conflicts, kept, repositories, ignoredLeft, uncovered, deletedRepositories, unconfinedCalls } = result;
  const done = direction === 'undo' ? 'taken back' : 'brought back';
  const moreConflicts = conflicts.slice(MAX_NAMED).map(({ path }) => path);
  return [
    ...conflicts
      .slice(0, MAX_NAMED)
      .map(({ path, reason }) => `Conflict: ${path} is not fully ${done}, because ${reason}.`),
    ...ifAny(moreConflicts, (list) => `More conflicts: ${list}`),
    ...ifAny(kept, (list) => `Kept, because other files are in them: ${list}`),
    ...ifAny(repositories, (list) => `Kept whole, as repositories: ${list}`),
    ...ifAny(ignoredLeft, () => `Left whole, as changed since or in use: ${ignoredFiles(ignoredLeft)}`),
    ...ifAny(
      uncovered,
      (list) =>
        `Cannot be taken back: what changed in ${list}, other than tracked files and repositories. Install or build again.`,
    ),
    ...ifAny(deletedRepositories, (list) => `Cannot be taken back: the deletion of ${list}.`),
    ...(unconfinedCalls > 0
      ? [`Cannot be taken back: whatever ${plural(unconfinedCalls, 'call')} with no sandbox did outside the workspace.`]
      : []),
  ];
}

/** A short one leaves what cannot be done to the result. */
export function describePlan(result: UndoResult, direction: 'undo' | 'redo', { isShort = false } = {}): string {
  const [removed, fromCommands] = [new Set(result.removed), new Set(direction === 'undo' ? result.duringCommands : [])];
  const many = result.ignored.length > MAX_IGNORED_NAMED ? result.ignored : [];
  // What may be a person's own must not be among what is cut off.
  const files = [...result.restored, ...(many.length > 0 ? [] : result.ignored)].sort(
    (a, b) => Number(fromCommands.has(b)) - Number(fromCommands.has(a)),
  );
  const line = (verb: string, what: string, isFromCommand: boolean) =>
    `${verb.padEnd(7)}  ${what}${isFromCommand ? '  (changed during a command)' : ''}`;
  const verbFor = (path: string) => (removed.has(path) ? 'remove' : 'restore');
  const isGitFromCommand = [...fromCommands].some((path) => /(^|\/)\.git$/.test(path));
  const lines = [
    ...files.slice(0, 2 * MAX_NAMED).map((path) => line(verbFor(path), path, fromCommands.has(path))),
    ...(files.length > 2 * MAX_NAMED ? [`and ${files.length - 2 * MAX_NAMED} more, which --dry-run --json lists`] : []),
    ...Array.from(Map.groupBy(many, verbFor), ([verb, paths]) => line(verb, ignoredFiles(paths), direction === 'undo')),
    ...result.git.map((what) => line('git', what, isGitFromCommand)),
  ];
  const start = lines.length > 0 ? `This ${direction} will:` : `This ${direction} will change nothing.`;
  return [start, ...lines.map((each) => `  ${each}`), ...(isShort ? [] : leftAlone(result, direction))].join('\n');
}

export function describeResult(result: UndoResult, direction: 'undo' | 'redo'): string {
  if (result.dryRun) return describePlan(result, direction);
  const { restored, ignored, git } = result;
  const [did, done] = direction === 'undo' ? ['Took back', 'taken back'] : ['Brought back', 'brought back'];
  const lines = [
    ...ifAny(restored, (list) => `${did} ${plural(restored.length, 'file')}: ${list}`),
    ...ifAny(ignored, () => `${did} ${ignoredFiles(ignored)}`),
    ...ifAny(git, () => `In git: ${git.join('; ')}`),
  ];
  return [...(lines.length > 0 ? lines : [`No file was ${done}.`]), ...leftAlone(result, direction)].join('\n');
}
