import { type Context, defineContract } from '../kernel/index.ts';
import type { Question, RunResult } from './events.ts';
import type { JournalEntry, SpanIds } from './journal.ts';

/** Bound by a front end that has a person at hand. It gives undefined if they leave the question for later. */
export type Asker = (question: Question, signal: AbortSignal) => Promise<string | undefined>;

export const Asker = defineContract<Asker>('Asker');

/** Limits on what several runs spend together. Pass the same object to each, and Heddle counts in it. */
export interface SharedBudget {
  maxSteps?: number;
  maxCalls?: number;
  maxCost?: number;
  spent?: { steps: number; calls: number; costUsd: number };
}

export const SharedBudget = defineContract<SharedBudget>('SharedBudget');

/** Follows one stretch of a run, from a start or a resume to the next stop. It never throws. */
export interface Trace {
  readonly ids: SpanIds;
  observe(entry: JournalEntry): void;
  end(result: RunResult): void;
}

/** Gives undefined unless tracing is on. `earlier` is the run's journal so far. */
export type Tracer = (
  ctx: Context,
  run: { readonly runId: string; readonly sessionId: string; readonly earlier: readonly JournalEntry[] },
) => Promise<Trace | undefined>;

export const Tracer = defineContract<Tracer>('Tracer');
