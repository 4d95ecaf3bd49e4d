import { normOf, weightOf } from '../../bm25.ts';
import { Best, type Hit } from '../../top-k.ts';
import type { Store } from '../store.ts';
import type { SlotFilter } from './filter.ts';
import { countIn, placeIn, readPostings, type ShelfList } from './postings.ts';
import { readLengths } from './slots.ts';
import { readTotals } from './totals.ts';

/** Common terms take most of the reading, and come up again and again. These bound what is kept of them. */
const COMMON_HOLDERS = 1000;
const KEPT_POSTINGS = 8_000_000;

const holdersIn = (lists: readonly ShelfList[]) => lists.reduce((sum, { list }) => sum + list.length, 0);

function accumulate(scores: Float64Array, norms: Float64Array, { first, list }: ShelfList, weight: number): void {
  for (let i = 0; i < list.length; i++) {
    const posting = list[i] as number;
    const slot = first | placeIn(posting);
    const count = countIn(posting);
    scores[slot] = (scores[slot] as number) + (weight * count) / (count + (norms[slot] as number));
  }
}

function collect(scores: Float64Array, best: Best, allowed: SlotFilter | undefined): void {
  for (let slot = 0; slot < scores.length; slot++) {
    const score = scores[slot] as number;
    if (score > best.floor && (!allowed || allowed[slot])) best.offer(slot, score);
  }
}

/** BM25 over one revision of a collection. The statistics are of all of it, so a filter changes no chunk's score. */
export class Bm25 {
  readonly #store: Store;
  readonly #chunks: number;
  readonly #norms: Float64Array;
  readonly #scores: Float64Array;
  readonly #common = new Map<string, ShelfList[]>();
  #keptPostings = 0;

  constructor(store: Store) {
    const { chunks, terms } = readTotals(store);
    this.#store = store;
    this.#chunks = chunks;
    this.#norms = new Float64Array(readLengths(store)).map((size) => normOf(size - 1, { chunks, terms }));
    this.#scores = new Float64Array(this.#norms.length);
  }

  rank(terms: readonly string[], limit: number, allowed?: SlotFilter): readonly Hit[] {
    const scores = this.#scores.fill(0);
    for (const [term, repeats] of Map.groupBy(terms, (term) => term)) {
      const lists = this.#listsOf(term);
      const weight = weightOf(repeats.length, holdersIn(lists), this.#chunks);
      for (const list of lists) accumulate(scores, this.#norms, list, weight);
    }
    const best = new Best(limit, 0);
    collect(scores, best, allowed);
    return best.hits();
  }

  #listsOf(term: string): ShelfList[] {
    const kept = this.#common.get(term);
    if (kept) return kept;
    const lists = readPostings(this.#store, term);
    const holders = holdersIn(lists);
    if (holders >= COMMON_HOLDERS && this.#keptPostings + holders <= KEPT_POSTINGS) {
      this.#common.set(term, lists);
      this.#keptPostings += holders;
    }
    return lists;
  }
}
