import { OpenCollections } from '../../search/open-collections.ts';
import type { Database } from '../database.ts';
import type { PostgresCollection } from './collection.ts';

const NAMED = 'FROM heddle.collections WHERE digest = sha256($1)';

export class PostgresIndex extends OpenCollections<PostgresCollection> {
  readonly #database: Database;

  constructor(database: Database) {
    super();
    this.#database = database;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#database.read(`SELECT 1 ${NAMED} AND chunks > 0`, Buffer.from(name))).length > 0;
  }

  protected async create(text: string): Promise<PostgresCollection> {
    const name = Buffer.from(text);
    const { read } = this.#database;
    // Looking first spares a reader the wait for a writer, which holds the row.
    for (;;) {
      const [found] = await read<{ key: number }>(`SELECT key ${NAMED}`, name);
      if (found) return new (await import('./collection.ts')).PostgresCollection(this.#database, found.key);
      await read('INSERT INTO heddle.collections (digest, name) VALUES (sha256($1), $1) ON CONFLICT DO NOTHING', name);
    }
  }
}
