import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Locks } from '../locks.ts';
import { isBusy, openPrivate } from './driver.ts';

/** Each lock is an open transaction on an empty database, which the system releases when its process dies. */
export function createLocks(home: string): Locks {
  const pathOf = (name: string) => join(home, 'locks', encodeURIComponent(name));
  return {
    retire: (name) => rmSync(pathOf(name), { force: true }),
    async acquire(name, { signal, onWait, shared }) {
      const db = openPrivate(pathOf(name), 0);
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
    },
  };
}
