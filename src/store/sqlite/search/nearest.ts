import { dot } from '../../../lib/ranking.ts';
import { Best, type Hit } from '../../top-k.ts';
import { checkQueryVector } from '../../vectors.ts';
import type { Store } from '../store.ts';
import { estimate } from './estimate.ts';
import type { SlotFilter } from './filter.ts';
import { slotIn, splitRecords } from './sketch.ts';
import { readVectors, type SketchCache } from './sketches.ts';
import { readTotals } from './totals.ts';

const READ_AT_ONCE = 512;

/** How many of the best estimates are scored exactly. Fewer dimensions give fewer bits, and so worse estimates. */
const shortlistSize = (limit: number, vectors: number, dimensions: number) =>
  Math.ceil(Math.max(400, 4 * limit, vectors / 250) * Math.max(1, 384 / dimensions));

export function rankByVector(
  store: Store,
  cache: SketchCache,
  query: Float32Array,
  { limit, exact, allowed }: { limit: number; exact?: boolean; allowed?: SlotFilter },
): readonly Hit[] {
  const totals = readTotals(store);
  if (totals.embedded === 0) return [];
  checkQueryVector(totals, query);
  const sketches = cache.current(store);
  let slots: number[];
  if (exact) {
    slots = [...sketches].flatMap((sketch) => splitRecords(sketch).map(slotIn));
    if (allowed) slots = slots.filter((slot) => allowed[slot]);
  } else {
    const shortlist = new Best(shortlistSize(limit, totals.embedded, query.length));
    estimate(sketches, query, shortlist, allowed);
    slots = shortlist.hits().map(({ slot }) => slot);
  }
  slots.sort((a, b) => a - b);
  const best = new Best(limit);
  for (let from = 0; from < slots.length; from += READ_AT_ONCE)
    for (const { slot, vector } of readVectors(store, slots.slice(from, from + READ_AT_ONCE)))
      best.offer(slot, dot(query, vector));
  return best.hits();
}
