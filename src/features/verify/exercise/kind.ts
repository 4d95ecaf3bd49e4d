import type { Step } from './input.ts';
import type { Stage } from './stage.ts';

/** One kind of step. */
export interface Kind {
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
  /** Throws `Unmet` if it fails. */
  perform(step: Step, stage: Stage, seconds: number): Promise<void>;
}

/** A step's failure: what was expected, then each thing that was seen, under its title. */
export class Unmet extends Error {
  readonly seen: Readonly<Record<string, string>>;

  constructor(message: string, seen: Readonly<Record<string, string>> = {}) {
    super(message);
    this.seen = seen;
  }
}
