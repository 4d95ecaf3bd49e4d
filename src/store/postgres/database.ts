import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type * as z from 'zod';
import { formatBytes } from '../../lib/format.ts';
import type { storeSettings } from '../settings.ts';
import { addressOf } from './address.ts';
import { explain, isOutage } from './faults.ts';

type Settings = z.output<typeof storeSettings.schema>;

export type Query = <Row>(sql: string, ...values: unknown[]) => Promise<Row[]>;

const CONNECT_MS = 10_000;
const RETRY_MS = 250;
/** The server ends a transaction whose process is silent for this long, so that a paused one holds up nobody. */
const SILENT_MS = 10_000;

/** Counts and times are `bigint`, and none comes near 2^53. */
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.INT8, Number);

/** The connections to Postgres. Its errors name the server, the cause and the way forward, and never the password. */
export class Database implements AsyncDisposable {
  readonly address: string;
  readonly leaseSeconds: number;
  readonly #options: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #secrets: readonly string[];
  readonly #sockets = new Set<Socket>();

  constructor(settings: Settings, secrets: readonly string[]) {
    this.address = addressOf(settings.database_url);
    this.leaseSeconds = settings.lease_seconds;
    this.#secrets = secrets;
    this.#options = {
      connectionString: settings.database_url,
      fallback_application_name: 'heddle',
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MS,
      types: TYPES,
      stream: () => this.#newSocket(),
    };
    this.#pool = new pg.Pool({ ...this.#options, max: settings.connections, allowExitOnIdle: true });
    // A connection that breaks is dropped, and a query that was on it fails by itself.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** One statement, tried once. */
  readonly query: Query = (sql, ...values) => this.#rows(this.#pool, sql, values);

  /** As the driver gives it, for a library that sends several statements at once. */
  async raw(sql: string, values?: unknown[]): Promise<pg.QueryResult> {
    return this.#pool.query(sql, values).catch((error) => Promise.reject(this.explain(error)));
  }

  /** Tried once. Do no slow work between its statements. */
  async transaction<T>(work: (query: Query) => Promise<T>, mode = ''): Promise<T> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(this.explain(error)));
    const query: Query = (sql, ...values) => this.#rows(client, sql, values);
    let isBroken = false;
    try {
      await query(`BEGIN ${mode}; SET LOCAL idle_in_transaction_session_timeout = ${SILENT_MS}`);
      const result = await work(query);
      await query('COMMIT');
      return result;
    } catch (error) {
      isBroken = isOutage(error) || (await query('ROLLBACK').catch(() => undefined)) === undefined;
      throw error;
    } finally {
      client.release(isBroken);
    }
  }

  /** Tries `work` until the database is back, for as long as a lease lasts. An earlier try may have taken effect. */
  async patiently<T>(work: (isRepeat: boolean) => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (; ; await sleep(RETRY_MS)) {
      try {
        return await work(deadline !== undefined);
      } catch (error) {
        deadline ??= Date.now() + this.leaseSeconds * 1000;
        if (!isOutage(error) || Date.now() > deadline || this.#pool.ending) throw error;
      }
    }
  }

  /** One statement that is safe to repeat. */
  readonly read: Query = (sql, ...values) => this.patiently(() => this.query(sql, ...values));

  /** A connection outside the pool, for what lasts as long as a session does. The caller ends it. */
  async session(): Promise<pg.Client> {
    const client = new pg.Client(this.#options).on('error', () => {});
    await client.connect().catch((error) => Promise.reject(this.explain(error)));
    return client;
  }

  explain(error: unknown): Error {
    return explain(error, this.address, this.#secrets);
  }

  async describe(): Promise<string> {
    const [facts] = await this.query<{ server: string; vector: string; bytes: number }>(
      `SELECT split_part(current_setting('server_version'), ' ', 1) AS server, extversion AS vector,
         pg_database_size(current_database()) AS bytes FROM pg_extension WHERE extname = 'vector'`,
    );
    return `Postgres ${facts?.server} with pgvector ${facts?.vector} at ${this.address} (${formatBytes(facts?.bytes ?? 0)})`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
    // The driver leaves a socket open when it fails to log in, which would keep the process for a minute.
    for (const socket of this.#sockets) socket.destroySoon();
  }

  #newSocket(): Socket {
    const socket = new Socket().once('close', () => this.#sockets.delete(socket));
    this.#sockets.add(socket);
    return socket;
  }

  async #rows<Row>(on: pg.Pool | pg.PoolClient, sql: string, values: unknown[]): Promise<Row[]> {
    try {
      return (await on.query(sql, values)).rows ?? [];
    } catch (error) {
      throw this.explain(error);
    }
  }
}
