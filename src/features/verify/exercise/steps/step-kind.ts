import type { Harness } from '../harness.ts';
import type { Step } from '../input.ts';

/** One kind of step. */
export interface StepKind {
  /** The fields that make a step one of this kind. */
  readonly actions: readonly (keyof Step)[];
  /** The others that it may have. */
  readonly fields: readonly (keyof Step)[];
  /** Its time limit, unless the step sets one. */
  readonly seconds: number;
  /** Throws if the step cannot be run after these. */
  check?(step: Step, earlier: readonly Step[]): void;
  /** Whether it expects more than that something starts. */
  canFail(step: Step): boolean;
  /** What it does, for the report. */
  describe(step: Step): string;
  /** Throws `StepFailure` if it fails. */
  perform(step: Step, harness: Harness, seconds: number): Promise<void>;
}
