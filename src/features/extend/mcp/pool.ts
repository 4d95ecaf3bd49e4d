import { defineContract } from 'heddle/pack';
import type { Link } from './link.ts';

const IDLE_MS = 10 * 60_000;
/** A server of Heddle's own may see many sessions that never come back. */
const MAX_IDLE = 24;

interface Entry {
  readonly link: Link;
  holders: number;
  timer?: NodeJS.Timeout;
}

/** Keeps links between the runs of a session, for as long as the host lives. */
export class LinkPool implements AsyncDisposable {
  /** The idle ones are in the order in which they became so. */
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new Set<Promise<unknown>>();

  hold(key: string, create: () => Link): Link {
    const entry = this.#entries.get(key) ?? { link: create(), holders: 0 };
    this.#entries.set(key, entry);
    clearTimeout(entry.timer);
    entry.holders++;
    return entry.link;
  }

  release(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry || --entry.holders > 0) return;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.timer = setTimeout(() => this.#close(key), IDLE_MS).unref();
    const idle = [...this.#entries].filter(([, { holders }]) => holders === 0);
    for (const [oldest] of idle.slice(0, -MAX_IDLE)) this.#close(oldest);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of this.#entries.keys()) this.#close(key);
    await Promise.all(this.#closing);
  }

  #close(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    clearTimeout(entry.timer);
    const closing: Promise<unknown> = entry.link.close().then(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}

/** The links that one run has used. None is idle until the run stops, since a server may hold the run's state. */
export class HeldLinks implements AsyncDisposable {
  readonly #pool: LinkPool;
  readonly #links = new Map<string, Link>();

  constructor(pool: LinkPool) {
    this.#pool = pool;
  }

  get(key: string, create: () => Link): Link {
    const link = this.#links.get(key) ?? this.#pool.hold(key, create);
    this.#links.set(key, link);
    return link;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of this.#links.keys()) this.#pool.release(key);
  }
}

export const Pool = defineContract<LinkPool>('McpPool');
export const Links = defineContract<HeldLinks>('McpLinks');
