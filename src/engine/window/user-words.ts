import * as z from 'zod';
import { renderPrompt } from '../../kernel/index.ts';
import { batchesOf } from '../../lib/batches.ts';
import { head } from '../../lib/clip.ts';
import { sum } from '../../lib/statistics.ts';
import { termsOf } from '../../lib/terms.ts';
import { userMessage, type Words } from '../../protocol/index.ts';
import type { CompactionModel } from './compaction-model.ts';
import { sizeOfText } from './size.ts';

// Chooses which of the user's own words outlive a compaction. Words are marked `standing`, as they are stored, if they
// are a persistent instruction: one that is meant to hold in later turns too.

/** A longer message is sorted piece by piece, so that an instruction inside a long paste can stay without it. */
const MAX_PIECE_LENGTH = 500;
const MAX_REQUESTS = 8;
/** Models lose count in longer lists. */
const MAX_PIECES_PER_REQUEST = 150;
const NUMBER_TOKENS = 3;

/** Ends of a paragraph, a line, a sentence and a word, best first. */
const BREAKS = [/^.+\n\s*\n/s, /^.+\n/s, /^.+[.!?。](\s|$)/s, /^.+\s/s];

/** Joined, they are the text again. */
function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  let at = 0;
  while (text.length - at > MAX_PIECE_LENGTH) {
    const start = head(text.slice(at, at + MAX_PIECE_LENGTH + 1), MAX_PIECE_LENGTH);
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

/** The numbers, from 1, of those pieces that are persistent instructions. */
const askForInstructions = (pieces: readonly Piece[], model: CompactionModel) =>
  model.attempt(
    'The standing instructions could not be picked out, so those turns stay while they fit',
    async (models, ctx) => {
      const list = pieces.map(({ text }, at) => `${at + 1}. ${text.replace(/\s+/g, ' ')}`).join('\n');
      const { value } = await models.structured('fast', {
        system: await renderPrompt(ctx, 'standing.system'),
        messages: [userMessage(list)],
        schema: z.object({ standing: z.array(z.int()).meta({ ifLocal: { maxItems: pieces.length } }) }),
      });
      return new Set(value.standing);
    },
  );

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
async function classify(all: readonly Words[], model: CompactionModel): Promise<Words[]> {
  const unsorted = all.filter(({ standing }) => standing === undefined);
  const split = new Map(unsorted.map((words) => [words, piecesOf(words.text).map((text): Piece => ({ text }))]));
  // Should the requests run out, it is the middles of the longest messages that go unsorted.
  const depth = (pieces: readonly Piece[], at: number) => Math.min(at, pieces.length - 1 - at);
  const queue = [...split.values()]
    .flatMap((pieces) => pieces.map((piece, at) => ({ piece, depth: Math.floor(depth(pieces, at) / 4) })))
    .sort((a, b) => a.depth - b.depth)
    .map(({ piece }) => piece);

  const sizeOf = ({ text }: Piece) => sizeOfText(text) + NUMBER_TOKENS;
  const batches = [...batchesOf(queue, { maxItems: MAX_PIECES_PER_REQUEST, maxSize: model.maxTokens, sizeOf })];
  for (const batch of batches.slice(0, MAX_REQUESTS)) {
    const picked = await askForInstructions(batch, model);
    for (const [at, piece] of batch.entries()) piece.standing = picked?.has(at + 1);
  }
  return all.flatMap((words) => {
    const pieces = split.get(words);
    return pieces ? rejoin(words, pieces) : words;
  });
}

const sizeOfWords = ({ turnId, text }: Words) => sizeOfText(`[${turnId}] ${text}\n`);

/** Of the same words, the latest are kept, since an instruction may have been changed and changed back. */
function withoutRepeats(all: readonly Words[]): Words[] {
  const latest = new Map<string, Words>();
  for (const words of all) {
    const standing = latest.get(words.text)?.standing ?? words.standing;
    latest.delete(words.text);
    latest.set(words.text, { ...words, standing });
  }
  return [...latest.values()];
}

/** From 0 to 1: how little of each message is said again in later ones. */
function distinctness(all: readonly Words[]): Map<Words, number> {
  const later = new Map<string, number>();
  return new Map(
    all.toReversed().map((words) => {
      const terms = [...new Set(termsOf(words.text))];
      const score = sum(terms, (term) => 1 / (1 + (later.get(term) ?? 0))) / (terms.length || 1);
      for (const term of terms) later.set(term, (later.get(term) ?? 0) + 1);
      return [words, score];
    }),
  );
}

/** Of the available tokens: what the user's words usually get, and the most that instructions among them may take. */
const SHARES = { usual: 0.2, max: 0.4 };

/** What is held in reserve is stored with each compaction. */
const RESERVE_TOKENS = 10_000;

/**
 * Picks the user's words that stay in view. All do while they fit in the `usual` share. Past that, persistent
 * instructions come first and then what no model has sorted, and these may take the `max`. Of one kind, a very long
 * message goes first, then the one that later messages repeat most, then the oldest. If the window `hasShrunk`,
 * perhaps not for long, ordinary words are held in reserve too.
 */
export async function keepWords(
  given: readonly Words[],
  { available, hasShrunk = false }: { available: number; hasShrunk?: boolean },
  model: CompactionModel,
): Promise<{ words: Words[]; dropped: number }> {
  const [usual, max] = [SHARES.usual * available, SHARES.max * available];
  const unique = withoutRepeats(given);
  if (sum(unique, sizeOfWords) <= usual)
    return { words: unique.map((words) => ({ ...words, hidden: undefined })), dropped: 0 };

  const all = await classify(unique, model);
  const kind = ({ standing }: Words) => (standing ? 0 : standing === undefined ? 1 : 2);
  const isLong = (words: Words) => Number(sizeOfWords(words) > usual / 4);
  const ranked = [...distinctness(all)].sort(([a, x], [b, y]) => kind(a) - kind(b) || isLong(a) - isLong(b) || y - x);

  const kept = new Map<Words, Words>();
  let [shown, reserved] = [0, 0];
  for (const [words] of ranked) {
    const size = sizeOfWords(words);
    const isOrdinary = words.standing === false;
    if (shown + size <= (isOrdinary ? usual : max)) {
      shown += size;
      kept.set(words, { ...words, hidden: undefined });
    } else if ((!isOrdinary || hasShrunk || words.hidden) && reserved + size <= RESERVE_TOKENS) {
      reserved += size;
      kept.set(words, { ...words, hidden: true });
    }
  }
  return { words: all.flatMap((words) => kept.get(words) ?? []), dropped: all.length - kept.size };
}
