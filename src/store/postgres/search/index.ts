import type { Collection, Index } from '../../search-index.ts';
import type { Database } from '../database.ts';
import type { PostgresCollection } from './collection.ts';

const NAMED = 'FROM heddle.collections WHERE digest = sha256($1)';

export class PostgresIndex implements Index {
  readonly #database: Database;
  readonly #opened = new Map<string, Promise<PostgresCollection>>();

  constructor(database: Database) {
    this.#database = database;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#database.read(`SELECT 1 ${NAMED} AND chunks > 0`, Buffer.from(name))).length > 0;
  }

  open<Facts, Where>(name: string): Promise<Collection<Facts, Where>> {
    let opening = this.#opened.get(name);
    if (!opening) {
      opening = this.#open(Buffer.from(name));
      this.#opened.set(name, opening);
      opening.catch(() => this.#opened.delete(name));
    }
    return opening as Promise<Collection<Facts, Where>>;
  }

  async #open(name: Buffer): Promise<PostgresCollection> {
    const { read } = this.#database;
    // Looking first spares a reader the wait for a writer, which holds the row.
    for (;;) {
      const [found] = await read<{ key: number }>(`SELECT key ${NAMED}`, name);
      if (found) return new (await import('./collection.ts')).PostgresCollection(this.#database, found.key);
      await read('INSERT INTO heddle.collections (digest, name) VALUES (sha256($1), $1) ON CONFLICT DO NOTHING', name);
    }
  }
}
