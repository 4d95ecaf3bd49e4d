import type { Store } from '../store.ts';
import { Best, type Hit } from './best.ts';
import type { SlotFilter } from './filter.ts';
import { countIn, placeIn, readPostings } from './postings.ts';
import { readLengths } from './slots.ts';
import { readTotals } from './totals.ts';

const K1 = 1.2;
const B = 0.75;

function accumulate(scores: Float64Array, lengths: Uint32Array, list: Uint32Array, weight: number, average: number) {
  const base = K1 * (1 - B);
  const slope = (K1 * B) / average;
  for (let i = 0; i < list.length; i++) {
    const posting = list[i] as number;
    const place = placeIn(posting);
    const count = countIn(posting);
    const length = (lengths[place] as number) - 1;
    scores[place] = (scores[place] as number) + (weight * count) / (count + base + slope * length);
  }
}

/** The statistics are those of the whole collection, so a filter changes no chunk's score. */
export function rankByTerms(store: Store, terms: readonly string[], limit: number, allowed?: SlotFilter): Hit[] {
  const totals = readTotals(store);
  const lengths = readLengths(store);
  const scores = new Float64Array(lengths.length);
  for (const [term, repeats] of Map.groupBy(terms, (term) => term)) {
    const lists = readPostings(store, term);
    const holders = lists.reduce((sum, { list }) => sum + list.length, 0);
    const idf = Math.log(1 + (totals.chunks - holders + 0.5) / (holders + 0.5));
    const weight = repeats.length * idf * (K1 + 1);
    for (const { first, list } of lists)
      accumulate(scores.subarray(first), lengths.subarray(first), list, weight, totals.terms / totals.chunks);
  }
  const best = new Best(limit);
  for (let slot = 0; slot < scores.length; slot++) {
    const score = scores[slot] as number;
    if (score > 0 && (!allowed || allowed[slot])) best.offer(slot, score);
  }
  return best.hits();
}
