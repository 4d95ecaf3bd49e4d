import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Collection, Index } from '../../search-index.ts';
import type { SqliteCollection } from './collection.ts';

/** FNV-1a of 128 bits, because `node:crypto` is slow to load and every run asks for a collection. */
function digest(name: string): string {
  let hash = 0x6c62272e07bb014262b821756295c58dn;
  for (const byte of Buffer.from(name)) hash = BigInt.asUintN(128, (hash ^ BigInt(byte)) * (2n ** 88n + 0x13bn));
  return hash.toString(16).padStart(32, '0');
}

export const indexFolder = (home: string): string => join(home, 'indexes');
export const fileOf = (name: string): string => `${digest(name)}.db`;

/** One database for each collection. */
export class SqliteIndex implements Index, AsyncDisposable {
  readonly #home: string;
  readonly #opened = new Map<string, Promise<SqliteCollection>>();

  constructor(home: string) {
    this.#home = home;
  }

  async has(name: string): Promise<boolean> {
    if (!existsSync(this.#pathOf(name))) return false;
    try {
      const { chunks } = await (await this.open(name)).totals();
      return chunks > 0;
    } catch {
      // A damaged file must not stop runs that never search. Whoever opens it is told what is wrong.
      return true;
    }
  }

  open<Facts, Where>(name: string): Promise<Collection<Facts, Where>> {
    let opening = this.#opened.get(name);
    if (!opening) {
      opening = import('./collection.ts').then(({ SqliteCollection }) =>
        SqliteCollection.open(this.#pathOf(name), name),
      );
      this.#opened.set(name, opening);
      opening.catch(() => this.#opened.delete(name));
    }
    return opening as Promise<Collection<Facts, Where>>;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const opened of await Promise.allSettled(this.#opened.values()))
      if (opened.status === 'fulfilled') await opened.value[Symbol.asyncDispose]();
  }

  #pathOf(name: string): string {
    return join(indexFolder(this.#home), fileOf(name));
  }
}
