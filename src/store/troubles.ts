import { defineContract } from '../kernel/index.ts';

/** The recent failures of a model or a provider. */
export interface Trouble {
  /** How many requests in a row have failed. */
  readonly failures: number;
  /** Until this time, in milliseconds since the epoch, it is tried only as a last resort. */
  readonly until: number;
  readonly code: string;
}

/** Shared by every process on one store, so that a new run does not have to find an outage out again. */
export interface Troubles {
  get(key: string): Promise<Trouble | undefined>;
  set(key: string, trouble: Trouble | undefined): Promise<void>;
}

export const Troubles = defineContract<Troubles>('Troubles');
