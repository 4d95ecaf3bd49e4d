import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineService } from '../kernel/index.ts';
import { isBusy, openPrivate } from './sqlite/database.ts';

export interface LockOptions {
  readonly signal: AbortSignal;
  onWait?(): void;
  /** On this machine, holders of a shared lock wait only for one that is not. */
  readonly shared?: boolean;
}

/** Mutual exclusion between processes. A lock ends with its process. */
export interface Locks {
  acquire(name: string, options: LockOptions): Promise<Disposable>;
}

/** Each lock is an open transaction on an empty database, which the system releases when its process dies. */
class FileLocks implements Locks {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  async acquire(name: string, { signal, onWait, shared }: LockOptions): Promise<Disposable> {
    const db = openPrivate(this.#pathOf(name), 0);
    try {
      for (let waited = false; ; waited = true) {
        try {
          db.exec(shared ? 'BEGIN; SELECT 1 FROM sqlite_schema' : 'BEGIN EXCLUSIVE');
          return { [Symbol.dispose]: () => db.close() };
        } catch (error) {
          if (!isBusy(error)) throw error;
          if (db.isTransaction) db.exec('ROLLBACK');
        }
        if (!waited) onWait?.();
        await sleep(100, undefined, { signal });
      }
    } catch (error) {
      db.close();
      throw error;
    }
  }

  /** Clears up after a lock that nobody will ask for again. */
  retire(name: string): void {
    rmSync(this.#pathOf(name), { force: true });
  }

  #pathOf(name: string): string {
    return join(this.#home, 'locks', encodeURIComponent(name));
  }
}

/** Locks between all processes that share Heddle's folder. */
export const machineLocks = defineService('host', ({ home }) => new FileLocks(home));
