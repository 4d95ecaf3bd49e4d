import { head } from '../../lib/clip.ts';
import type { Words } from '../../protocol/index.ts';
import type { Scribe } from './scribe.ts';
import { sizeOfText } from './size.ts';

/** A longer message is sorted piece by piece, so that an instruction inside a long paste can stay without it. */
const LONGEST_PIECE = 500;
const MAX_REQUESTS = 8;
/** Models lose count in longer lists. */
const MAX_AT_ONCE = 150;
const NUMBER_TOKENS = 3;

/** Ends of a paragraph, a line, a sentence and a word, best first. */
const BREAKS = [/^.+\n\s*\n/s, /^.+\n/s, /^.+[.!?。](\s|$)/s, /^.+\s/s];

/** Joined, they are the text again. */
function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  let at = 0;
  while (text.length - at > LONGEST_PIECE) {
    const start = head(text.slice(at, at + LONGEST_PIECE + 1), LONGEST_PIECE);
    const piece = BREAKS.map((pattern) => pattern.exec(start)?.[0]).find((found) => found?.trim()) ?? start;
    pieces.push(piece);
    at += piece.length;
  }
  return [...pieces, text.slice(at)];
}

interface Piece {
  readonly text: string;
  standing?: boolean;
}

function* batchesOf(pieces: readonly Piece[], room: number): Generator<Piece[]> {
  let batch: Piece[] = [];
  let size = 0;
  for (const piece of pieces) {
    const own = sizeOfText(piece.text) + NUMBER_TOKENS;
    if (batch.length > 0 && (size + own > room || batch.length === MAX_AT_ONCE)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(piece);
    size += own;
  }
  if (batch.length > 0) yield batch;
}

/** Neighbours of one kind become one again. */
function rejoin({ turnId, hidden }: Words, pieces: readonly Piece[]): Words[] {
  const joined: Piece[] = [];
  for (const { text, standing } of pieces) {
    const before = joined.length > 0 && joined.at(-1)?.standing === standing ? joined.pop()?.text : '';
    joined.push({ text: before + text, standing });
  }
  return joined
    .filter(({ text }) => text.trim())
    .map(({ text, standing }) => ({ turnId, text: text.trim(), standing, hidden }));
}

/** Has the `fast` role sort the words that are not sorted yet. It only picks by number, so it can change none of them. */
export async function markStanding(all: readonly Words[], scribe: Scribe): Promise<Words[]> {
  const unsorted = all.filter(({ standing }) => standing === undefined);
  const split = new Map(unsorted.map((words) => [words, piecesOf(words.text).map((text): Piece => ({ text }))]));
  // Should the requests run out, it is the middles of the longest messages that go unsorted.
  const depth = (pieces: readonly Piece[], at: number) => Math.min(at, pieces.length - 1 - at);
  const queue = [...split.values()]
    .flatMap((pieces) => pieces.map((piece, at) => ({ piece, depth: Math.floor(depth(pieces, at) / 4) })))
    .sort((a, b) => a.depth - b.depth)
    .map(({ piece }) => piece);

  for (const batch of [...batchesOf(queue, scribe.room)].slice(0, MAX_REQUESTS)) {
    const picks = await scribe.pickStanding(batch.map(({ text }) => text));
    for (const [at, piece] of batch.entries()) piece.standing = picks?.[at];
  }
  return all.flatMap((words) => {
    const pieces = split.get(words);
    return pieces ? rejoin(words, pieces) : words;
  });
}
