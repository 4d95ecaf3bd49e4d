import type { Context } from '../../kernel/index.ts';
import { Meter } from '../../models/metering/meter.ts';
import { findSession } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { currentSecrets } from '../../workspace/secrets/secrets.ts';
import { replay } from '../fold.ts';
import { watchLease } from '../lease.ts';
import { RunLog } from '../log.ts';
import { ActiveRun } from '../run.ts';
import { compact } from './compact.ts';
import { measure } from './fit.ts';
import { loadEarlier } from './load-earlier.ts';

/** Compacts a session between turns. The events join its last turn's journal, whose budget does not hold them back. */
export async function compactSession({ session, model }: { session: string; model?: string }, outer: Context) {
  const journal = await outer.require(Journal);
  const [{ id: runId = '' } = {}] = await journal.list({ sessionId: (await findSession(session, outer)).id, limit: 1 });
  const lease = await journal.acquire(runId);
  await using _held = { [Symbol.asyncDispose]: () => journal.release(lease) };
  using _alive = watchLease(lease, journal);
  const entries = await journal.read(runId);
  const state = replay(entries);

  const settings = [{ values: { models: { default: model } }, origin: () => '--model' }];
  await using ctx = outer.scope({ caller: 'model', settings });
  const secrets = await currentSecrets(ctx);
  const log = new RunLog({
    runId,
    from: { lease, entries, state },
    secrets,
    write: (added, options) => journal.append(lease, added, options),
  });
  log.clock.wait(1);
  ctx.bind(Meter, {
    before: async (call) => log.record({ type: 'model.started', ...call }),
    after: (call) => log.record({ type: 'model.finished', ...call }),
  });
  const earlier = await loadEarlier({ runId, isStored: true }, state, ctx);
  const run = new ActiveRun({ log, ctx, earlier, instructions: { general: state.start.system } });
  const measured = await measure(run);
  const didCompact = await compact(measured, run, { all: true });
  await log.flush();
  if (!didCompact) return undefined;
  const { conversation } = run;
  const after = conversation.toTokens((await measure(run)).size);
  return { before: conversation.toTokens(measured.size), after, window: measured.window };
}
