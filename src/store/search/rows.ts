import type { Chunk, NewChunk, NewSource, Source } from '../search-index.ts';

/** A name that is given twice takes its later turn. */
export function withoutRepeats(sources: readonly NewSource[]): NewSource[] {
  const last = new Map<string, NewSource>();
  for (const source of sources) {
    const name = source.name.toWellFormed();
    const chunks = source.chunks ?? last.get(name)?.chunks;
    if (source.chunks) last.delete(name);
    last.set(name, { name, facts: source.facts, chunks });
  }
  return [...last.values()];
}

export const factsOf = ({ facts }: Source<unknown>): string => JSON.stringify(facts ?? null);

/** Postgres gives a name as bytes. */
export interface SourceRow {
  readonly name: string | Buffer;
  readonly facts: string;
  readonly chunks: number;
}

export const toSource = ({ name, facts, chunks }: SourceRow) => ({
  name: `${name}`,
  facts: JSON.parse(facts) as unknown,
  chunks,
});

/** As JSON, which keeps a NUL or half a surrogate pair. */
export const bodyOf = ({ text, context, where }: NewChunk<unknown>): string => JSON.stringify([text, context, where]);

export function parseBody(body: string): Omit<Chunk<unknown>, 'id' | 'source'> {
  const [text, context, where] = JSON.parse(body) as [string, string, unknown];
  return { text, context, where };
}

export interface ChunkRow {
  readonly id: number;
  readonly name: string | Buffer;
  readonly body: string;
}

export const toChunk = ({ id, name, body }: ChunkRow): Chunk<unknown> => ({
  id,
  source: `${name}`,
  ...parseBody(body),
});

export const toBytes = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

export const asWords = ({ buffer, byteOffset, byteLength }: Uint8Array): Uint32Array =>
  new Uint32Array(buffer, byteOffset, byteLength / 4);

export const asDoubles = ({ buffer, byteOffset, byteLength }: Uint8Array): Float64Array =>
  new Float64Array(buffer, byteOffset, byteLength / 8);

export const asFloats = ({ buffer, byteOffset, byteLength }: Uint8Array | Uint32Array): Float32Array =>
  new Float32Array(buffer, byteOffset, byteLength / 4);
