import type { NewChunk } from '../../search-index.ts';
import type { Store } from '../store.ts';
import { isPosted, type Posted, post, unpost } from './postings.ts';
import { Slots } from './slots.ts';
import { addText, BODY, blankTexts, compactTexts, parseBody } from './texts.ts';
import { copyVectors, dropVectors } from './vectors.ts';

interface OldChunk {
  readonly slot: number;
  readonly content: string;
  readonly embedded: number;
}

interface Planned {
  readonly chunk: NewChunk<unknown>;
  /** The old chunk whose slot it takes over, and with that its vector. */
  readonly heir?: OldChunk;
  /** Whether that slot's postings are right for it already. */
  readonly posted: boolean;
  /** A slot that has the vector of the same content. */
  readonly twin?: number;
}

const contentOf = ({ context, text }: { context: string; text: string }) => `${context.length} ${context}${text}`;

function takeOut(store: Store, source: number): OldChunk[] {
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

function plan(store: Store, old: readonly OldChunk[], chunks: readonly NewChunk<unknown>[]) {
  // Those with a vector are claimed first, so a twin's slot is never one that is given up.
  const unclaimed = Map.groupBy(
    old.toReversed().sort((a, b) => a.embedded - b.embedded),
    ({ content }) => content,
  );
  const twins = new Map<string, number>();
  const planned = chunks.map((chunk): Planned => {
    if (old.length === 0) return { chunk, posted: false };
    const content = contentOf(chunk);
    const heir = unclaimed.get(content)?.pop();
    if (heir?.embedded) twins.set(content, heir.slot);
    const posted = !!heir && isPosted(store, { slot: heir.slot, terms: chunk.terms });
    return { chunk, heir, posted, twin: twins.get(content) };
  });
  return { planned, gone: [...unclaimed.values()].flat() };
}

function describeSource(store: Store, source: number, planned: readonly Planned[], slots: readonly number[]): void {
  const characters = planned.reduce((sum, { chunk }) => sum + chunk.text.length, 0);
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

function insert(store: Store, source: number, slot: number, { chunk, twin }: Planned): void {
  for (const { id } of store.query<{ id: number }>(
    'INSERT INTO chunks VALUES (NULL, ?, ?) RETURNING id',
    source,
    slot,
  )) {
    addText(store, id, chunk);
    if (twin === undefined) store.query('INSERT INTO unembedded VALUES (?)', id);
  }
}

/** Gives each source, by its key, these chunks in place of those that it has. Returns how many old ones are gone. */
export function replaceChunks(store: Store, sources: ReadonlyMap<number, readonly NewChunk<unknown>[]>): number {
  const plans = [...sources].map(([source, chunks]) => ({ source, ...plan(store, takeOut(store, source), chunks) }));
  const gone = plans.flatMap(({ gone }) => gone);
  const coming = plans.flatMap(({ planned }) => planned);
  const retermed = coming.flatMap(({ heir, posted }) => (heir && !posted ? [heir] : []));
  const slotsOf = (chunks: readonly OldChunk[]) => chunks.map(({ slot }) => slot);
  unpost(store, slotsOf([...gone, ...retermed]));
  dropVectors(store, slotsOf(gone.filter(({ embedded }) => embedded)));

  const slots = new Slots(store, coming.length);
  for (const { slot } of gone) slots.release(slot);
  const unposted: Posted[] = [];
  const copies: { from: number; to: number }[] = [];
  for (const { source, planned } of plans) {
    const taken = planned.map((one) => {
      const { chunk, heir, posted, twin } = one;
      const slot = heir?.slot ?? slots.take();
      slots.setLength(slot, chunk.terms.length);
      insert(store, source, slot, one);
      if (!posted) unposted.push({ slot, terms: chunk.terms });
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
