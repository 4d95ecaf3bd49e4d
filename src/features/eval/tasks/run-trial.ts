import { join } from 'node:path';
import {
  type Context,
  type Event,
  Journal,
  type ModelFault,
  type Outcome,
  Queue,
  QueuedFiles,
  type QueuedResult,
  type RunResult,
  type Scope,
  snapshotBundles,
  unlessFailed,
} from 'heddle/pack';
import type { Conditions } from './conditions.ts';
import type { Task } from './read-task.ts';
import type { Result, ResultStore, Trial } from './result-store.ts';
import { makeScratch, runChecker, type Scratch, scopeIn } from './sandbox.ts';

// A trial is one run of one task, here or by a worker, which the task's checker then judges.

/** Faults that say nothing about a task, and that the next trial would meet too. */
const OUTAGES: readonly string[] = [
  'unreachable',
  'unavailable',
  'rate_limited',
  'out_of_credit',
  'unauthorized',
  'model_not_found',
  'not_ready',
] satisfies (ModelFault | 'not_ready')[];

const isOutage = (code = '') => OUTAGES.includes(code);

function notStarted(what: string, outcome: Exclude<Outcome, { kind: 'produced' }>): Result {
  return { runId: null, reason: `${what}: ${outcome.reason}`, outage: 'code' in outcome && isOutage(outcome.code) };
}

async function indexFirst({ index }: Task, workspace: string, outer: Context): Promise<Outcome | undefined> {
  if (index.length === 0) return undefined;
  await using ctx = scopeIn(outer, workspace);
  return await ctx.invoke('index', { paths: index.map((path) => join(workspace, path)) });
}

/** A trial has no memories and none of the user's skills or rules, so it depends neither on earlier trials nor on who runs it. */
const withoutMemory = (ctx: Context): Scope =>
  ctx.scope({
    guards: { withheld: ['recall'] },
    settings: [
      {
        values: { lessons: { enabled: false }, skills: { user: false }, rules: { user: false } },
        origin: () => 'eval tasks',
      },
    ],
  });

/** What ended a run, if that was no doing of the model's. Retries in an outage can use up a budget. */
async function faultOf({ runId, stop, cause }: RunResult, ctx: Context) {
  if (stop === 'failed' || stop === 'cancelled') return cause ?? { code: stop, message: '' };
  if (stop !== 'budget_exhausted') return undefined;
  const events = (await (await ctx.require(Journal)).read(runId)).map(({ event }) => event);
  const error = events.findLast((event) => event.type === 'model.finished')?.error;
  return isOutage(error?.code) ? error : undefined;
}

const runInputOf = ({ task, arm }: Trial, { checkersHidden }: Conditions) => ({
  goal: task.instruction,
  verify: arm === 'verify',
  check: arm === 'verify' ? task.checks : [],
  ask: false,
  // Without the network no command can leave the sandbox, whatever rules allow. With no sandbox, none could run.
  network: !checkersHidden,
});

/** Has a task's checker judge what a run has left in `work`. */
async function judgeRun(
  task: Task,
  { run, work, seconds }: { run: RunResult; work: Scratch; seconds: number },
  ctx: Context,
): Promise<Result> {
  const { runId, stop, verdict, usage } = run;
  const fault = await faultOf(run, ctx);
  if (fault) return { runId, reason: `The run was cut short: ${fault.message}`, outage: isOutage(fault.code) };
  const judgement = await runChecker(task, work, run.answer, ctx);
  if ('reason' in judgement) return { runId, ...judgement, outage: false };
  return { runId, ...judgement, stop, verdict, seconds, ...usage };
}

/** Runs a task once in a new workspace. */
export async function runTrial(trial: Trial, conditions: Conditions, ctx: Context): Promise<Result> {
  const { task } = trial;
  using work = makeScratch(ctx, [task.files]);
  const indexed = await indexFirst(task, work.folder, ctx);
  if (indexed?.kind === 'failed') return notStarted('The documents could not be indexed', indexed);

  const started = performance.now();
  await using forgetful = withoutMemory(ctx);
  const outcome = await forgetful.invoke('run', { ...runInputOf(trial, conditions), workspace: work.folder });
  const seconds = Math.round(performance.now() - started) / 1000;
  ctx.signal.throwIfAborted();
  if (outcome.kind !== 'produced') return notStarted('The run could not start', outcome);
  return await judgeRun(task, { run: outcome.value as RunResult, work, seconds }, ctx);
}

const AWAY = 'It is with the workers. The same command collects it.';

/** The run that an earlier evaluation queued for a trial, if it is still to be collected. */
async function awaited(result: Result | undefined, ctx: Context): Promise<string | undefined> {
  const runId = result && 'queued' in result && result.queued ? result.runId : undefined;
  return runId && (await (await ctx.require(Journal)).list({ idPrefix: runId })).length > 0 ? runId : undefined;
}

async function submit(trial: Trial, conditions: Conditions, outer: Context): Promise<Result> {
  await using ctx = withoutMemory(outer);
  ctx.bind(QueuedFiles, { folder: trial.task.files, index: trial.task.index });
  const input = { ...runInputOf(trial, conditions), workspace: false, queue: true, model: conditions.model };
  const outcome = await ctx.invoke('run', input);
  if (outcome.kind !== 'produced') return notStarted('The run could not be queued', outcome);
  return { runId: (outcome.value as QueuedResult).runId, reason: AWAY, outage: false, queued: true };
}

/** Hands every trial to the workers. Each run is noted at once, so that an evaluation that is stopped loses none. */
export async function queueTrials(
  trials: readonly Trial[],
  conditions: Conditions,
  store: ResultStore,
  ctx: Context,
): Promise<void> {
  for (const trial of trials)
    if (!(await awaited(store.get(trial), ctx))) store.put(trial, await submit(trial, conditions, ctx));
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
  (await ctx.require(snapshotBundles)).unpack(await (await ctx.require(Queue)).bundleOf(runId), work.folder);
  const [last] = await (await ctx.require(Journal)).read(runId, run.seq - 1);
  return await judgeRun(task, { run, work, seconds: (last?.clock ?? 0) / 1000 }, ctx);
}
