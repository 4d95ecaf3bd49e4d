import { type Context, CurrentRun, HeddleError, remember } from 'heddle/pack';
import { contentKey, digestOf } from '../../../lib/seen-files.ts';
import type { TextFile } from './text-file.ts';

// A session's record of the content that the model believes each file to have.

/** Holds the step in which a read last found the file changed. */
const rereadKey = (real: string) => `file.reread:${real}`;
/** Holds the step of a run's first read and what it showed, which may not be what an earlier turn saw. */
const firstReadKey = (real: string) => `file.first:${real}`;

export function noteRead(ctx: Context, real: string, bytes: Buffer): void {
  const run = ctx.bound(CurrentRun);
  if (!run) return;
  const known = run.recall(contentKey(real));
  const now = digestOf(bytes);
  if (now === known) return;
  remember(ctx, contentKey(real), now);
  if (known) remember(ctx, rereadKey(real), String(run.replies()));
  else remember(ctx, firstReadKey(real), `${run.replies()} ${now}`);
}

export function noteWrite(ctx: Context, real: string, bytes: Buffer): void {
  if (ctx.bound(CurrentRun)) remember(ctx, contentKey(real), digestOf(bytes));
}

async function lastSeen(run: CurrentRun | undefined, real: string): Promise<string | undefined> {
  return run?.recall(contentKey(real)) ?? run?.recallEarlier?.(contentKey(real));
}

/** An edit shows the model nothing of the rest of the file, so a record that was out of date stays so. */
export async function noteEdit(ctx: Context, real: string, before: Buffer, after: Buffer): Promise<void> {
  if ((await lastSeen(ctx.bound(CurrentRun), real)) === digestOf(before)) noteWrite(ctx, real, after);
}

/** Whether a read of this very step was the first to show a change. */
async function wasJustReread(run: CurrentRun, real: string): Promise<boolean> {
  const step = String(run.replies());
  if (run.recall(rereadKey(real)) === step) return true;
  const [firstStep, first] = run.recall(firstReadKey(real))?.split(' ') ?? [];
  return firstStep === step && ((await run.recallEarlier?.(contentKey(real))) ?? first) !== first;
}

/** Throws if replacing a file would lose a change made since the model read it. */
export async function refuseIfStale(ctx: Context, { real, shown, bytes }: TextFile): Promise<void> {
  const run = ctx.bound(CurrentRun);
  const known = await lastSeen(run, real);
  if (!run || !known) return;
  const refusal = (advice: string) =>
    new HeddleError('stale_file', `${shown} has changed since you read it, so it was not overwritten. ${advice}`);
  if (known !== digestOf(bytes))
    throw refusal('Read it again with read_file and keep what changed, or edit your part alone.');
  // The content of a write was composed before any result of the same reply was seen.
  if (await wasJustReread(run, real))
    throw refusal('Look at what read_file has just given, and write it again, keeping what changed.');
}
