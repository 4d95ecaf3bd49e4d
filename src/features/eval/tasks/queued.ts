import {
  Carrier,
  type Context,
  type Event,
  Journal,
  Queue,
  QueuedFiles,
  type QueuedResult,
  type RunResult,
  unlessFailed,
} from 'heddle/pack';
import { makeScratch } from './scratch.ts';
import type { Result, Store, Trial } from './store.ts';
import type { Terms } from './terms.ts';
import { judgeRun, notStarted, runInputOf, withoutMemory } from './trial.ts';

const AWAY = 'It is with the workers. The same command collects it.';

/** The run that an earlier evaluation queued for a trial, if it is still to be collected. */
async function awaited(result: Result | undefined, ctx: Context): Promise<string | undefined> {
  const runId = result && 'queued' in result && result.queued ? result.runId : undefined;
  return runId && (await (await ctx.require(Journal)).list({ idPrefix: runId })).length > 0 ? runId : undefined;
}

async function submit(trial: Trial, terms: Terms, outer: Context): Promise<Result> {
  await using ctx = withoutMemory(outer);
  ctx.bind(QueuedFiles, { folder: trial.task.files, index: trial.task.index });
  const input = { ...runInputOf(trial, terms), workspace: false, queue: true, model: terms.model };
  const outcome = await ctx.invoke('run', input);
  if (outcome.kind !== 'produced') return notStarted('The run could not be queued', outcome);
  return { runId: (outcome.value as QueuedResult).runId, reason: AWAY, outage: false, queued: true };
}

/** Hands every trial to the workers. Each run is noted at once, so that an evaluation that is stopped loses none. */
export async function queueTrials(trials: readonly Trial[], terms: Terms, store: Store, ctx: Context): Promise<void> {
  for (const trial of trials)
    if (!(await awaited(store.get(trial), ctx))) store.put(trial, await submit(trial, terms, ctx));
}

/** Waits for a trial's run, and judges its files here, so that no checker ever reaches a worker. */
export async function collectTrial({ task }: Trial, stored: Result, ctx: Context): Promise<Result> {
  const runId = await awaited(stored, ctx);
  if (!runId) return stored;
  let run: RunResult | undefined;
  const onEvent = (event: Event) => {
    if (event.type === 'result') run = event as RunResult;
  };
  unlessFailed(await ctx.with({ onEvent }).invoke('runs events', { run: runId, follow: true }));
  if (!run) return stored;
  using work = makeScratch(ctx);
  (await ctx.require(Carrier)).unpack(await (await ctx.require(Queue)).cargoOf(runId), work.folder);
  const [last] = await (await ctx.require(Journal)).read(runId, run.seq - 1);
  return await judgeRun(task, { run, work, seconds: (last?.clock ?? 0) / 1000 }, ctx);
}
