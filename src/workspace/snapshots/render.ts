import { plural } from '../../lib/format.ts';

const MAX_NAMED = 20;
const MAX_IGNORED_NAMED = 5;

/** What an undo or a redo did, or would do. */
export interface Undoing {
  runId: string;
  dryRun: boolean;
  /** The files that were changed, less output that git ignores. */
  restored: string[];
  ignored: string[];
  /** Those of both kinds that are now gone. */
  removed: string[];
  /** Those that had changed while a command ran, and so may hold a person's work. */
  duringCommands: string[];
  /** Output that git ignores and that has changed again since. */
  ignoredLeft: string[];
  /** What was changed of refs and the index. */
  git: string[];
  conflicts: { path: string; reason: string }[];
  /** Folders that the run made, and that hold something else now. */
  kept: string[];
  /** Folders that the run made, and that are repositories. */
  repositories: string[];
  uncertain: string[];
  /** Folders of installed packages and build output that the run changed. */
  uncovered: string[];
  deletedRepositories: string[];
  unconfinedCalls: number;
}

export const noResult = (runId: string, dryRun: boolean): Undoing => ({
  runId,
  dryRun,
  restored: [],
  removed: [],
  ignored: [],
  duringCommands: [],
  ignoredLeft: [],
  git: [],
  conflicts: [],
  kept: [],
  repositories: [],
  uncertain: [],
  uncovered: [],
  deletedRepositories: [],
  unconfinedCalls: 0,
});

export const hasMoved = ({ restored, ignored, git }: Undoing): boolean =>
  restored.length + ignored.length + git.length > 0;

export const some = (paths: readonly string[]): string =>
  `${paths.slice(0, MAX_NAMED).join(', ')}${paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : ''}`;

/** Such as "31 git-ignored files (dist/, debug.log)". */
export const ignoredFiles = (paths: readonly string[]): string =>
  `${plural(paths.length, 'git-ignored file')} (${some([...new Set(paths.map((path) => path.replace(/(?<=.\/).*/s, '')))])})`;

const ifAny = (paths: readonly string[], line: (list: string) => string) =>
  paths.length > 0 ? [line(some(paths))] : [];

function leftAlone(result: Undoing, direction: 'undo' | 'redo'): string[] {
  const { conflicts, kept, repositories, ignoredLeft, uncovered, deletedRepositories, unconfinedCalls } = result;
  const done = direction === 'undo' ? 'taken back' : 'brought back';
  return [
    ...conflicts
      .slice(0, MAX_NAMED)
      .map(({ path, reason }) => `Conflict: ${path} is not fully ${done}, because ${reason}.`),
    ...ifAny(
      conflicts.slice(MAX_NAMED).map(({ path }) => path),
      (list) => `More conflicts: ${list}`,
    ),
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
export function describePlan(result: Undoing, direction: 'undo' | 'redo', { isShort = false } = {}): string {
  const [removed, doubtful] = [new Set(result.removed), new Set(direction === 'undo' ? result.duringCommands : [])];
  const many = result.ignored.length > MAX_IGNORED_NAMED ? result.ignored : [];
  // What may be a person's own must not be among what is cut off.
  const files = [...result.restored, ...(many.length > 0 ? [] : result.ignored)].sort(
    (a, b) => Number(doubtful.has(b)) - Number(doubtful.has(a)),
  );
  const line = (verb: string, what: string, isDoubtful: boolean) =>
    `${verb.padEnd(7)}  ${what}${isDoubtful ? '  (changed during a command)' : ''}`;
  const verbFor = (path: string) => (removed.has(path) ? 'remove' : 'restore');
  const isGitDoubtful = [...doubtful].some((path) => /(^|\/)\.git$/.test(path));
  const lines = [
    ...files.slice(0, 2 * MAX_NAMED).map((path) => line(verbFor(path), path, doubtful.has(path))),
    ...(files.length > 2 * MAX_NAMED ? [`and ${files.length - 2 * MAX_NAMED} more, which --dry-run --json lists`] : []),
    ...Array.from(Map.groupBy(many, verbFor), ([verb, paths]) => line(verb, ignoredFiles(paths), direction === 'undo')),
    ...result.git.map((what) => line('git', what, isGitDoubtful)),
  ];
  const start = lines.length > 0 ? `This ${direction} will:` : `This ${direction} will change nothing.`;
  return [start, ...lines.map((each) => `  ${each}`), ...(isShort ? [] : leftAlone(result, direction))].join('\n');
}

export function describeResult(result: Undoing, direction: 'undo' | 'redo'): string {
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
