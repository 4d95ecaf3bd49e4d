import { HeddleError, systemCode } from '../../kernel/index.ts';
import { Database, type Query } from './database.ts';
import { SEARCH } from './search/schema.ts';

/** Postgres's text holds neither NUL nor half a character, and JSON's escapes hold both. So goals, titles and events are JSON text. */
const JOURNAL = `
  CREATE SCHEMA IF NOT EXISTS heddle;
  CREATE SCHEMA IF NOT EXISTS heddle_queue;
  CREATE TABLE heddle.format (version integer NOT NULL);
  INSERT INTO heddle.format VALUES (0);
  CREATE TABLE heddle.sessions (id text COLLATE "C" PRIMARY KEY, title text NOT NULL);
  CREATE TABLE heddle.runs (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    session_id text COLLATE "C" NOT NULL REFERENCES heddle.sessions ON DELETE CASCADE,
    workspace text COLLATE "C",
    goal text NOT NULL,
    started_at bigint NOT NULL,
    seq integer NOT NULL DEFAULT 0,
    stop text,
    imported_seq integer,
    transcript boolean NOT NULL,
    queued boolean NOT NULL,
    lease_token text,
    lease_holder jsonb,
    lease_until timestamptz,
    cancel_requested boolean NOT NULL DEFAULT false
  ) WITH (fillfactor = 70);
  CREATE INDEX ON heddle.runs (session_id, key);
  CREATE INDEX ON heddle.runs (workspace, key);
  CREATE TABLE heddle.events (
    run bigint NOT NULL REFERENCES heddle.runs ON DELETE CASCADE,
    seq integer NOT NULL,
    at bigint NOT NULL,
    clock bigint NOT NULL,
    event text NOT NULL,
    PRIMARY KEY (run, seq)
  );
  CREATE TABLE heddle.changes (
    run bigint NOT NULL REFERENCES heddle.runs ON DELETE CASCADE,
    seq integer NOT NULL,
    changes text NOT NULL,
    PRIMARY KEY (run, seq)
  );
  CREATE TABLE heddle.contents (
    run bigint NOT NULL REFERENCES heddle.runs ON DELETE CASCADE,
    digest text COLLATE "C" NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (run, digest)
  );`;

/** Each takes the database from the version of its index to the next. A released one is never edited. */
export const MIGRATIONS: readonly string[] = [JOURNAL + SEARCH];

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
async function migrate(database: Database): Promise<void> {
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

/** It does not wait for a server that is down, so that a wrong URL is reported at once. */
export async function openDatabase(...given: ConstructorParameters<typeof Database>): Promise<Database> {
  const database = new Database(...given);
  try {
    await migrate(database);
    return database;
  } catch (error) {
    await database[Symbol.asyncDispose]();
    throw error;
  }
}
