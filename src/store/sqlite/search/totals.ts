import type { SourceFilter, Totals } from '../../search-index.ts';
import type { Store } from '../store.ts';
import { condition } from './filter.ts';

interface StoredTotals {
  readonly chunks: number;
  readonly characters: number;
  readonly terms: number;
  /** The bytes of removed texts that still take room. */
  readonly blanked: number;
  readonly embedded: number;
  /** These two mean something only while there is a vector. */
  readonly embedder: string | null;
  readonly dimensions: number | null;
  /** Rises with every change, and so tells a process that what it has kept in memory is out of date. */
  readonly revision: number;
  /** The collection's, of which its file's name is only a digest. It is recorded when the collection is opened. */
  readonly name: string | null;
}

export const readTotals = (store: Store): StoredTotals =>
  store.query<StoredTotals>('SELECT * FROM totals')[0] as StoredTotals;

export function addToTotal(
  store: Store,
  name: Exclude<keyof StoredTotals, 'embedder' | 'dimensions' | 'name'>,
  amount: number,
) {
  store.query(`UPDATE totals SET ${name} = ${name} + ?`, amount);
}

type Counts = Omit<Totals, 'embedder'>;

export function totalsWithin(store: Store, within: SourceFilter): Counts {
  const [where, ...values] = condition(within);
  const waiting = 'SELECT count(*) FROM chunks WHERE source = key AND id IN unembedded';
  return store.query<Counts>(
    `SELECT total(chunks) AS chunks, total(characters) AS characters,
       total(chunks - iif(EXISTS (SELECT 1 FROM unembedded), (${waiting}), 0)) AS embedded
     FROM sources WHERE ${where}`,
    ...values,
  )[0] as Counts;
}
