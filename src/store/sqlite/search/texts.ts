import type { Chunk, NewChunk } from '../../search-index.ts';
import type { Store } from '../store.ts';
import { addToTotal, readTotals } from './totals.ts';

// When SQLite moves rows between pages it can leave copies behind, which even `secure_delete` never clears. It moves
// none in a table that is only added to at its end and overwritten at the same size. So a removed text is blanked where
// it lies, and the table is copied afresh once it is mostly blanks.

/** About what a row takes beyond its text. */
const ROW_BYTES = 64;

type Body = Omit<Chunk<unknown>, 'id' | 'source'>;

/** As JSON, which keeps a NUL or half a surrogate pair. */
export function addText(store: Store, id: number, { text, context, where }: NewChunk<unknown>): void {
  store.query('INSERT INTO texts VALUES (?, ?)', id, Buffer.from(JSON.stringify([text, context, where])));
}

/** What to select from `texts` for `parseBody`. */
export const BODY = 'CAST(body AS TEXT) AS body';

export function parseBody(body: string): Body {
  const [text, context, where] = JSON.parse(body) as [string, string, unknown];
  return { text, context, where };
}

export function blankTexts(store: Store, source: number): void {
  const rows = store.query<{ bytes: number }>(
    `UPDATE texts SET body = zeroblob(length(body)) WHERE id IN (SELECT id FROM chunks WHERE source = ?)
     RETURNING length(body) AS bytes`,
    source,
  );
  addToTotal(
    store,
    'blanked',
    rows.reduce((sum, { bytes }) => sum + bytes, 0),
  );
}

export function compactTexts(store: Store): void {
  const { blanked, characters, chunks } = readTotals(store);
  if (blanked <= characters + chunks * ROW_BYTES) return;
  store.query('CREATE TABLE fresh (id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT');
  store.query('INSERT INTO fresh SELECT id, body FROM chunks CROSS JOIN texts USING (id) ORDER BY chunks.id');
  store.query('DROP TABLE texts');
  store.query('ALTER TABLE fresh RENAME TO texts');
  addToTotal(store, 'blanked', -blanked);
}
