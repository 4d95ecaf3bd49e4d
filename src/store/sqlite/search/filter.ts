import type { SourceFilter } from '../../search-index.ts';
import type { Store } from '../store.ts';

/** 1 at each slot that may be ranked. */
export type SlotFilter = Uint8Array;

// No text holds the byte FF, so it sorts after every name that has the prefix.
const MATCHING = `key IN (
  SELECT sources.key FROM json_each(?) CROSS JOIN sources
  WHERE name BETWEEN value AND value || iif(substr(value, -1) = '/', x'FF', ''))`;

/** The condition of a filter, for a query on `sources`. */
export const condition = (within: SourceFilter | undefined): [sql: string, ...values: string[]] =>
  within ? [MATCHING, JSON.stringify(within.map((name) => name.toWellFormed()))] : ['TRUE'];

export function slotsWithin(store: Store, within: SourceFilter): SlotFilter {
  const [where, ...values] = condition(within);
  const [row] = store.query<{ slots: string | null }>(
    `SELECT group_concat(slots) AS slots FROM sources WHERE ${where}`,
    ...values,
  );
  const slots = JSON.parse(`[${row?.slots ?? ''}]`) as number[];
  const allowed = new Uint8Array(slots.reduce((last, slot) => Math.max(last, slot), -1) + 1);
  for (const slot of slots) allowed[slot] = 1;
  return allowed;
}
