import { type Context, frontEndOf, HeddleError, seekConsent } from '../../kernel/index.ts';
import { notice, type RunRecord } from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { countUnconfined, deletedRepositories, uncoveredChanges } from './beyond.ts';
import { type Direction, type FilePlan, isDue } from './file-plan.ts';
import { uncertainPaths, withoutOutput } from './net.ts';
import { childOf, givenPath, isAmong, relativeTo } from './paths.ts';
import { type Plan, plan } from './plan.ts';
import { describePlan, hasMoved, noResult, type Undoing } from './render.ts';
import { Restoration } from './restore.ts';
import { STANDING, type StoredChange, UNDONE } from './vault.ts';
import { hasContent, isOfKind } from './version.ts';
import { type Visited, visitRun } from './visit.ts';

export interface UndoInput {
  readonly run: string;
  readonly to?: number;
  readonly uncertain?: boolean;
  readonly keep?: readonly string[];
  readonly dryRun: boolean;
}

const isFile = ({ now, target }: FilePlan) => hasContent(now) || hasContent(target);

/** Adds what a plan does in one folder. Output that git ignores is only counted, and a conflict over it is no failure. */
function tell(
  result: Undoing,
  { files, git, renames, repositories, renamed, databases }: Plan,
  { show }: Visited,
  stuck?: ReadonlySet<FilePlan>,
): void {
  for (const file of files) {
    const [path, isDone] = [show(file.path), isDue(file) && isFile(file) && !stuck?.has(file)];
    const isOutput = file.isOutput && !databases.includes(file.path);
    if (isDone) (isOutput ? result.ignored : result.restored).push(path);
    if (isDone && !hasContent(file.target)) result.removed.push(path);
    if (isDone && file.isDoubtful) result.duringCommands.push(path);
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

/** A path that is misspelt would protect nothing. */
async function checkKept(run: RunRecord, keep: readonly string[], ctx: Context): Promise<void> {
  const unknown = new Set(keep);
  await visitRun(run, ctx, ({ folder: { vault }, changes }) => {
    for (const given of keep) {
      const kept = new Set([relativeTo(vault.root, givenPath(given, ctx.cwd, run.workspace ?? vault.root))]);
      if (changes.some(({ path }) => isAmong(path, kept))) unknown.delete(given);
    }
  });
  if (unknown.size > 0)
    throw new HeddleError(
      'invalid_input',
      `Run ${run.id} did not change ${[...unknown].join(', ')}, which --keep names.`,
    );
}

async function move(
  run: RunRecord,
  direction: Direction,
  input: UndoInput,
  ctx: Context,
): Promise<Undoing | undefined> {
  const { to = 0, keep = [], dryRun } = input;
  const result = noResult(run.id, dryRun);
  let hasUncertainWork = false;
  const hasWork = () => hasUncertainWork || hasMoved(result) || result.conflicts.length > 0;
  await visitRun(run, ctx, async (visited) => {
    const { folder, changes, entries, show } = visited;
    const { vault } = folder;
    const open = changes.filter(
      ({ step, undone }) => step > to && undone !== (direction === 'undo' ? UNDONE : STANDING),
    );
    const isChosen = ({ certain }: StoredChange) => certain || input.uncertain || direction === 'redo';
    const spared = keep.map((path) => relativeTo(vault.root, givenPath(path, ctx.cwd, run.workspace ?? vault.root)));
    const planned = await plan(folder, open.filter(isChosen), direction, new Set(spared), ctx.home);
    const done = dryRun ? undefined : new Restoration(vault, planned).run();
    if (done) await folder.absorb(open.map(({ path }) => path));
    tell(result, planned, visited, done?.stuck);
    result.kept.push(...(done?.kept ?? []).map(show));
    if (direction === 'redo') return;

    const left = new Set(input.uncertain ? [] : uncertainPaths(open).map(show));
    hasUncertainWork ||= uncertainPaths(withoutOutput(open)).length > 0;
    for (const conflict of result.conflicts)
      if (left.has(conflict.path)) conflict.reason = "a later change to it may not be the run's";
    result.uncertain.push(...left);
    if (!dryRun || hasWork()) result.uncovered.push(...(await uncoveredChanges(visited)));
    result.deletedRepositories.push(...deletedRepositories(open.filter((change) => isOfKind(change, 'git'))).map(show));
    result.unconfinedCalls = countUnconfined(entries);
  });
  return hasWork() || !dryRun ? result : undefined;
}

/**
 * Takes a run's changes back, or makes them again. A person who is there sees the plan first, and is asked if it holds what
 * may be their own work. A dry run gives undefined if there is nothing to do.
 */
export async function undoOrRedo(direction: Direction, input: UndoInput, ctx: Context): Promise<Undoing | undefined> {
  const run = await findRun(input.run, ctx);
  if (run.status === 'running')
    throw new HeddleError('run_busy', `Run ${run.id} is still going. Stop it first: heddle runs cancel ${run.id}`);
  if (input.keep?.length) await checkKept(run, input.keep, ctx);
  const isAttended = frontEndOf(ctx).inPerson && ctx.approve && !input.dryRun;
  // The lock is not held while a person thinks, so the plan is made again afterwards.
  const preview = isAttended && (await move(run, direction, { ...input, dryRun: true }, ctx));
  if (preview && direction === 'undo' && preview.duringCommands.length > 0) {
    const advice =
      'If some of that is your own work, say no and pass --keep PATH. A redo brings back whatever this replaces.';
    const summary = `${describePlan(preview, direction)}\n${advice}`;
    const refusal = await seekConsent(ctx, {
      command: 'runs undo',
      input: { run: run.id },
      permissions: ['write'],
      summary,
    });
    if (refusal) throw new HeddleError(refusal.code, 'Nothing was taken back.');
  } else if (preview) ctx.emit(notice(describePlan(preview, direction, { isShort: true })));
  return move(run, direction, input, ctx);
}
