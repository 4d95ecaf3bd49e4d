import { defineCommand, definePack, HeddleError, produced, provide, RunHooks } from 'heddle/pack';
import { workerInput } from './worker-flags.ts';

/** The command line offers it through a front end of its own, which knows what to make of a signal. */
const worker = defineCommand({
  name: 'worker',
  description: 'Take queued runs and drive them, until it is stopped.',
  // Every call inside a run is gated on its own.
  permissions: ['write'],
  surfaces: [],
  input: workerInput,
  run: async (input, ctx) => produced(await (await import('./worker.ts')).work(input, ctx)),
});

const aroundRun: RunHooks['aroundRun'] = async (request, ctx, next) => {
  const isQueued = request.kind === 'start' ? request.input.queue : request.record.queued;
  if (isQueued) return (await import('./submit.ts')).dispatch(request, ctx);
  if (request.input.queue)
    throw new HeddleError(
      'invalid_input',
      `Run ${request.runId} was not queued, so only this machine can go on with it.`,
    );
  const stray = request.kind === 'start' && (['repo', 'commit', 'follow'] as const).find((name) => request.input[name]);
  if (stray) throw new HeddleError('invalid_input', `--${stray} is for a queued run. Pass --queue too.`);
  return next(request);
};

/** Runs that are stored in Postgres, and that any worker may drive in a checkout of its own. */
export const queuePack = definePack({
  name: 'queue',
  commands: [worker],
  provides: [provide(RunHooks, () => ({ aroundRun }), { name: 'queue' })],
});
