import { HeddleError } from '../../../kernel/index.ts';
import type { Database } from '../database.ts';

/** The most dimensions that pgvector stores, and that its HNSW takes at full and at half precision. */
export const MAX_DIMENSIONS = { stored: 16_000, full: 2000, half: 4000 };

/** Nine digits give every 32-bit float back. */
export const textOf = (vector: Float32Array): string =>
  `[${Array.from(vector, (value) => value.toPrecision(9)).join()}]`;

/** From what `vector_send` gives. */
export function parseVector(bytes: Buffer): Float32Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset + 4, bytes.length - 4);
  const vector = new Float32Array(view.byteLength / 4);
  for (let i = 0; i < vector.length; i++) vector[i] = view.getFloat32(4 * i);
  return vector;
}

/** How a graph holds vectors of this size. */
export const graphTypeOf = (dimensions: number): string => (dimensions > MAX_DIMENSIONS.full ? 'halfvec' : 'vector');

/** The schema that the extension is in, quoted. It need not be on the search path. */
export async function findPgvector(database: Database): Promise<string> {
  const [found] = await database.read<{ schema: string; version: string }>(
    "SELECT extnamespace::regnamespace::text AS schema, extversion AS version FROM pg_extension WHERE extname = 'vector'",
  );
  if (found && !/^0\.[0-7]\./.test(found.version)) return found.schema;
  const [has, statement] = found
    ? [found.version, 'ALTER EXTENSION vector UPDATE']
    : ['none', 'CREATE EXTENSION vector'];
  throw new HeddleError(
    'not_ready',
    `Vectors need pgvector 0.8 or later, and Postgres at ${database.address} has ${has}. Install it on the server, then run this in the database: ${statement};`,
  );
}
