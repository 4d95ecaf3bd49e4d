import { definePack, HeddleError, provide, RunHooks } from 'heddle/pack';
import { worker } from './worker.ts';

const aroundRun: RunHooks['aroundRun'] = async (request, ctx, next) => {
  const isQueued = request.kind === 'start' ? request.input.queue : request.record.queued;
  if (isQueued) return (await import('./dispatch.ts')).dispatch(request, ctx);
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
