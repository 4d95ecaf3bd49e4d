import type * as z from 'zod';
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
