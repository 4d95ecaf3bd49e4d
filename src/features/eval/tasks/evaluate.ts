import { type Context, type Event, type LiveEvent, machineLocks, notice } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { chooseTasks } from './choose-tasks.ts';
import { type Conditions, settleConditions, withFlags } from './conditions.ts';
import { ARMS, type Arm, type EvalInput } from './options.ts';
import type { Task } from './read-task.ts';
import { describeResult } from './render.ts';
import { isMeasured, ResultStore, type Trial } from './result-store.ts';
import { collectTrial, queueTrials, runTrial } from './run-trial.ts';
import { type Report, summarise } from './scores.ts';

/** One task of each level in turn. */
function acrossLevels(tasks: readonly Task[]): Task[] {
  return [...Map.groupBy(tasks, ({ level }) => level).values()]
    .flatMap((level) => level.map((task, turn) => ({ task, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ task }) => task);
}

/**
 * Every task is tried in each arm before any is tried again, so an evaluation that stops early is still balanced.
 * The arms take turns to go first, because the second finds the provider's prompt cache warm.
 */
function schedule(tasks: readonly Task[], arms: readonly Arm[], rounds: number): Trial[] {
  const ordered = acrossLevels(tasks);
  return Array.from({ length: rounds }, (_, round) =>
    ordered.flatMap((task, place) =>
      ((round + place) % 2 === 0 ? arms : arms.toReversed()).map((arm) => ({ task, arm, number: round + 1 })),
    ),
  ).flat();
}

const MAX_OUTAGES_IN_A_ROW = 3;

/** Of a trial's own events, only what a person may have to act on or wait for is shown, and each warning once. */
function quietly(ctx: Context): Context {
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

async function runPending(trials: readonly Trial[], conditions: Conditions, store: ResultStore, ctx: Context) {
  const pending = trials.filter((trial) => !isMeasured(store.get(trial)));
  let done = trials.length - pending.length;
  const stored = done > 0 ? `, of which ${done} ran before` : '';
  ctx.emit(notice(`${plural(trials.length, 'trial')} with ${conditions.model}${stored}.`));

  const quiet = quietly(ctx);
  if (conditions.isQueued && pending.length > 0) {
    await queueTrials(pending, conditions, store, quiet);
    ctx.emit(notice(`Waiting for workers to run ${plural(pending.length, 'trial')}. They go on if this is stopped.`));
  }
  let outages = 0;
  for (const trial of pending) {
    const queued = conditions.isQueued && store.get(trial);
    if (outages === MAX_OUTAGES_IN_A_ROW && !queued) return 'outage';
    const result = await (queued ? collectTrial(trial, queued, quiet) : runTrial(trial, conditions, quiet));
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
  const conditions = await settleConditions(tasks, input.queue, ctx);
  const onWait = () => ctx.emit(notice('Another Heddle is evaluating this model with these limits. Waiting for it.'));
  using _lock = await (await ctx.require(machineLocks)).acquire(`eval ${conditions.key}`, {
    signal: ctx.signal,
    onWait,
  });

  const store = new ResultStore(ctx.home, conditions.key);
  if (input.fresh) for (const series of schedule(tasks, arms, 1)) store.discard(series);
  const trials = schedule(tasks, arms, input.trials);
  const stopped = await runPending(trials, conditions, store, ctx).catch((error: unknown) => {
    if (!ctx.signal.aborted) throw error;
    return 'interrupted' as const;
  });
  const { model, limits, checkersHidden } = conditions;
  const results = trials.map((trial) => ({ ...trial, result: store.get(trial) }));
  return { model, limits, checkersHidden, stopped, ...summarise(tasks, arms, results) };
}
