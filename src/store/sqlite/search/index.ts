import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpenCollections } from '../../search/open-collections.ts';
import type { SqliteCollection } from './collection.ts';

/** FNV-1a of 128 bits, because `node:crypto` is slow to load and every run asks for a collection. */
function digest(name: string): string {
  let hash = 0x6c62272e07bb014262b821756295c58dn;
  for (const byte of Buffer.from(name)) hash = BigInt.asUintN(128, (hash ^ BigInt(byte)) * (2n ** 88n + 0x13bn));
  return hash.toString(16).padStart(32, '0');
}

export const indexFolder = (home: string): string => join(home, 'indexes');
export const collectionPath = (home: string, name: string): string => join(indexFolder(home), `${digest(name)}.db`);

/** One database for each collection. */
export class SqliteIndex extends OpenCollections<SqliteCollection> implements AsyncDisposable {
  readonly #home: string;

  constructor(home: string) {
    super();
    this.#home = home;
  }

  async has(name: string): Promise<boolean> {
    if (!existsSync(collectionPath(this.#home, name))) return false;
    try {
      const { chunks } = await (await this.open(name)).totals();
      return chunks > 0;
    } catch {
      // A damaged file must not stop runs that never search. Whoever opens it is told what is wrong.
      return true;
    }
  }

  protected async create(name: string): Promise<SqliteCollection> {
    return (await import('./collection.ts')).openCollection(collectionPath(this.#home, name), name);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const opened of await Promise.allSettled(this.opened.values()))
      if (opened.status === 'fulfilled') await opened.value[Symbol.asyncDispose]();
  }
}
