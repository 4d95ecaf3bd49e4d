import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { LockOptions, Locks } from '../locks.ts';
import type { Database } from './database.ts';

const POLL_MS = 100;
const BEAT_MS = 2000;

const TRY = "SELECT pg_try_advisory_lock(hashtextextended('heddle lock ' || $1, 0)) AS taken";

/** One process's claim to one lock, on a connection of its own. */
class Claim {
  readonly #database: Database;
  readonly #name: string;
  readonly #ended = new AbortController();
  #client: pg.Client | undefined;

  constructor(database: Database, name: string) {
    this.#database = database;
    this.#name = JSON.stringify(name);
  }

  /** A session that has the lock gets it again, so this is also its sign of life. */
  async try(): Promise<boolean> {
    try {
      const client = this.#client ?? (await this.#connect());
      return (await client.query<{ taken: boolean }>(TRY, [this.#name])).rows[0]?.taken === true;
    } catch (error) {
      await this.#disconnect();
      throw this.#database.explain(error);
    }
  }

  /** A restart of the server ends the lock, and its holder cannot be told. So it takes the lock back when it can. */
  async keep(): Promise<void> {
    const { signal } = this.#ended;
    while (await sleep(BEAT_MS, true, { signal, ref: false }).catch(() => false)) await this.try().catch(() => {});
  }

  end(): Promise<void> {
    this.#ended.abort();
    return this.#disconnect();
  }

  async #connect(): Promise<pg.Client> {
    const client = await this.#database.session();
    this.#client = client;
    this.#ended.signal.throwIfAborted();
    // A process that is paused, or whose machine is gone, loses the lock as it would a lease.
    await client.query(`SET idle_session_timeout = ${this.#database.leaseSeconds * 1000}`);
    return client;
  }

  async #disconnect(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.end().catch(() => {});
  }
}

/** Advisory locks, which the server releases when their connection ends. */
export class PostgresLocks implements Locks, AsyncDisposable {
  readonly #database: Database;
  readonly #claims = new Set<Claim>();
  readonly #endings = new Set<Promise<void>>();

  constructor(database: Database) {
    this.#database = database;
  }

  async acquire(name: string, { signal, onWait }: LockOptions): Promise<Disposable> {
    // Or a lock that this process has just let go of would seem to be another's.
    await Promise.all(this.#endings);
    const claim = new Claim(this.#database, name);
    this.#claims.add(claim);
    const attempt = () => {
      signal.throwIfAborted();
      return claim.try();
    };
    try {
      for (let waited = false; !(await this.#database.patiently(attempt)); waited = true) {
        if (!waited) onWait?.();
        await sleep(POLL_MS, undefined, { signal });
      }
    } catch (error) {
      this.#end(claim);
      throw error;
    }
    void claim.keep();
    return { [Symbol.dispose]: () => this.#end(claim) };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const claim of this.#claims) this.#end(claim);
    await Promise.all(this.#endings);
  }

  #end(claim: Claim): void {
    if (!this.#claims.delete(claim)) return;
    const ending = claim.end().then(() => void this.#endings.delete(ending));
    this.#endings.add(ending);
  }
}
