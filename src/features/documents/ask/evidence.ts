// The passages that one question's model is given, over all of its searches.
import type { SourceFilter } from 'heddle/pack';
import type { Citable } from '../cite/format.ts';
import type { Passage } from '../document-index.ts';
import { fitting, outdatedFilter, retrieve } from '../search/retrieve.ts';
import type { Asking } from './asking.ts';
import { namedDocuments } from './named-documents.ts';

/** Figures and other scripts take more tokens than English prose, so this errs on the safe side. */
const BYTES_PER_TOKEN = 3.5;
/** For a passage's number and place. */
const HEADING_BYTES = 80;

const sizeOf = ({ text, context }: Passage) => Buffer.byteLength(text + context) + HEADING_BYTES;

/** The first of each list, then the second of each, and so on. */
function inTurn(lists: readonly (readonly number[])[]): number[] {
  const longest = Math.max(...lists.map(({ length }) => length));
  return [...new Set(Array.from({ length: longest }, (_, at) => lists.flatMap((list) => list[at] ?? [])).flat())];
}

export class Evidence {
  readonly passages: Citable[] = [];
  /** Whether these are all the passages that there are. */
  isWhole = false;
  readonly #asking: Asking;
  readonly #within: SourceFilter | undefined;
  /** Each passage's source, as the index names it. */
  readonly #names = new Map<number, string>();
  /** In bytes. */
  #room: number;

  constructor(within: SourceFilter | undefined, asking: Asking) {
    this.#asking = asking;
    this.#within = within;
    this.#room = asking.tokens * BYTES_PER_TOKEN;
  }

  /** All of the passages if they fit, and else the best for the question. */
  async gather(): Promise<Citable[]> {
    const { store } = this.#asking.index;
    if ((await store.totals(this.#within)).characters <= this.#room) {
      const all = await store.chunksOf(this.#within);
      this.isWhole = fitting(all, this.#room, sizeOf).length === all.length;
      if (this.isWhole) return this.#add(all);
    }
    return this.search([this.#asking.question]);
  }

  /** Adds the best passages that are new, as far as there is room. The queries take turns, and so do the documents that one names. */
  async search(queries: readonly string[]): Promise<Citable[]> {
    const { index, limit, isSmall } = this.#asking;
    const sources = isSmall ? [] : (await index.store.sources(this.#within)).filter(({ chunks }) => chunks > 0);
    const rankings = [];
    for (const query of queries) {
      const shares = [];
      for (const name of namedDocuments(query, sources, limit)) shares.push(await this.#rank(query, [name]));
      // What only looks like a document's name must not crowd the best passages out.
      rankings.push(inTurn([...shares, await this.#rank(query, this.#within)]));
    }
    const best = fitting(await index.store.chunks(inTurn(rankings).slice(0, limit)), this.#room, sizeOf);
    const isFirst = this.#names.size === 0;
    return this.#add(best.filter((passage) => isFirst || sizeOf(passage) <= this.#room));
  }

  /** Where a passage's file is, if the copy here is the one that was indexed. */
  fileOf({ id, stale }: Citable): string | undefined {
    const { index } = this.#asking;
    const name = this.#names.get(id);
    return name !== undefined && !stale && index.isHere(name) ? index.pathOf(name) : undefined;
  }

  async #rank(query: string, within: SourceFilter | undefined): Promise<number[]> {
    const { index, pipeline, warn } = this.#asking;
    const limit = this.#asking.limit + this.#names.size;
    const { keep } = outdatedFilter(index);
    const { ranking, notes } = await retrieve(index.store, pipeline, { query, limit, within, keep }, index.ctx);
    notes.forEach(warn);
    return ranking.slice(0, limit).flatMap(({ id }) => (this.#names.has(id) ? [] : id));
  }

  async #add(passages: readonly Passage[]): Promise<Citable[]> {
    for (const passage of passages) {
      this.#names.set(passage.id, passage.source);
      this.#room -= sizeOf(passage);
    }
    const added = await this.#asking.index.citable(passages);
    this.passages.push(...added);
    return added;
  }
}
