import { join } from 'node:path';
import { type Context, Journal, type ModelFault, type Outcome, type RunResult, type Scope } from 'heddle/pack';
import { runChecker } from './checker.ts';
import { makeScratch, type Scratch, scopeIn } from './scratch.ts';
import type { Result, Trial } from './store.ts';
import type { Task } from './task.ts';
import type { Terms } from './terms.ts';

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

export function notStarted(what: string, outcome: Exclude<Outcome, { kind: 'produced' }>): Result {
  return { runId: null, reason: `${what}: ${outcome.reason}`, outage: 'code' in outcome && isOutage(outcome.code) };
}

async function indexFirst({ index }: Task, workspace: string, outer: Context): Promise<Outcome | undefined> {
  if (index.length === 0) return undefined;
  await using ctx = scopeIn(outer, workspace);
  return await ctx.invoke('index', { paths: index.map((path) => join(workspace, path)) });
}

/** A trial has no memories and none of the user's skills or rules, so it depends neither on earlier trials nor on who runs it. */
export const withoutMemory = (ctx: Context): Scope =>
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

export const runInputOf = ({ task, arm }: Trial, { checkersHidden }: Terms) => ({
  goal: task.instruction,
  verify: arm === 'verify',
  check: arm === 'verify' ? task.checks : [],
  ask: false,
  // Without the network no command can leave the sandbox, whatever rules allow. With no sandbox, none could run.
  network: !checkersHidden,
});

/** Has a task's checker judge what a run has left in `work`. */
export async function judgeRun(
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
export async function runTrial(trial: Trial, terms: Terms, ctx: Context): Promise<Result> {
  const { task } = trial;
  using work = makeScratch(ctx, [task.files]);
  const indexed = await indexFirst(task, work.folder, ctx);
  if (indexed?.kind === 'failed') return notStarted('The documents could not be indexed', indexed);

  const started = performance.now();
  await using forgetful = withoutMemory(ctx);
  const outcome = await forgetful.invoke('run', { ...runInputOf(trial, terms), workspace: work.folder });
  const seconds = Math.round(performance.now() - started) / 1000;
  ctx.signal.throwIfAborted();
  if (outcome.kind !== 'produced') return notStarted('The run could not start', outcome);
  return await judgeRun(task, { run: outcome.value as RunResult, work, seconds }, ctx);
}
