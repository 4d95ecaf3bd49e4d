import { defineContract } from '../kernel/index.ts';

/** Mutual exclusion between all processes that share Heddle's folder. A lock ends with its process. */
export interface Locks {
  /** On this machine, holders of a `shared` lock wait only for one that is not. */
  acquire(name: string, options: { signal: AbortSignal; onWait?(): void; shared?: boolean }): Promise<Disposable>;
  /** Clears up after a lock that nobody will ask for again. */
  retire?(name: string): void;
}

export const Locks = defineContract<Locks>('Locks');
