import { join } from 'node:path';
import { Database, defineService, HeddleError } from 'heddle/pack';
import type { FileMap } from './extract.ts';

// A change to a grammar, a query or `FileMap` needs a new number here, or old maps would still be believed.
const FILE = 'code-map-1.db';
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

// The largest column is last, so that reading the others never walks through its pages.
const MIGRATIONS = [
  `CREATE TABLE maps (
     path TEXT PRIMARY KEY, stamp TEXT NOT NULL, stored_at INTEGER NOT NULL,
     definitions TEXT NOT NULL, imports TEXT NOT NULL, uses TEXT NOT NULL
   );
   CREATE INDEX maps_by_age ON maps (stored_at)`,
];

/** Everything in it can be made again, so a cache that fails only makes lookups slower. */
export const mapCache = defineService('host', async (ctx) => {
  let problem: string | undefined;
  const note = (error: unknown): undefined => {
    if (!(error instanceof HeddleError)) throw error;
    problem = error.message;
  };
  const database = await Database.open(join(ctx.home, 'cache', FILE), MIGRATIONS).catch(note);
  const attempt = <T>(work: (database: Database) => T): T | undefined => {
    try {
      return database && work(database);
    } catch (error) {
      return note(error);
    }
  };
  attempt((db) => db.withoutSync(() => db.query('DELETE FROM maps WHERE stored_at < ?', Date.now() - KEPT_MS)));

  return {
    /** A part of the map stored with this stamp. Given a name, a part that does not hold it comes back empty. */
    get: <Part extends keyof FileMap>(
      path: string,
      stamp: string,
      part: Part,
      name?: string,
    ): FileMap[Part] | undefined =>
      attempt((db) => {
        // A list that lacks the name need not be parsed. With no name, every list matches its opening bracket.
        const sql = `SELECT iif(instr(${part}, ?), ${part}, '[]') AS json FROM maps WHERE path = ? AND stamp = ?`;
        const [row] = db.query<{ json: string }>(sql, name ? JSON.stringify(name) : '[', path, stamp);
        return row && JSON.parse(row.json);
      }),
    put: (path: string, stamp: string, { definitions, imports, uses }: FileMap) =>
      attempt((db) => {
        const parts = [definitions, imports, uses].map((part) => JSON.stringify(part));
        const sql = 'INSERT OR REPLACE INTO maps VALUES (?, ?, ?, ?, ?, ?)';
        db.withoutSync(() => db.query(sql, path, stamp, Date.now(), ...parts));
        problem = undefined;
      }),
    /** The latest reason that the cache could not be used, until it is next written. */
    get problem() {
      return problem;
    },
    async [Symbol.asyncDispose]() {
      await database?.[Symbol.asyncDispose]();
    },
  };
});
