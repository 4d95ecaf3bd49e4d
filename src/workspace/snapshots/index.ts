import {
  CallHook,
  Cleanup,
  type Context,
  CurrentRun,
  defineContract,
  definePack,
  defineService,
  HealthCheck,
  provide,
} from '../../kernel/index.ts';
import { InCheckout } from '../../store/queue.ts';
import { runsDiff, runsRecover, runsRedo, runsUndo } from './commands.ts';
import type { Recorder } from './recorder.ts';
import { snapshotSettings } from './settings.ts';
import { Carrier, Snapshots } from './types.ts';

/** By then a run has sent its first request, which must not wait for a snapshot. */
const PREPARE_AFTER_MS = 1000;

const RunRecorder = defineContract<Recorder>('RunRecorder');

const aroundWrites: CallHook = async (call, ctx, next) => {
  const run = ctx.bound(CurrentRun);
  const writes = call.permissions.some((permission) => permission !== 'read' && permission !== 'network');
  return run && writes && !call.command.nests && ctx.place.workspace !== null
    ? (await ctx.require(RunRecorder)).around(call, run, ctx, next)
    : next();
};

/** Takes the first snapshot while the model thinks. Whatever fails here, the first command meets again and reports. */
function prepareSoon(ctx: Context): AsyncDisposable {
  let starting: Promise<unknown> | undefined;
  const timer = setTimeout(() => {
    starting = ctx.require(RunRecorder).then(
      (recorder) => recorder.prepare(),
      () => {},
    );
  }, PREPARE_AFTER_MS).unref();
  return {
    async [Symbol.asyncDispose]() {
      clearTimeout(timer);
      await starting;
    },
  };
}

const preparing = defineService('run', prepareSoon);

export async function prepareSnapshots(ctx: Context): Promise<void> {
  const { workspace, readOnly } = ctx.place;
  if (workspace !== null && !readOnly && !ctx.guards.readOnly && !ctx.bound(InCheckout)) await ctx.require(preparing);
}

export const snapshotsPack = definePack({
  name: 'snapshots',
  settings: [snapshotSettings],
  commands: [runsDiff, runsUndo, runsRedo, runsRecover],
  provides: [
    provide(RunRecorder, async (ctx) => (await import('./recorder.ts')).Recorder.open(ctx), { lifetime: 'run' }),
    provide(
      Snapshots,
      (ctx) => ({
        changesOf: async (runId) => (await ctx.require(RunRecorder)).changesOf(runId),
        filesOf: async (runId) => (await ctx.require(RunRecorder)).filesOf(runId),
        copy: async (...args) => (await ctx.require(RunRecorder)).copy(...args),
        step: async (...args) => (await ctx.require(RunRecorder)).step(...args),
        outline: async () => (await ctx.require(RunRecorder)).outline(),
      }),
      { lifetime: 'run' },
    ),
    provide(CallHook, () => aroundWrites, { name: 'snapshots' }),
    provide(HealthCheck, async () => (await import('./damage.ts')).checkSnapshots, { name: 'snapshots' }),
    provide(Cleanup, async () => ({ session: (await import('./forget.ts')).forget }), { name: 'snapshots' }),
    provide(Cleanup, async () => ({ workspace: (await import('./vacate.ts')).vacate }), { name: 'snapshot folders' }),
    provide(Carrier, async () => (await import('./carrier.ts')).carrier),
  ],
});
