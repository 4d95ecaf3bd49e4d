import type { Verdict } from 'heddle/pack';
import { mean, wilson } from '../../../lib/statistics.ts';
import type { Conditions } from './conditions.ts';
import type { Arm } from './options.ts';
import type { Task } from './read-task.ts';
import { isMeasured, type Measured, type Result, type Trial } from './result-store.ts';

type Placed<T> = T & { readonly arm: Arm; readonly trial: number };

export interface Score {
  /** The tasks with a measured trial, which are the unit of the rate and its interval. */
  readonly tasks: number;
  readonly trials: number;
  readonly passed: number;
  readonly passRate: number;
  readonly interval: readonly [low: number, high: number];
  readonly mean: Pick<Measured, 'modelCalls' | 'inputTokens' | 'outputTokens' | 'seconds' | 'costUsd'>;
  readonly verdicts: Readonly<Record<Verdict, number>>;
  readonly verifiedButFailed: number;
  readonly rejectedButPassed: number;
  readonly answered: number;
  readonly answeredButFailed: number;
}

export interface Report extends Omit<Conditions, 'key' | 'isQueued'> {
  /** Why some trials were not run. */
  readonly stopped: 'interrupted' | 'outage' | null;
  readonly notRun: number;
  /** An arm in which nothing was measured has no score. */
  readonly arms: readonly { readonly arm: Arm; readonly score: Score | null }[];
  readonly tasks: readonly (Pick<Task, 'name' | 'level' | 'kind'> & { readonly trials: readonly Placed<Measured>[] })[];
  readonly unmeasured: readonly Placed<{ task: string; runId: string | null; reason: string }>[];
}

function scoreOf(byTask: readonly (readonly Measured[])[]): Score | null {
  const all = byTask.flat();
  if (all.length === 0) return null;
  const rates = byTask.filter(({ length }) => length > 0).map((trials) => mean(trials.map(({ passed }) => +passed)));
  const count = (fits: (trial: Measured) => boolean) => all.filter(fits).length;
  const given = (verdict: Verdict) => count((trial) => trial.verdict === verdict);
  const average = (field: keyof Score['mean']) => mean(all.map((trial) => trial[field] ?? Number.NaN));
  return {
    tasks: rates.length,
    trials: all.length,
    passed: count(({ passed }) => passed),
    passRate: mean(rates),
    // Trials of one task tend to agree, so each task is one observation, however often it was tried.
    interval: wilson(mean(rates) * rates.length, rates.length),
    mean: {
      modelCalls: average('modelCalls'),
      inputTokens: average('inputTokens'),
      outputTokens: average('outputTokens'),
      seconds: average('seconds'),
      costUsd: all.some(({ costUsd }) => costUsd === null) ? null : average('costUsd'),
    },
    verdicts: { verified: given('verified'), rejected: given('rejected'), unchecked: given('unchecked') },
    verifiedButFailed: count(({ verdict, passed }) => verdict === 'verified' && !passed),
    rejectedButPassed: count(({ verdict, passed }) => verdict === 'rejected' && passed),
    answered: count(({ stop }) => stop === 'answered'),
    answeredButFailed: count(({ stop, passed }) => stop === 'answered' && !passed),
  };
}

export function summarise(
  tasks: readonly Task[],
  arms: readonly Arm[],
  results: readonly (Trial & { readonly result: Result | undefined })[],
): Pick<Report, 'notRun' | 'arms' | 'tasks' | 'unmeasured'> {
  const rows = tasks.map(({ name, level, kind }) => ({
    name,
    level,
    kind,
    trials: results.flatMap(({ task, arm, number, result }) =>
      task.name === name && isMeasured(result) ? { arm, trial: number, ...result } : [],
    ),
  }));
  return {
    notRun: results.filter(({ result }) => !result).length,
    arms: arms.map((arm) => ({
      arm,
      score: scoreOf(rows.map(({ trials }) => trials.filter((trial) => trial.arm === arm))),
    })),
    tasks: rows,
    unmeasured: results.flatMap(({ task, arm, number, result }) =>
      result && !isMeasured(result)
        ? { task: task.name, arm, trial: number, runId: result.runId, reason: result.reason }
        : [],
    ),
  };
}
