import * as z from 'zod';
import { type Context, defineContract } from '../kernel/index.ts';
import type { Chunk, Scored } from './search-index.ts';

/** A search that is under way, as a stage sees it. Every ranking is best first, and keeps to the search's filter. */
export interface Search {
  readonly query: string;
  /** How many hits are wanted in the end. */
  readonly limit: number;
  /** What each earlier stage gave, by its name. */
  readonly rankings: ReadonlyMap<string, readonly Scored[]>;
  /** The last of those. It is the result, if no later stage gives another. */
  readonly latest: readonly Scored[];
  /** The share of the passages that have a vector. */
  readonly embedded: number;
  byKeyword(text: string, limit: number): Promise<Scored[]>;
  /** Undefined if there are no vectors, or no embedder for them. The search's result then says why. */
  byMeaning(text: string, limit: number): Promise<Scored[] | undefined>;
  passages(ranking: readonly Scored[]): Promise<Omit<Chunk<unknown>, 'where'>[]>;
}

/** A step of a retrieval pipeline. Provided under the name by which pipelines list it. */
export interface SearchStage<Options extends z.ZodObject = z.ZodObject> {
  /** What a pipeline may set for it. */
  readonly options?: Options;
  /** Gives a new ranking, or undefined to leave things as they are. */
  run(search: Search, options: z.output<Options>, ctx: Context): Promise<readonly Scored[] | undefined>;
}

export const SearchStage = defineContract<SearchStage>('SearchStage');

const MAX_QUERY_LENGTH = 4000;

/** The input for a query or a question. */
export const queryText = z
  .string()
  .trim()
  .min(1, 'say what to look for')
  .refine((text) => text.length <= MAX_QUERY_LENGTH, 'it is over 4,000 characters');

/** The name of a collection of documents. Two that differ only in case would be taken for one, so they are one. */
export const collectionName = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'use up to 64 of a-z, 0-9, ".", "_" and "-", and start with a letter or a digit')
  .toLowerCase();
