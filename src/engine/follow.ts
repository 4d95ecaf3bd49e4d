import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../kernel/index.ts';
import { isGoing, type RunRecord } from '../protocol/index.ts';
import { findRun } from '../store/find.ts';
import { Journal } from '../store/journal.ts';
import { apply, replay } from './fold.ts';
import { project } from './projection.ts';
import { resultOf } from './result.ts';
import type { RunState } from './state.ts';

const POLL_MS = 100;

/** Emits a run's stored events whose `seq` is above `after`. With `follow`, it goes on until the run stops. */
export async function emitStored(found: RunRecord, { after = 0, follow = true }, ctx: Context) {
  const journal = await ctx.require(Journal);
  const runId = found.id;
  let state: RunState | undefined;
  let seq = 0;
  // The status is read before the entries, so a run that is seen to have stopped has been read to its end.
  for (let run = found; ; run = await findRun(runId, ctx)) {
    for (const entry of run.seq > seq ? await journal.read(runId, seq) : []) {
      const { event } = entry;
      state = state ? apply(state, event) : replay([entry]);
      seq = entry.seq;
      if (seq <= after) continue;
      const shown = event.type === 'run.stopped' ? resultOf({ runId, seq }, state, event) : project(event, state);
      if (shown) ctx.emit({ ...shown, runId, seq });
    }
    if (!follow || !isGoing(run.status)) return { runId, seq, status: run.status };
    await sleep(journal.pollMs ?? POLL_MS, undefined, { signal: ctx.signal });
  }
}
