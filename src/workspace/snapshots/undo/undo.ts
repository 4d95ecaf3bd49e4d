import { type Context, frontEndOf, HeddleError, seekConsent } from '../../../kernel/index.ts';
import { notice, type RunRecord } from '../../../protocol/index.ts';
import { findRun } from '../../../store/find.ts';
import { uncertainPaths, withoutOutput } from '../changes.ts';
import { childOf, givenPath, isAmong, relativeTo } from '../relative-paths.ts';
import { APPLIED, type StoredChange, UNDONE } from '../store/records.ts';
import { hasContent, isOfKind } from '../store/version.ts';
import {
  countUnconfined,
  deletedRepositories,
  forEachFolderOf,
  type RunInFolder,
  uncoveredChanges,
} from '../stored-run.ts';
import { type Plan, planRestore } from './plan.ts';
import { type Direction, type FilePlan, isDue } from './plan-file.ts';
import { Restoration } from './restore.ts';
import { describePlan, emptyResult, hasMoved, type UndoResult } from './result.ts';

interface UndoInput {
  readonly run: string;
  readonly to?: number;
  readonly uncertain?: boolean;
  readonly keep?: readonly string[];
  readonly dryRun: boolean;
}

const isFile = ({ now, target }: FilePlan) => hasContent(now) || hasContent(target);

/** Adds what a plan does in one folder. Output that git ignores is only counted, and a conflict over it is no failure. */
function addToResult(
  result: UndoResult,
  { files, git, renames, repositories, renamed, databases }: Plan,
  { show }: RunInFolder,
  failed?: ReadonlySet<FilePlan>,
): void {
  for (const file of files) {
    const [path, isDone] = [show(file.path), isDue(file) && isFile(file) && !failed?.has(file)];
    const isOutput = file.isOutput && !databases.includes(file.path);
    if (isDone) (isOutput ? result.ignored : result.restored).push(path);
    if (isDone && !hasContent(file.target)) result.removed.push(path);
    if (isDone && file.isFromCommand) result.duringCommands.push(path);
    if (file.conflict && isOutput && !databases.some((database) => file.path.startsWith(database)))
      result.ignoredLeft.push(path);
    else if (file.conflict) result.conflicts.push({ path, reason: file.conflict });
  }
  for (const { folder, move, changes, conflict } of git) {
    const path = show(childOf(folder, '.git'));
    if (conflict) result.conflicts.push({ path, reason: conflict });
    else result.git.push(...move.summary.map((line) => (folder ? `${show(folder)}: ${line}` : line)));
    if (!conflict && move.summary.length > 0 && changes.some(({ named }) => !named)) result.duringCommands.push(path);
  }
  for (const { from, to, conflict } of renames) if (!conflict) result.git.push(`${show(from)} → ${show(to)}`);
  result.repositories.push(...repositories.map(show));
  result.kept.push(...renamed.map(show));
}

const keptPath = (given: string, root: string, run: RunRecord, ctx: Context) =>
  relativeTo(root, givenPath(given, ctx.cwd, run.workspace ?? root));

/** A path that is misspelt would protect nothing. */
async function checkKept(run: RunRecord, keep: readonly string[], ctx: Context): Promise<void> {
  const unknown = new Set(keep);
  await forEachFolderOf(run, ctx, ({ folder: { store }, changes }) => {
    for (const given of keep) {
      const kept = new Set([keptPath(given, store.root, run, ctx)]);
      if (changes.some(({ path }) => isAmong(path, kept))) unknown.delete(given);
    }
  });
  const names = [...unknown].join(', ');
  if (names) throw new HeddleError('invalid_input', `Run ${run.id} did not change ${names}, which --keep names.`);
}

async function move(
  run: RunRecord,
  direction: Direction,
  input: UndoInput,
  ctx: Context,
): Promise<UndoResult | undefined> {
  const { to = 0, keep = [], dryRun } = input;
  const result = emptyResult(run.id, dryRun);
  let hasUncertainWork = false;
  const hasWork = () => hasUncertainWork || hasMoved(result) || result.conflicts.length > 0;
  await forEachFolderOf(run, ctx, async (inFolder) => {
    const { folder, changes, entries, show } = inFolder;
    const { store } = folder;
    const open = changes.filter(
      ({ step, undone }) => step > to && undone !== (direction === 'undo' ? UNDONE : APPLIED),
    );
    const isChosen = ({ certain }: StoredChange) => certain || input.uncertain || direction === 'redo';
    const spared = keep.map((path) => keptPath(path, store.root, run, ctx));
    const planned = await planRestore(folder, open.filter(isChosen), direction, new Set(spared), ctx.home);
    const done = dryRun ? undefined : new Restoration(store, planned).run();
    if (done) await folder.absorb(open.map(({ path }) => path));
    addToResult(result, planned, inFolder, done?.failed);
    result.kept.push(...(done?.kept ?? []).map(show));
    if (direction === 'redo') return;

    const left = new Set(input.uncertain ? [] : uncertainPaths(open).map(show));
    hasUncertainWork ||= uncertainPaths(withoutOutput(open)).length > 0;
    for (const conflict of result.conflicts)
      if (left.has(conflict.path)) conflict.reason = "a later change to it may not be the run's";
    result.uncertain.push(...left);
    if (!dryRun || hasWork()) result.uncovered.push(...(await uncoveredChanges(inFolder)));
    result.deletedRepositories.push(...deletedRepositories(open.filter((change) => isOfKind(change, 'git'))).map(show));
    result.unconfinedCalls = countUnconfined(entries);
  });
  return hasWork() || !dryRun ? result : undefined;
}

/**
 * Takes a run's changes back, or makes them again. A person who is there sees the plan first, and is asked if it holds what
 * may be their own work. A dry run gives undefined if there is nothing to do.
 */
export async function undoOrRedo(
  direction: Direction,
  input: UndoInput,
  ctx: Context,
): Promise<UndoResult | undefined> {
  const run = await findRun(input.run, ctx);
  if (run.status === 'running')
    throw new HeddleError('run_busy', `Run ${run.id} is still going. Stop it first: heddle runs cancel ${run.id}`);
  if (input.keep?.length) await checkKept(run, input.keep, ctx);
  const hasPerson = frontEndOf(ctx).inPerson && ctx.approve && !input.dryRun;
  // The lock is not held while a person thinks, so the plan is made again afterwards.
  const preview = hasPerson && (await move(run, direction, { ...input, dryRun: true }, ctx));
  if (preview && direction === 'undo' && preview.duringCommands.length > 0) {
    const advice =
      'If some of that is your own work, say no and pass --keep PATH. A redo brings back whatever this replaces.';
    const summary = `${describePlan(preview, direction)}\n${advice}`;
    const request = { command: 'runs undo', input: { run: run.id }, permissions: ['write'], summary } as const;
    const refusal = await seekConsent(ctx, request);
    if (refusal) throw new HeddleError(refusal.code, 'Nothing was taken back.');
  } else if (preview) ctx.emit(notice(describePlan(preview, direction, { isShort: true })));
  return move(run, direction, input, ctx);
}
