// Replaces a source's chunks, and keeps the slots, postings and vectors of those that stay the same.

import { sum } from '../../../lib/statistics.ts';
import { keysOf } from '../../search/postings.ts';
import { bodyOf, parseBody } from '../../search/rows.ts';
import type { NewChunk } from '../../search-index.ts';
import type { Database } from '../database.ts';
import { isPosted, type Posted, post, Slots, unpost } from './postings.ts';
import { addToTotal, BODY, readTotals } from './schema.ts';
import { copyVectors, dropVectors } from './vectors.ts';

// When SQLite moves rows between pages it can leave copies behind, which even `secure_delete` never clears. It moves
// none in a table that is only added to at its end and overwritten at the same size. So a removed text is blanked where
// it lies, and the table is copied afresh once it is mostly blanks.

/** About what a row takes beyond its text. */
const ROW_BYTES = 64;

function blankTexts(store: Database, source: number): void {
  const rows = store.query<{ bytes: number }>(
    `UPDATE texts SET body = zeroblob(length(body)) WHERE id IN (SELECT id FROM chunks WHERE source = ?)
     RETURNING length(body) AS bytes`,
    source,
  );
  const blanked = sum(rows, ({ bytes }) => bytes);
  addToTotal(store, 'blanked', blanked);
}

function compactTexts(store: Database): void {
  const { blanked, characters, chunks } = readTotals(store);
  if (blanked <= characters + chunks * ROW_BYTES) return;
  store.query('CREATE TABLE fresh (id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT');
  store.query('INSERT INTO fresh SELECT id, body FROM chunks CROSS JOIN texts USING (id) ORDER BY chunks.id');
  store.query('DROP TABLE texts');
  store.query('ALTER TABLE fresh RENAME TO texts');
  addToTotal(store, 'blanked', -blanked);
}

interface OldChunk {
  readonly slot: number;
  readonly content: string;
  readonly embedded: number;
}

interface Planned {
  readonly chunk: NewChunk<unknown>;
  readonly keys: Float64Array;
  /** The old chunk whose slot it takes over, and with that its vector. */
  readonly predecessor?: OldChunk;
  /** Whether that slot's postings are right for it already. */
  readonly posted: boolean;
  /** A slot that has the vector of the same content. */
  readonly twin?: number;
}

const contentOf = ({ context, text }: { context: string; text: string }) => `${context.length} ${context}${text}`;

function takeOut(store: Database, source: number): OldChunk[] {
  const old = store
    .query<{ slot: number; body: string; embedded: number }>(
      `SELECT slot, ${BODY}, id NOT IN unembedded AS embedded FROM chunks CROSS JOIN texts USING (id) WHERE source = ? ORDER BY id`,
      source,
    )
    .map(({ slot, body, embedded }) => ({ slot, content: contentOf(parseBody(body)), embedded }));
  if (old.length === 0) return old;
  blankTexts(store, source);
  store.query('DELETE FROM unembedded WHERE id IN (SELECT id FROM chunks WHERE source = ?)', source);
  store.query('DELETE FROM chunks WHERE source = ?', source);
  return old;
}

function plan(store: Database, old: readonly OldChunk[], chunks: readonly NewChunk<unknown>[]) {
  // Those with a vector are claimed first, so a twin's slot is never one that is given up.
  const unclaimed = Map.groupBy(
    old.toReversed().sort((a, b) => a.embedded - b.embedded),
    ({ content }) => content,
  );
  const twins = new Map<string, number>();
  const planned = chunks.map((chunk): Planned => {
    const keys = keysOf(chunk.terms);
    if (old.length === 0) return { chunk, keys, posted: false };
    const content = contentOf(chunk);
    const predecessor = unclaimed.get(content)?.pop();
    if (predecessor?.embedded) twins.set(content, predecessor.slot);
    const posted = !!predecessor && isPosted(store, { slot: predecessor.slot, keys });
    return { chunk, keys, predecessor, posted, twin: twins.get(content) };
  });
  return { planned, gone: [...unclaimed.values()].flat() };
}

function describeSource(store: Database, source: number, planned: readonly Planned[], slots: readonly number[]): void {
  const characters = sum(planned, ({ chunk }) => chunk.text.length);
  store.query(
    `UPDATE totals SET (chunks, characters) =
       (SELECT totals.chunks + ? - chunks, totals.characters + ? - characters FROM sources WHERE key = ?)`,
    planned.length,
    characters,
    source,
  );
  store.query(
    'UPDATE sources SET chunks = ?, characters = ?, slots = ? WHERE key = ?',
    planned.length,
    characters,
    slots.join() || null,
    source,
  );
}

/** Gives each source, by its key, these chunks in place of those that it has. Returns how many old ones are gone. */
export function replaceChunks(store: Database, sources: ReadonlyMap<number, readonly NewChunk<unknown>[]>): number {
  const plans = [...sources].map(([source, chunks]) => ({ source, ...plan(store, takeOut(store, source), chunks) }));
  const gone = plans.flatMap(({ gone }) => gone);
  const coming = plans.flatMap(({ planned }) => planned);
  const retermed = coming.flatMap(({ predecessor, posted }) => (predecessor && !posted ? [predecessor] : []));
  const slotsOf = (chunks: readonly OldChunk[]) => chunks.map(({ slot }) => slot);
  unpost(store, slotsOf([...gone, ...retermed]));
  dropVectors(store, slotsOf(gone.filter(({ embedded }) => embedded)));

  const slots = new Slots(store, coming.length);
  for (const { slot } of gone) slots.release(slot);
  const unposted: Posted[] = [];
  const copies: { from: number; to: number }[] = [];
  for (const { source, planned } of plans) {
    const taken = planned.map(({ chunk, keys, predecessor, posted, twin }) => {
      const slot = predecessor?.slot ?? slots.take();
      slots.setLength(slot, keys.length);
      const [{ id = 0 } = {}] = store.query<{ id: number }>(
        'INSERT INTO chunks VALUES (NULL, ?, ?) RETURNING id',
        source,
        slot,
      );
      store.query('INSERT INTO texts VALUES (?, ?)', id, Buffer.from(bodyOf(chunk)));
      if (twin === undefined) store.query('INSERT INTO unembedded VALUES (?)', id);
      if (!posted) unposted.push({ slot, keys });
      if (twin !== undefined && twin !== slot) copies.push({ from: twin, to: slot });
      return slot;
    });
    describeSource(store, source, planned, taken);
  }
  slots.save();
  post(store, unposted);
  copyVectors(store, copies);
  compactTexts(store);
  return gone.length;
}
