import type { Client } from '@modelcontextprotocol/client';
import { type Context, CurrentRun, defineService, Http, runSecrets, warning } from 'heddle/pack';
import { type Launch, launchOf } from '../launch.ts';
import { LoginNeeded } from '../oauth/credentials.ts';
import type { Server } from '../servers.ts';
import { Connection, type Limits } from './connection.ts';

const DEFAULT_SECONDS = 60;
const IDLE_MS = 10 * 60_000;
/** A server of Heddle's own may see many sessions that never come back. */
const MAX_IDLE = 24;

interface Entry {
  readonly connection: Connection;
  readonly holders: Set<object>;
  timer?: NodeJS.Timeout;
}

/** Keeps connections between the runs of a session, for as long as the host lives. */
class Pool implements AsyncDisposable {
  /** The idle ones are in the order in which they became so. */
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new Set<Promise<unknown>>();

  hold(key: string, launch: Launch, holder: object): Connection {
    const entry = this.#entries.get(key) ?? { connection: new Connection(launch), holders: new Set() };
    this.#entries.set(key, entry);
    clearTimeout(entry.timer);
    entry.holders.add(holder);
    return entry.connection;
  }

  release(holder: object): void {
    for (const [key, entry] of [...this.#entries]) {
      if (!entry.holders.delete(holder) || entry.holders.size > 0) continue;
      this.#entries.delete(key);
      this.#entries.set(key, entry);
      entry.timer = setTimeout(() => this.#close(key, entry), IDLE_MS).unref();
    }
    const idle = [...this.#entries].filter(([, { holders }]) => holders.size === 0);
    for (const [key, oldest] of idle.slice(0, -MAX_IDLE)) this.#close(key, oldest);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const [key, entry] of this.#entries) this.#close(key, entry);
    await Promise.all(this.#closing);
  }

  #close(key: string, { connection, timer }: Entry): void {
    this.#entries.delete(key);
    clearTimeout(timer);
    const closing: Promise<unknown> = connection.close().then(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}

// Made after `Http`, and so closed before it, while servers can still be told goodbye.
const connectionPool = defineService('host', (ctx) => ctx.require(Http).then(() => new Pool()));

/** No connection that a run has used is idle until the run stops, since a server may hold the run's state. */
const runsHold = defineService('run', async (ctx) => {
  const pool = await ctx.require(connectionPool);
  return { pool, [Symbol.asyncDispose]: async () => pool.release(ctx), holder: ctx };
});

/** Does some work with a server, on the connection of this session and this workspace. */
export async function withServer<T>(
  server: Server,
  ctx: Context,
  work: (client: Client, limits: Limits) => Promise<T>,
): Promise<T> {
  const { name, definition } = server;
  const launch = launchOf(server, ctx);
  const key = JSON.stringify([name, launch, ctx.place.workspace, ctx.bound(CurrentRun)?.sessionId]);
  const { pool, holder } = await ctx.require(runsHold);
  const seconds = definition.timeout_seconds ?? DEFAULT_SECONDS;
  const usesOAuth = 'url' in launch.way && !!launch.way.oauth;
  const request = { name, seconds, usesOAuth, secrets: await ctx.require(runSecrets), ctx };
  try {
    return await pool.hold(key, launch, holder).use(work, request);
  } catch (error) {
    // The model gets the error, and may not pass it on.
    if (error instanceof LoginNeeded && ctx.caller === 'model') ctx.emit(warning(error.message));
    throw error;
  }
}
