import { termsOf } from '../../lib/terms.ts';
import type { Words } from '../../protocol/index.ts';
import type { Scribe } from './scribe.ts';
import { sizeOfText, sum } from './size.ts';
import { markStanding } from './standing.ts';

const sizeOfWords = ({ turnId, text }: Words) => sizeOfText(`[${turnId}] ${text}\n`);

/** Of the same words, the latest stand, since an instruction may have been changed and changed back. */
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

export interface Shares {
  readonly usual: number;
  readonly most: number;
  /** There is far less room than there was, and perhaps not for long. */
  readonly isSqueezed: boolean;
}

/** What is held in reserve is stored with each compaction. */
const RESERVE_TOKENS = 10_000;

/**
 * Picks the user's words that stay in view. All do while they fit in the `usual` share. Past that, standing
 * instructions come first and then what no model has sorted, and these may take the `most`. Of one kind, a very long
 * message goes first, then the one that later messages repeat most, then the oldest.
 */
export async function keepWords(
  given: readonly Words[],
  { usual, most, isSqueezed }: Shares,
  scribe: Scribe,
): Promise<{ words: Words[]; dropped: number }> {
  const unique = withoutRepeats(given);
  if (sum(unique, sizeOfWords) <= usual)
    return { words: unique.map((words) => ({ ...words, hidden: undefined })), dropped: 0 };

  const all = await markStanding(unique, scribe);
  const kind = ({ standing }: Words) => (standing ? 0 : standing === undefined ? 1 : 2);
  const isLong = (words: Words) => Number(sizeOfWords(words) > usual / 4);
  const ranked = [...distinctness(all)].sort(([a, x], [b, y]) => kind(a) - kind(b) || isLong(a) - isLong(b) || y - x);

  const kept = new Map<Words, Words>();
  let [shown, reserved] = [0, 0];
  for (const [words] of ranked) {
    const size = sizeOfWords(words);
    const isOrdinary = words.standing === false;
    if (shown + size <= (isOrdinary ? usual : most)) {
      shown += size;
      kept.set(words, { ...words, hidden: undefined });
    } else if ((!isOrdinary || isSqueezed || words.hidden) && reserved + size <= RESERVE_TOKENS) {
      reserved += size;
      kept.set(words, { ...words, hidden: true });
    }
  }
  return { words: all.flatMap((words) => kept.get(words) ?? []), dropped: all.length - kept.size };
}
