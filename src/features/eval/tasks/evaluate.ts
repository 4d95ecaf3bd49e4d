import { type Context, type Event, type LiveEvent, machineLocks, notice } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { ARMS, type EvalInput } from './options.ts';
import { collectTrial, queueTrials } from './queued.ts';
import { describeResult } from './render.ts';
import { type Report, summarise } from './report.ts';
import { schedule } from './schedule.ts';
import { isMeasured, Store, type Trial } from './store.ts';
import { chooseTasks } from './task-set.ts';
import { settleTerms, type Terms, withFlags } from './terms.ts';
import { runTrial } from './trial.ts';

const MAX_OUTAGES_IN_A_ROW = 3;

/** Of a trial's own events, only what a person may have to act on or wait for is shown, and each warning once. */
function hushed(ctx: Context): Context {
  const warned = new Set<string>();
  const onEvent = (raw: Event) => {
    const event = raw as LiveEvent;
    if (event.type === 'progress') ctx.emit(event);
    if (event.type !== 'notice' || event.level !== 'warning' || warned.has(event.message)) return;
    warned.add(event.message);
    ctx.emit(event);
  };
  return ctx.with({ onEvent });
}

async function runPending(trials: readonly Trial[], terms: Terms, store: Store, ctx: Context) {
  const pending = trials.filter((trial) => !isMeasured(store.get(trial)));
  let done = trials.length - pending.length;
  const stored = done > 0 ? `, of which ${done} ran before` : '';
  ctx.emit(notice(`${plural(trials.length, 'trial')} with ${terms.model}${stored}.`));

  const quiet = hushed(ctx);
  if (terms.isQueued && pending.length > 0) {
    await queueTrials(pending, terms, store, quiet);
    ctx.emit(notice(`Waiting for workers to run ${plural(pending.length, 'trial')}. They go on if this is stopped.`));
  }
  let outages = 0;
  for (const trial of pending) {
    const queued = terms.isQueued && store.get(trial);
    if (outages === MAX_OUTAGES_IN_A_ROW && !queued) return 'outage';
    const result = await (queued ? collectTrial(trial, queued, quiet) : runTrial(trial, terms, quiet));
    store.put(trial, result);
    const label = `[${++done}/${trials.length}] ${trial.task.name}, ${trial.arm} ${trial.number}`;
    ctx.emit(notice(`${label}: ${describeResult(result)}`));
    outages = !isMeasured(result) && result.outage ? outages + 1 : 0;
  }
  return null;
}

export async function evaluate(input: EvalInput, outer: Context): Promise<Report> {
  const tasks = await chooseTasks(input, outer);
  const arms = input.arm ? [input.arm] : ARMS;
  await using ctx = withFlags(input, outer);
  const terms = await settleTerms(tasks, input.queue, ctx);
  const onWait = () => ctx.emit(notice('Another Heddle is evaluating this model with these limits. Waiting for it.'));
  using _lock = await (await ctx.require(machineLocks)).acquire(`eval ${terms.key}`, { signal: ctx.signal, onWait });

  const store = new Store(ctx.home, terms.key);
  if (input.fresh) for (const series of schedule(tasks, arms, 1)) store.discard(series);
  const trials = schedule(tasks, arms, input.trials);
  const stopped = await runPending(trials, terms, store, ctx).catch((error: unknown) => {
    if (!ctx.signal.aborted) throw error;
    return 'interrupted' as const;
  });
  const { model, limits, checkersHidden } = terms;
  const results = trials.map((trial) => ({ ...trial, result: store.get(trial) }));
  return { model, limits, checkersHidden, stopped, ...summarise(tasks, arms, results) };
}
