import type { Citation } from './citation.ts';
import type { Decision } from './model-call.ts';
import type { Outcome } from './outcome.ts';
import type { Evidence, Receipt, Verdict } from './verdict.ts';

export type Stop = 'answered' | 'waiting' | 'budget_exhausted' | 'no_decision' | 'failed' | 'cancelled';

export interface Cause {
  readonly code: string;
  readonly message: string;
  /** The limit that was reached, for `budget_exhausted`. */
  readonly limit?: number;
}

export interface Question {
  readonly text: string;
  readonly choices: readonly string[];
}

/** The last event of every run. */
export interface RunResult {
  readonly type: 'result';
  readonly runId: string;
  readonly seq: number;
  readonly sessionId: string;
  readonly stop: Stop;
  /** The best attempt so far, whatever the stop. Empty if there is none. */
  readonly answer: string;
  /** Present if the run has an output schema: the value that fits it, or null unless `stop` is `answered`. */
  readonly output?: unknown;
  readonly verdict: Verdict;
  readonly receipt: Receipt;
  /** Present if the run was started or resumed with `--require-verified`. */
  readonly requireVerified?: true;
  /** Present if the answer cites anything. */
  readonly citations?: readonly Citation[];
  readonly cause: Cause | null;
  readonly question: Question | null;
  /** The files that the run changed. */
  readonly files: readonly string[];
  readonly traceId: string | null;
  readonly usage: {
    readonly modelCalls: number;
    readonly inputTokens: number;
    readonly outputTokens: number;
    /** Null when a price is unknown. */
    readonly costUsd: number | null;
  };
}

/** In place of a result, the last event of a command that only hands a run to the workers. */
export interface QueuedResult extends Pick<RunResult, 'runId' | 'seq' | 'sessionId'> {
  readonly type: 'run.queued';
}

/** Events that any command may emit. They are live only, and never stored. */
export type LiveEvent =
  | { readonly type: 'notice'; readonly level: 'info' | 'warning'; readonly message: string; readonly verifying?: true }
  | {
      readonly type: 'progress';
      readonly label: string;
      readonly doneBytes: number;
      readonly totalBytes: number;
      /** How far it is, where bytes would mean little to a person. */
      readonly detail?: string;
    }
  | { readonly type: 'text.delta' | 'reasoning.delta'; readonly text: string }
  /** The next part of a command's result, as people read it. */
  | { readonly type: 'answer.delta'; readonly text: string }
  /** A person is being asked about a command, or has answered. */
  | { readonly type: 'consent.asked' | 'consent.answered'; readonly command: string }
  /** A command's output as it comes. */
  | { readonly type: 'output.delta'; readonly text: string }
  /** The request failed, so the deltas since the last step no longer stand. */
  | { readonly type: 'text.discarded' }
  | { readonly type: 'file.changed'; readonly path: string }
  /** What one call changed in a file, in git's patch format. */
  | {
      readonly type: 'file.diff';
      readonly path: string;
      readonly patch: string;
      /** The whole file, which is null where it did not exist. Absent if it is binary, large or not UTF-8. */
      readonly texts?: { readonly before: string | null; readonly after: string | null };
    };

export const notice = (message: string): LiveEvent => ({ type: 'notice', level: 'info', message });
/** Says which step of verification is under way, so that a front end can put the next in its place. */
export const verifying = (message: string): LiveEvent => ({ type: 'notice', level: 'info', message, verifying: true });
export const warning = (message: string): LiveEvent => ({ type: 'notice', level: 'warning', message });

interface AboutCall {
  readonly step: number;
  readonly callId: string;
  readonly name: string;
}

/** The public projection of a run's journal. */
export type PublicEvent =
  | {
      readonly type: 'run.started' | 'run.resumed';
      readonly sessionId: string;
      readonly goal: string;
      /** Empty for a queued run that names none, until a worker has taken it. */
      readonly model: string;
      /** Present when a worker takes the run, as host and process id. */
      readonly worker?: string;
      /** The settings that the run asked for, and that this worker does not allow. */
      readonly withheld?: readonly string[];
    }
  | Pick<QueuedResult, 'type' | 'sessionId'>
  | ({
      readonly type: 'step';
      readonly step: number;
      readonly text: string;
      readonly calls: number;
      readonly mode: string;
      /** The tokens of its request, and the model's window. */
      readonly context: { readonly tokens: number; readonly window: number } | null;
      /** Of the run so far. */
      readonly costUsd: number | null;
    } & Pick<Decision, 'model' | 'tier'>)
  | { readonly type: 'steered'; readonly text: string }
  | { readonly type: 'criteria'; readonly criteria: readonly string[] }
  | { readonly type: 'assessed'; readonly verdict: Verdict; readonly receipt: Receipt }
  /** Room was made in the model's window. These are the next request's sizes, in tokens by estimate. */
  | { readonly type: 'compacted'; readonly before: number; readonly after: number }
  /** The answer went back to the model. */
  | { readonly type: 'objected'; readonly by: string; readonly objection: string }
  | ({ readonly type: 'tool.started'; readonly input: unknown } & AboutCall)
  | ({
      readonly type: 'tool.finished';
      readonly outcome: Outcome['kind'];
      readonly code?: string;
      readonly observation: string;
      readonly evidence?: Evidence;
    } & AboutCall);

/** What a run shows. A live event repeats the `seq` of the last stored one, or has 0 before the first. */
export type RunEvent = ((PublicEvent | LiveEvent) & { readonly runId: string; readonly seq: number }) | RunResult;
