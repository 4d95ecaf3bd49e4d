import { defineContract } from '../kernel/index.ts';

/** Something that was indexed, such as a file. `Facts` is whatever its owner keeps about it, as JSON. */
export interface Source<Facts> {
  readonly name: string;
  readonly facts: Facts;
}

/** What a search can find. `Where` is its place in its source, as JSON. */
export interface Chunk<Where> {
  /** Positive, and never given to another chunk of the collection. */
  readonly id: number;
  readonly source: string;
  readonly text: string;
  /** What makes the text clear by itself, such as the headings above it. It is embedded with the text. */
  readonly context: string;
  readonly where: Where;
}

/** A chunk as it is put. */
export interface NewChunk<Where> extends Omit<Chunk<Where>, 'id' | 'source'> {
  /** From `termsOf`, with repeats. An index takes them as they are, and never reads one as syntax. */
  readonly terms: readonly string[];
}

/** A source as it is put. One that comes without `chunks` keeps those that it has. */
export interface NewSource<Facts = unknown, Where = unknown> extends Source<Facts> {
  readonly chunks?: readonly NewChunk<Where>[];
}

/** A chunk's vector. */
export interface Embedded {
  readonly id: number;
  readonly vector: Float32Array;
}

/** A chunk's place in a ranking. Higher is better. */
export interface Scored {
  readonly id: number;
  readonly score: number;
}

/** A source matches if its name is one of these, or starts with one that ends in "/". */
export type SourceFilter = readonly string[];

/** How much of a collection to rank. */
export interface Ranking {
  readonly limit: number;
  /** Applied before the ranking, so that `limit` counts only chunks of these sources. */
  readonly within?: SourceFilter;
}

/** The size of a collection, or of a part of one. */
export interface Totals {
  readonly chunks: number;
  readonly embedded: number;
  /** Of the chunks' texts. */
  readonly characters: number;
  /** The id of the embedder that made every vector here. */
  readonly embedder: string | undefined;
}

/** Each change is atomic and survives a kill, and other processes see it with their next call. */
export interface Collection<Facts = unknown, Where = unknown> {
  /** In order of name. */
  sources(within?: SourceFilter): Promise<(Source<Facts> & { readonly chunks: number })[]>;
  /** Adds or replaces sources. A chunk with the same text and context as one that it replaces keeps that one's vector. */
  put(sources: readonly NewSource<Facts, Where>[]): Promise<void>;
  remove(names: readonly string[]): Promise<void>;
  /** Gives sources new names and facts, and keeps their chunks. No source may have a new name already. */
  rename(moves: readonly { readonly from: string; readonly to: Source<Facts> }[]): Promise<void>;
  /** In the order of `ids`, without those that are gone. */
  chunks(ids: readonly number[]): Promise<Chunk<Where>[]>;
  /** By source name, and then in the order in which they were put. */
  chunksOf(within?: SourceFilter): Promise<Chunk<Where>[]>;
  /** Cheap enough to call for every search, when there is no filter. */
  totals(within?: SourceFilter): Promise<Totals>;

  /** By BM25, best first, over the chunks that have any of the terms. A term counts as often as it is given. */
  matching(terms: readonly string[], ranking: Ranking): Promise<Scored[]>;
  /** By dot product, best first. Scores are exact, but the choice of chunks may be approximate unless `exact` is set. */
  nearest(vector: Float32Array, ranking: Ranking & { readonly exact?: boolean }): Promise<Scored[]>;

  /** Chunks that have no vector yet, oldest first. */
  unembedded(limit: number): Promise<Chunk<Where>[]>;
  /** Ids that are gone are passed over. Throws `embedder_mismatch` if the collection has another embedder's vectors. */
  putVectors(embedder: string, vectors: readonly Embedded[]): Promise<void>;
  /** Drops every vector, and so frees the collection for another embedder. */
  clearVectors(): Promise<void>;

  /** A value that the collection's owner keeps with it, as text. Undefined removes it. */
  setNote(key: string, value: string | undefined): Promise<void>;
  /** The notes whose keys start with `prefix`. */
  notes(prefix: string): Promise<Map<string, string>>;
}

/** Keyword and vector search over named collections. A name is any text. */
export interface Index {
  /** Whether a collection has any chunk. For one that was never opened it must cost next to nothing. */
  has(name: string): Promise<boolean>;
  /** Creates the collection if it is new. It stays open for as long as the index does. */
  open<Facts, Where>(name: string): Promise<Collection<Facts, Where>>;
}

export const Index = defineContract<Index>('Index');
