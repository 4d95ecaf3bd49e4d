import { HeddleError, systemCode } from '../../kernel/index.ts';
import type { Database, Query } from './database.ts';
import { MIGRATIONS } from './schema.ts';

/** A transaction's own lock, so that it holds through a pooler too. */
const LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('heddle migration', 0))";

async function formatOf(query: Query, address: string): Promise<number> {
  // Not to_regclass, whose cache would miss a table made while this transaction waited for the lock.
  const tables = await query("SELECT 1 FROM pg_tables WHERE schemaname = 'heddle' AND tablename = 'format'");
  const [{ version = 0 } = {}] = tables.length > 0 ? await query<{ version?: number }>('TABLE heddle.format') : [];
  if (version <= MIGRATIONS.length) return version;
  const formats = `format ${version}; this one reads up to ${MIGRATIONS.length}`;
  throw new HeddleError(
    'store_too_new',
    `The database at ${address} was written by a newer Heddle (${formats}), and is untouched. Upgrade Heddle.`,
  );
}

async function enableVectors(query: Query, address: string): Promise<void> {
  const [found] = await query<{ installed_version: string | null }>(
    "SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'",
  );
  const missing = (advice: string) =>
    new HeddleError('not_ready', `Postgres at ${address} lacks the extension pgvector. ${advice}`);
  if (!found)
    throw missing('Install pgvector 0.8 or later on the server, or use the container image pgvector/pgvector.');
  if (found.installed_version) return;
  await query('CREATE EXTENSION vector').catch((error: Error) => {
    if (systemCode(error.cause) !== '42501') throw error;
    throw missing('Have a superuser run this once in the database: CREATE EXTENSION vector;');
  });
}

/** Brings the database to this version's format, all or nothing. Of two processes at once, one waits for the other. */
export async function migrate(database: Database): Promise<void> {
  const { address } = database;
  if ((await formatOf(database.query, address)) === MIGRATIONS.length) return;
  await database.transaction(async (query) => {
    await query(LOCK);
    const version = await formatOf(query, address);
    const [setting] = await query<{ server_encoding: string }>('SHOW server_encoding');
    if (setting?.server_encoding !== 'UTF8') {
      const advice = 'Make another with: createdb --encoding UTF8 --template template0 NAME';
      throw new HeddleError('not_ready', `The database at ${address} is in ${setting?.server_encoding}. ${advice}`);
    }
    await enableVectors(query, address);
    for (const migration of MIGRATIONS.slice(version)) await query(migration);
    await query('UPDATE heddle.format SET version = $1', MIGRATIONS.length);
  }, 'ISOLATION LEVEL READ COMMITTED');
}
