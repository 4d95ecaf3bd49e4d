import { sum } from '../../lib/statistics.ts';
import type { Compaction, Position } from '../../protocol/index.ts';
import { picturesOf } from '../pictures/in-messages.ts';
import { loadOf } from '../pictures/limits.ts';
import type { ActiveRun } from '../run.ts';
import { openCompactionModel } from './compaction-model.ts';
import { type Entry, positionOf, userWordsIn } from './entries.ts';
import { clipStep, MIN_CLIP_LENGTH } from './shrink.ts';
import { BYTES_PER_TOKEN, longestThatFits, type MeasuredRequest, sizeOf } from './size.ts';
import { summarise } from './summarise.ts';
import { keepWords } from './user-words.ts';

/** Shares of the tokens that this turn's own fixed parts leave. With the user's words, they leave much free, so that compaction is rare. */
const SHARES = { recent: 0.15, newest: 0.45, summaries: 0.1, afterShrinking: 0.55 };
const MIN_AVAILABLE_TOKENS = 1500;
/** The share of a request's room for pictures that the whole messages may keep. */
const KEPT_PICTURES = 0.3;

/** By these factors, far fewer or far more tokens are available than were. */
const SHRINKAGE = 1.5;
const GROWTH = 1.2;

const sizeOfAll = (entries: readonly Entry[]) => sum(entries, ({ message }) => sizeOf(message));

/** The newest step, or else the answer that this turn's goal follows, or else the goal. From there on, all must stay. */
function newestOf(recent: readonly Entry[], runId: string): number {
  const step = recent.findLastIndex(({ message }) => message.role === 'assistant');
  const goal = recent.findIndex((entry) => entry.runId === runId && entry.index === 0);
  return step >= goal - 1 && step >= 0 ? step : Math.max(0, goal);
}

/** Where the whole messages begin, and how far to clip the first of them. */
function chooseRecent(
  recent: readonly Entry[],
  runId: string,
  available: number,
  share: number,
): { at: number; clip?: number } {
  let at = newestOf(recent, runId);
  const { message } = recent[at] as Entry;
  const max = SHARES.newest * available;
  if (message.role === 'assistant' && sizeOf(message) > max) {
    const fits = (length: number) => sizeOf(clipStep(message, length)) <= max;
    return { at, clip: longestThatFits(max * BYTES_PER_TOKEN, MIN_CLIP_LENGTH, fits) };
  }
  // This turn's goal and notes are counted apart.
  const cost = (entry: Entry) =>
    entry.runId === runId && entry.index >= 0 && entry.message.role === 'user' ? 0 : sizeOf(entry.message);
  let left = share * available - sum(recent.slice(at), cost);
  const hasFewPictures = (from: number) =>
    loadOf(recent.slice(from).flatMap(({ message }) => picturesOf(message))) <= KEPT_PICTURES;
  for (let entry = recent[at - 1]; entry && cost(entry) <= left && hasFewPictures(at - 1); entry = recent[--at - 1])
    left -= cost(entry);
  return { at };
}

/** Takes all before `to` out of view. The user's words are kept as they are, and the rest is summarised. */
async function summariseBefore(
  to: Position,
  before: Compaction,
  available: number,
  measured: MeasuredRequest,
  run: ActiveRun,
): Promise<Compaction> {
  const { conversation } = run;
  const { pinned, recent } = conversation.visible();
  const span = recent.slice(0, recent.length - conversation.visible(to).recent.length);
  // With nothing new to take out, what was kept may still be too much for a window that has become smaller.
  const from = span.length > 0 ? to : before.from;
  if (!from) return before;
  const said = [...pinned, ...span]
    .filter(({ runId, index }) => runId !== from.runId || index < 0)
    .flatMap((entry) => userWordsIn(entry).map((text) => ({ turnId: entry.label, text })));

  const model = await openCompactionModel(measured, run);
  const hasShrunk =
    measured.size - measured.fixed > SHRINKAGE * available || measured.refused !== conversation.compaction?.refused;
  const { words, dropped } = await keepWords([...before.words, ...said], { available, hasShrunk }, model);
  const summaries = await summarise(before.summaries, span, SHARES.summaries * available, model);
  return { ...before, from, words, room: available, omitted: before.omitted + dropped, summaries };
}

const sizeWith = async (compaction: Compaction, { conversation }: ActiveRun) =>
  sum(await conversation.messages(compaction), sizeOf);

async function record(compaction: Compaction, { size, fixed }: MeasuredRequest, run: ActiveRun): Promise<true> {
  const { conversation } = run;
  const after = conversation.toTokens(fixed + (await sizeWith(compaction, run)));
  run.log.record({ ...compaction, type: 'compacted', before: conversation.toTokens(size), after });
  return true;
}

/** Of what stays in view for all of this turn. */
const ownSize = ({ conversation, log: { runId } }: ActiveRun) =>
  sizeOfAll(conversation.visible({ runId, index: Infinity }).pinned);

/** Frees tokens in one large step: by shrinking old results if that is enough, else by summarising. With `all`, only the newest step stays. False if nothing can go. */
export async function compact(measured: MeasuredRequest, run: ActiveRun, { all = false } = {}): Promise<boolean> {
  const { size, fixed, refused, window } = measured;
  const { conversation } = run;
  const { runId } = run.log;
  const own = ownSize(run);
  // No request with this goal can fit, so nothing is given up for it.
  if (own > SHRINKAGE * window) return false;
  const available = Math.ceil(Math.max(measured.available - own, Math.min(MIN_AVAILABLE_TOKENS, (size - fixed) / 2)));
  const { recent } = conversation.visible();
  const { at, clip } = chooseRecent(recent, runId, available, all ? 0 : SHARES.recent);

  const before = conversation.compaction;
  const whole = positionOf(recent[at] as Entry);
  let next: Compaction = { words: [], omitted: 0, summaries: [], ...before, whole, clip, refused };
  if (all || (await sizeWith(next, run)) - own > SHARES.afterShrinking * available) {
    // An earlier turn that is cut in the middle keeps its goal in view, so one with a long goal goes whole.
    const isHeavy = whole.runId !== runId && sizeOfAll(conversation.visible(whole).pinned) > SHARES.recent * available;
    const start = isHeavy ? positionOf(recent.slice(at).find((entry) => entry.runId !== whole.runId) as Entry) : whole;
    next = await summariseBefore(
      start,
      isHeavy ? { ...next, whole: start, clip: undefined } : next,
      available,
      measured,
      run,
    );
  }
  const gains = (!all && next.from !== before?.from) || Math.ceil(fixed + (await sizeWith(next, run))) < size;
  return gains && record(next, measured, run);
}

/** Brings words back from the reserve, if far more tokens are available now than when they were chosen. */
export async function restore(before: Compaction, measured: MeasuredRequest, run: ActiveRun): Promise<boolean> {
  const available = Math.floor(measured.available - ownSize(run));
  if (available <= GROWTH * (before.room ?? Infinity)) return false;
  const { words, dropped } = await keepWords(before.words, { available }, await openCompactionModel(measured, run));
  return record({ ...before, words, room: available, omitted: before.omitted + dropped }, measured, run);
}
