import type { HeldVectors } from '../../search/vectors.ts';

/** A B-tree's entry is limited and a name is not, so only this much of one is indexed. */
export const headOf = (name: string): string => `substr(${name}, 1, 500)`;

/**
 * Names are UTF-8 bytes, and facts, bodies and values are JSON text, so that all of them can hold a NUL.
 * A source's chunks have the ids from `first` on. Vectors are in a table of their collection's own.
 * There are no foreign keys: whoever writes to a collection holds its row, and a check for each posting is slow.
 * A `shelf` is a block of ids.
 */
export const SEARCH = `
  CREATE TABLE heddle.collections (
    key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    name bytea NOT NULL,
    next_id bigint NOT NULL DEFAULT 1,
    chunks bigint NOT NULL DEFAULT 0,
    characters bigint NOT NULL DEFAULT 0,
    terms bigint NOT NULL DEFAULT 0,
    embedded bigint NOT NULL DEFAULT 0,
    embedder text,
    dimensions integer,
    generation integer NOT NULL DEFAULT 0,
    has_graph boolean NOT NULL DEFAULT false
  ) WITH (fillfactor = 50);
  CREATE TABLE heddle.sources (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection integer NOT NULL,
    name bytea NOT NULL,
    facts text NOT NULL,
    first bigint NOT NULL DEFAULT 0,
    chunks integer NOT NULL DEFAULT 0,
    characters bigint NOT NULL DEFAULT 0,
    terms bigint NOT NULL DEFAULT 0
  );
  CREATE INDEX ON heddle.sources (collection, ${headOf('name')});
  CREATE UNIQUE INDEX sources_name ON heddle.sources (sha256(name), collection);
  CREATE TABLE heddle.chunks (
    collection integer NOT NULL,
    id bigint NOT NULL,
    source bigint NOT NULL,
    vector bigint,
    digest bytea NOT NULL,
    body text NOT NULL,
    terms bigint[] NOT NULL,
    PRIMARY KEY (collection, id)
  ) WITH (toast_tuple_target = 8160);
  CREATE INDEX ON heddle.chunks (collection, id) WHERE vector IS NULL;
  CREATE INDEX ON heddle.chunks (vector) WHERE vector IS NOT NULL;
  CREATE SEQUENCE heddle.vector_keys;
  CREATE TABLE heddle.postings (
    term bigint NOT NULL,
    shelf integer NOT NULL,
    collection integer NOT NULL,
    list bytea NOT NULL,
    PRIMARY KEY (collection, term, shelf)
  ) WITH (toast_tuple_target = 8160);
  CREATE TABLE heddle.notes (collection integer NOT NULL, key bytea NOT NULL, value text NOT NULL);
  CREATE UNIQUE INDEX ON heddle.notes (collection, sha256(key));`;

/** A row of `heddle.collections`. */
export interface State extends HeldVectors {
  readonly key: number;
  readonly chunks: number;
  readonly characters: number;
  /** How many tables of vectors it has had. The last is the one in use. */
  readonly generation: number;
  readonly has_graph: boolean;
}

export const STATE = 'key, chunks, characters, embedded, embedder, dimensions, generation, has_graph';

/** It exists while `dimensions` is set. A new name for each keeps a slow reader from meeting another embedder's. */
export const vectorsOf = ({ key, generation }: State): string => `heddle.vectors_${key}_${generation}`;
