import { type Context, defineContract } from '../../kernel/index.ts';
import type { Chunk, Source } from '../search-index.ts';

/** How `heddle store copy` copies one collection. */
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
  vocabulary?(chunk: Omit<Chunk<unknown>, 'id' | 'source'>, source: string): readonly string[];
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
