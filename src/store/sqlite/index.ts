import { defineService } from '../../kernel/index.ts';
import type { Journal } from '../journal.ts';
import type { Index } from '../search-index.ts';
import { BLOCK_MS, Database, storePath } from './database.ts';
import { SqliteJournal } from './journal.ts';
import { MIGRATIONS } from './schema.ts';
import { SqliteIndex } from './search/index.ts';

// The store in Heddle's own folder.

export const localDatabase = defineService('host', ({ home }) => Database.open(storePath(home), MIGRATIONS, BLOCK_MS));

export const localJournal = defineService<Journal>(
  'host',
  async (ctx) => new SqliteJournal(await ctx.require(localDatabase)),
);

/** The index on this machine, even where the store is Postgres. */
export const localIndex = defineService<Index>('host', ({ home }) => new SqliteIndex(home));
