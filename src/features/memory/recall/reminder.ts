import { CurrentRun, Journal, type RunHooks } from 'heddle/pack';
import { isIdentifier, termsOf } from '../../../lib/terms.ts';
import { catchUpOnNewest } from './indexing.ts';
import { AS_DATA, presentAll } from './passages.ts';
import { fill } from './search/fit-budget.ts';
import { openRecallIndex, type Pages, type Piece, pagesIn } from './storage.ts';

// After a compaction, brings back the passages of a session that bear on a new message.

/** A term that more of the session's pieces have than this says nothing about which one is meant. */
const MAX_HOLDERS = 8;
/** A piece must have this share of the message's telling terms, and of all of its terms too unless it has `MANY`. */
const MIN_SHARE = 1 / 3;
const MANY = 3;
const MAX_TERMS = 40;
const MAX_HITS = 3;

const INTRODUCTION = `Earlier passages of this session that may bear on the message, oldest first. ${AS_DATA}`;
const QUESTION = /[?？؟]/;

/** The pieces that share enough of a message's rare terms, each with its share. */
async function relevant(goal: string, terms: readonly string[], pages: Pages, sessionId: string) {
  const holders = new Map<string, number[]>();
  for (const term of terms) {
    const found = await pages.matching([term], { limit: MAX_HOLDERS + 1, within: [pagesIn(sessionId)] });
    if (found.length <= MAX_HOLDERS)
      holders.set(
        term,
        found.map(({ id }) => id),
      );
  }
  const pieces = await pages.chunks([...new Set([...holders.values()].flat())]);
  return pieces.flatMap((piece) => {
    const own = new Set(termsOf(piece.text));
    const shared = terms.filter((term) => own.has(term));
    const telling = shared.filter((term) => holders.has(term));
    const share = telling.length / holders.size;
    // One word in common is chance, unless it is what a question asks about.
    const isChance = shared.length === 1 && !(QUESTION.test(goal) && /\p{L}/u.test(shared.join('')));
    const isAbout = telling.length >= MANY || (!isChance && shared.length / terms.length >= MIN_SHARE);
    return telling.some(isIdentifier) || (isAbout && share >= MIN_SHARE) ? { piece, pages, share } : [];
  });
}

/** A question is of little use without its answer. */
async function withAnswer(piece: Piece, pages: Pages): Promise<Piece[]> {
  if (piece.where.tool || !QUESTION.test(piece.text)) return [piece];
  const page = await pages.chunksOf([piece.source]);
  const reply = page.find(({ where }) => where.order > piece.where.order && where.speaker !== piece.where.speaker);
  return reply ? [piece, reply] : [piece];
}

export const remind: Required<RunHooks>['reminder'] = async ({ goal, room, isInView }, ctx) => {
  const run = ctx.bound(CurrentRun);
  const all = [...new Set(termsOf(goal))];
  if (!run || all.length === 0 || (all.length === 1 && !QUESTION.test(goal))) return undefined;
  const terms = [...new Set([...all.filter(isIdentifier), ...all])].slice(0, MAX_TERMS);

  // A queued run is filed under the workspace that it was queued in, not under its checkout.
  const [record] = await (await ctx.require(Journal)).list({ idPrefix: run.runId });
  const index = await openRecallIndex(record ? record.workspace : ctx.place.workspace, ctx);
  await catchUpOnNewest(index, run, ctx);
  const found = await Promise.all([index.said, index.done].map((pages) => relevant(goal, terms, pages, run.sessionId)));
  const isOutOfView = ({ text, where }: Piece) =>
    where.runId !== run.runId && text.trim() !== goal.trim() && !isInView(text.trim());
  const best = found
    .flat()
    .filter(({ piece }) => isOutOfView(piece))
    .sort((a, b) => b.share - a.share || Date.parse(b.piece.where.at) - Date.parse(a.piece.where.at))
    .slice(0, MAX_HITS);
  const pieces = (await Promise.all(best.map(({ piece, pages }) => withAnswer(piece, pages))))
    .flat()
    .filter(isOutOfView);

  const { passages, timeline } = fill(pieces, { text: room, shown: room - INTRODUCTION.length }, terms);
  return passages.length > 0 ? presentAll(INTRODUCTION, { passages, timeline }) : undefined;
};
