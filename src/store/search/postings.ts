// The keyword index that both stores keep: terms as hashes, lists of the chunks that hold each, and BM25 over them.
// FTS5 would score every matching row: at 100,000 passages its p95 was 110 ms. This also ranks alike on both stores.

import { sum } from '../../lib/statistics.ts';
import { type Hit, TopK } from './top-k.ts';

/**
 * A term is stored as a hash of 53 bits, so that no word is left behind when postings move between pages. Among a
 * million terms, the odds that any two share one are about 1 in 20,000. It is part of both stores' formats.
 */
export function keyOf(term: string): number {
  let low = 0x811c9dc5;
  let high = term.length;
  for (let i = 0; i < term.length; i++) {
    const code = term.charCodeAt(i);
    low = mix(low ^ code);
    high = mix((high + Math.imul(code, 0x9e3779b1)) | 0);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The finaliser of MurmurHash3. */
function mix(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** In order, with repeats. */
export function keysOf(terms: readonly string[]): Float64Array {
  return new Float64Array(terms.map(keyOf)).sort();
}

/**
 * A chunk's slot is its number in the postings. Slots come in blocks, and a term has a list for each block, so a
 * block's size bounds what one change has to rewrite. A posting is a little-endian word: how often the term occurs,
 * above the slot's place in its block. A list has no order. In SQL, a block's number is the column `shelf`.
 */
export interface PostingFormat {
  /** A block has two to this power of slots. */
  readonly bits: number;
  /** Whether a second word gives the chunk's length, so that a ranking needs nothing but the lists. */
  readonly hasLengths: boolean;
}

export interface PostingList {
  readonly block: number;
  readonly words: Uint32Array;
}

/** The lists of these chunks, by block and then in order of term. `keys` are from `keysOf`. */
export function* listsOf(
  chunks: readonly { readonly slot: number; readonly keys: Float64Array }[],
  { bits, hasLengths }: PostingFormat,
): Generator<PostingList & { readonly term: number }> {
  const [size, maxCount] = [1 << bits, 0xffffffff >>> bits];
  for (const [block, members] of Map.groupBy(chunks, ({ slot }) => Math.floor(slot / size))) {
    const lists = new Map<number, number[]>();
    for (const { slot, keys } of members) {
      for (let from = 0, to = 0; from < keys.length; from = to) {
        const key = keys[from] as number;
        while (to < keys.length && keys[to] === key) to++;
        const list = lists.get(key) ?? [];
        if (list.length === 0) lists.set(key, list);
        list.push(Math.min(to - from, maxCount) * size + (slot % size));
        if (hasLengths) list.push(keys.length);
      }
    }
    for (const term of Float64Array.from(lists.keys()).sort())
      yield { block, term, words: new Uint32Array(lists.get(term) ?? []) };
  }
}

// A term adds `weight * count / (count + norm)` to the score of a chunk that has it `count` times.
const K1 = 1.2;
const B = 0.75;

/** A whole collection, so that a filter changes no chunk's score. */
export interface Corpus extends PostingFormat {
  readonly chunks: number;
  /** Of all chunks, with repeats. */
  readonly terms: number;
  /** By slot, from `normOf`, if the postings have no lengths. */
  readonly norms?: Float64Array;
  listsFor(term: number): readonly PostingList[];
}

export const normOf = (length: number, chunks: number, terms: number): number =>
  K1 * (1 - B + (B * length * chunks) / terms);

function accumulate(scores: Float64Array, { block, words }: PostingList, weight: number, corpus: Corpus): void {
  const { bits, chunks, terms, norms } = corpus;
  const [first, mask, step] = [block << bits, (1 << bits) - 1, norms ? 1 : 2];
  for (let i = 0; i < words.length; i += step) {
    const place = (words[i] as number) & mask;
    const count = (words[i] as number) >>> bits;
    const norm = norms ? (norms[first | place] as number) : normOf(words[i + 1] as number, chunks, terms);
    scores[place] = (scores[place] as number) + (weight * count) / (count + norm);
  }
}

function collect(scores: Float64Array, first: number, best: TopK, allowed: Uint8Array | undefined): void {
  for (let place = 0; place < scores.length; place++) {
    const score = scores[place] as number;
    if (score > best.floor && (!allowed || allowed[place])) best.offer(first + place, score);
  }
}

/** `allowedIn` gives 1 at each place of a block that may be ranked, and nothing if none may be. */
export function rankByBm25(
  corpus: Corpus,
  terms: readonly string[],
  limit: number,
  allowedIn?: (block: number) => Uint8Array | undefined,
): readonly Hit[] {
  const weighted = [...Map.groupBy(terms, keyOf)].flatMap(([term, { length: repeats }]) => {
    const lists = corpus.listsFor(term);
    const holders = sum(lists, ({ words }) => words.length) / (corpus.hasLengths ? 2 : 1);
    const weight = repeats * Math.log(1 + (corpus.chunks - holders + 0.5) / (holders + 0.5)) * (K1 + 1);
    return lists.map((list) => ({ list, weight }));
  });
  const best = new TopK(limit, 0);
  const scores = new Float64Array(1 << corpus.bits);
  for (const [block, lists] of [...Map.groupBy(weighted, ({ list }) => list.block)].sort(([a], [b]) => a - b)) {
    const allowed = allowedIn?.(block);
    if (allowedIn && !allowed) continue;
    scores.fill(0);
    for (const { list, weight } of lists) accumulate(scores, list, weight, corpus);
    collect(scores, block * scores.length, best, allowed);
  }
  return best.hits();
}
