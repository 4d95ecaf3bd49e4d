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
