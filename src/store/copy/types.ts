import { type Context, defineContract } from '../../kernel/index.ts';
import type { Chunk, Source, Totals } from '../search-index.ts';

// What `heddle store copy` needs of the stores and of the packs, beyond `Journal` and `Index`.

export interface StoredChunk extends Omit<Chunk<unknown>, 'id' | 'source'> {
  readonly vector?: Float32Array;
  /** Terms are stored as hashes. This picks the chunk's own from `candidates`, or gives undefined if one is missing. */
  termsAmong(candidates: readonly string[]): string[] | undefined;
}

export interface StoredSource extends Source<unknown> {
  readonly chunks: readonly StoredChunk[];
}

export interface StoredCollection extends AsyncDisposable {
  /** Undefined if its file does not record it. */
  readonly name: string | undefined;
  /** The name of one of its sources. Undefined if it has none. */
  readonly sample: string | undefined;
  isNamed(name: string): boolean;
  totals(): Promise<Totals>;
  notes(prefix: string): Promise<Map<string, string>>;
  /** Every source, a few hundred chunks at a time, with the embedder of their vectors. Those with no chunks come last. */
  batches(): AsyncIterable<{ readonly sources: readonly StoredSource[]; readonly embedder: string | undefined }>;
}

/** The store in Heddle's own folder, as it was when the scope first asked. Looking at it creates nothing. */
export interface LocalStore {
  readonly hasJournal: boolean;
  readonly collections: readonly { readonly path: string; open(): Promise<StoredCollection> }[];
}

/** How one collection is copied. */
export interface CopyPlan {
  /** What a person would call it. */
  readonly label: string;
  /** What its sources are, in the singular. */
  readonly noun: string;
  /** Set on one that is not copied. */
  readonly staysLocal?: true;
  /** Set on one that would mean nothing to a person. */
  readonly isUnlisted?: true;
  /** The way forward if a source is left out. */
  readonly remedy?: string;
  /** Takes the lock that its writers take. */
  begin?(): Promise<Disposable>;
  /** At least the terms that the chunk was put with. By default those of its context and text. */
  vocabulary?(chunk: StoredChunk, source: string): readonly string[];
  /** The part of a source's facts in which two stores must agree. By default all. */
  gist?(facts: unknown): unknown;
  /** For a collection that is made from the journals, the run that a source is of. */
  runOf?(source: string): string | undefined;
  /** What it becomes, if that is not the same. A source or a note that comes to nothing is left out. */
  readonly into?: {
    readonly name: string;
    source(source: Source<unknown>): Source<unknown> | undefined;
    note(key: string, value: string): readonly [key: string, value: string] | undefined;
  };
}

/** A pack that keeps collections in the `Index`. Provided under any name. */
export interface CollectionOwner {
  /** The names that it may have used for a workspace, by which a file that records none is recognised. */
  namesFor(workspace: string | null): readonly string[];
  /** Undefined for another pack's collection. `collection` is a name to give this workspace's documents. */
  plan(name: string, options: { readonly collection?: string }, ctx: Context): CopyPlan | undefined;
}

export const CollectionOwner = defineContract<CollectionOwner>('CollectionOwner');
