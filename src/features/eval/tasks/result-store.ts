import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../lib/json.ts';
import type { Arm } from './options.ts';
import type { Task } from './read-task.ts';

const measured = z.object({
  runId: z.string(),
  passed: z.boolean(),
  /** The end of what the checker printed. */
  output: z.string(),
  stop: z.string(),
  verdict: z.enum(['verified', 'rejected', 'unchecked']),
  seconds: z.number(),
  modelCalls: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  costUsd: z.number().nullable(),
});

const unmeasured = z.object({
  runId: z.string().nullable(),
  reason: z.string(),
  outage: z.boolean(),
  /** Its run is with the workers, or has not been judged since. */
  queued: z.boolean().optional(),
});

/** This is a storage format. */
const result = z.union([measured, unmeasured]);

export type Measured = z.output<typeof measured>;
export type Result = z.output<typeof result>;

export interface Trial {
  readonly task: Task;
  readonly arm: Arm;
  /** From 1. */
  readonly number: number;
}

export const isMeasured = (value: Result | undefined): value is Measured => value !== undefined && 'passed' in value;

/** The results of the trials on one set of conditions, a file each. */
export class ResultStore {
  readonly #folder: string;

  constructor(home: string, conditionsKey: string) {
    this.#folder = join(home, 'evals', conditionsKey);
  }

  /** A damaged file counts as no result, so its trial runs again. */
  get(trial: Trial): Result | undefined {
    const path = this.#path(trial);
    return existsSync(path) ? result.safeParse(parseJson(readFileSync(path, 'utf8'))).data : undefined;
  }

  put(trial: Trial, value: Result): void {
    const path = this.#path(trial);
    mkdirSync(this.#series(trial), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.new`, JSON.stringify(value), { flush: true });
    renameSync(`${path}.new`, path);
  }

  /** Removes every trial of a task in an arm. */
  discard(series: Pick<Trial, 'task' | 'arm'>): void {
    rmSync(this.#series(series), { recursive: true, force: true });
  }

  #series({ task, arm }: Pick<Trial, 'task' | 'arm'>): string {
    return join(this.#folder, `${task.key}-${arm}`);
  }

  #path(trial: Trial): string {
    return join(this.#series(trial), `${trial.number}.json`);
  }
}
