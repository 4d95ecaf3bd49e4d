export interface Produced<T> {
  readonly kind: 'produced';
  readonly value: T;
}

export interface Nothing {
  readonly kind: 'nothing';
  readonly reason: string;
}

export interface Failed {
  readonly kind: 'failed';
  /** A stable word for programs, such as `not_found`. */
  readonly code: string;
  /** The cause and the way forward, for a person or a model. */
  readonly reason: string;
}

/** How every command ends. Finding nothing is neither a value nor a failure. */
export type Outcome<T = unknown> = Produced<T> | Nothing | Failed;

export const produced = <T>(value: T): Produced<T> => ({ kind: 'produced', value });
export const nothing = (reason: string): Nothing => ({ kind: 'nothing', reason });
export const failed = (code: string, reason: string): Failed => ({ kind: 'failed', code, reason });
