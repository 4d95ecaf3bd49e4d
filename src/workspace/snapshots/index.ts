// Records what each writing step of a run changes, so that it can be shown and undone. `record/` follows the steps,
// `scan/` finds the changes, `store/` keeps them, and `undo/` takes them back. It has its own index of stamps and its
// own store of contents, because a shadow git repository would lose modes, empty folders and nested repositories.

import { type CallHook, type Context, CurrentRun, defineService, type Service } from '../../kernel/index.ts';
import { InCheckout } from '../workspace.ts';
import type { Recorder } from './record/recorder.ts';

/** By then a run has sent its first request, which must not wait for a snapshot. */
const FIRST_SNAPSHOT_DELAY_MS = 1000;

export const runRecorder = defineService('run', async (ctx) =>
  (await import('./record/recorder.ts')).Recorder.open(ctx),
);

/** What a run has changed in its folders. */
export const snapshots: Service<Pick<Recorder, 'changesOf' | 'filesOf' | 'step'>> = runRecorder;

export const recordWrites: CallHook = async (call, ctx, next) => {
  const run = ctx.bound(CurrentRun);
  const writes = call.permissions.some((permission) => permission !== 'read' && permission !== 'network');
  return run && writes && !call.command.nests && ctx.place.workspace !== null
    ? (await ctx.require(runRecorder)).around(call, run, ctx, next)
    : next();
};

const firstSnapshotTimer = defineService('run', (ctx): AsyncDisposable => {
  let starting: Promise<unknown> | undefined;
  const start = async () => (await ctx.require(runRecorder)).firstSnapshot.start();
  const timer = setTimeout(() => (starting = start().catch(() => {})), FIRST_SNAPSHOT_DELAY_MS).unref();
  return {
    async [Symbol.asyncDispose]() {
      clearTimeout(timer);
      await starting;
    },
  };
});

export async function scheduleFirstSnapshot(ctx: Context): Promise<void> {
  const { workspace, readOnly } = ctx.place;
  if (workspace !== null && !readOnly && !ctx.guards.readOnly && !ctx.bound(InCheckout))
    await ctx.require(firstSnapshotTimer);
}

/** Packs a folder or a run's changes into a `SnapshotBundle`, and unpacks one. */
export const snapshotBundles = defineService('host', () => import('./bundle.ts'));

/** Gives a fork's turns the changes of those that they are copies of. */
export const sharedSnapshots = defineService('host', () => import('./share.ts'));

export { describeResult as describeUndo, type UndoResult } from './undo/result.ts';
