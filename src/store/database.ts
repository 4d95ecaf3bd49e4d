import { defineContract } from '../kernel/index.ts';

/** A private SQLite database. Its errors name the file, the cause and the way forward. */
export interface Database extends AsyncDisposable {
  query<Row>(sql: string, ...values: (string | number | Uint8Array | null)[]): Row[];
  transaction<T>(work: () => T): T;
  /** Commits made by `work` survive a crash of the process, and reach the disk with the next ordinary one. */
  withoutSync<T>(work: () => T): T;
  /** Empties the write-ahead log, which holds deleted text until then. */
  emptyLog(): Promise<void>;
}

/** Opens a database, running the migrations that it lacks. Each takes it from the version of its index to the next. */
export type Databases = (path: string, migrations: readonly string[]) => Promise<Database>;

export const Databases = defineContract<Databases>('Databases');
