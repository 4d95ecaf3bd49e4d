import type { Compaction, Position } from '../../protocol/index.ts';
import type { ActiveRun } from '../run.ts';
import { type Entry, positionOf, userWordsIn } from './entries.ts';
import type { Measured } from './room.ts';
import { Scribe } from './scribe.ts';
import { clipStep } from './shrink.ts';
import { BYTES_A_TOKEN, longestThatFits, sizeOf, sum } from './size.ts';
import { summarise } from './summarise.ts';
import { keepWords } from './words.ts';

/** Shares of the room that this turn's own fixed parts leave. Together they leave much of it free, so that compaction is rare. */
const SHARES = { recent: 0.15, newest: 0.45, words: 0.2, standing: 0.4, summaries: 0.1, afterShrinking: 0.55 };
const MIN_ROOM = 1500;
const SHORTEST_CLIP = 200;

/** By these factors, room has become much less or much more than it was. */
const SQUEEZE = 1.5;
const GROWTH = 1.2;

const sharesOf = (room: number, isSqueezed: boolean) => ({
  usual: SHARES.words * room,
  most: SHARES.standing * room,
  isSqueezed,
});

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
  room: number,
  share: number,
): { at: number; clip?: number } {
  let at = newestOf(recent, runId);
  const { message } = recent[at] as Entry;
  const most = SHARES.newest * room;
  if (message.role === 'assistant' && sizeOf(message) > most) {
    const fits = (length: number) => sizeOf(clipStep(message, length)) <= most;
    return { at, clip: longestThatFits(most * BYTES_A_TOKEN, SHORTEST_CLIP, fits) };
  }
  // This turn's goal and notes have room of their own.
  const cost = (entry: Entry) =>
    entry.runId === runId && entry.index >= 0 && entry.message.role === 'user' ? 0 : sizeOf(entry.message);
  let left = share * room - sum(recent.slice(at), cost);
  for (let entry = recent[at - 1]; entry && cost(entry) <= left; entry = recent[--at - 1]) left -= cost(entry);
  return { at };
}

/** Takes all before `to` out of view. The user's words are kept as they are, and the rest is summarised. */
async function cut(
  to: Position,
  before: Compaction,
  room: number,
  measured: Measured,
  run: ActiveRun,
): Promise<Compaction> {
  const { conversation } = run;
  const { pinned, recent } = conversation.sight();
  const span = recent.slice(0, recent.length - conversation.sight(to).recent.length);
  // With nothing new to take out, what was kept may still be too much for a window that has become smaller.
  const from = span.length > 0 ? to : before.from;
  if (!from) return before;
  const said = [...pinned, ...span]
    .filter(({ runId, index }) => runId !== from.runId || index < 0)
    .flatMap((entry) => userWordsIn(entry).map((text) => ({ turnId: entry.label, text })));

  const scribe = await Scribe.open(measured, run);
  const isSqueezed =
    measured.size - measured.fixed > SQUEEZE * room || measured.refused !== conversation.compaction?.refused;
  const { words, dropped } = await keepWords([...before.words, ...said], sharesOf(room, isSqueezed), scribe);
  const summaries = await summarise(before.summaries, span, SHARES.summaries * room, scribe);
  return { ...before, from, words, room, omitted: before.omitted + dropped, summaries };
}

const sizeWith = async (compaction: Compaction, { conversation }: ActiveRun) =>
  sum(await conversation.messages(compaction), sizeOf);

async function record(compaction: Compaction, { size, fixed }: Measured, run: ActiveRun): Promise<true> {
  const counted = (estimate: number) => Math.ceil(estimate * run.conversation.density);
  const after = counted(fixed + (await sizeWith(compaction, run)));
  run.log.record({ ...compaction, type: 'compacted', before: counted(size), after });
  return true;
}

/** Of what stays in view for all of this turn. */
const ownSize = ({ conversation, log: { runId } }: ActiveRun) =>
  sizeOfAll(conversation.sight({ runId, index: Infinity }).pinned);

/** Makes room in one large step: by shrinking old results if that is enough, else by summarising. With `all`, only the newest step stays. False if nothing can go. */
export async function compact(measured: Measured, run: ActiveRun, { all = false } = {}): Promise<boolean> {
  const { size, fixed, refused, window } = measured;
  const { conversation } = run;
  const { runId } = run.log;
  const own = ownSize(run);
  // No request with this goal can fit, so nothing is given up for it.
  if (own > SQUEEZE * window) return false;
  const room = Math.ceil(Math.max(measured.room - own, Math.min(MIN_ROOM, (size - fixed) / 2)));
  const { recent } = conversation.sight();
  const { at, clip } = chooseRecent(recent, runId, room, all ? 0 : SHARES.recent);

  const before = conversation.compaction;
  const whole = positionOf(recent[at] as Entry);
  let next: Compaction = { words: [], omitted: 0, summaries: [], ...before, whole, clip, refused };
  if (all || (await sizeWith(next, run)) - own > SHARES.afterShrinking * room) {
    // An earlier turn that is cut in the middle keeps its goal in view, so one with a long goal goes whole.
    const isHeavy = whole.runId !== runId && sizeOfAll(conversation.sight(whole).pinned) > SHARES.recent * room;
    const start = isHeavy ? positionOf(recent.slice(at).find((entry) => entry.runId !== whole.runId) as Entry) : whole;
    next = await cut(start, isHeavy ? { ...next, whole: start, clip: undefined } : next, room, measured, run);
  }
  const gains = (!all && next.from !== before?.from) || Math.ceil(fixed + (await sizeWith(next, run))) < size;
  return gains && record(next, measured, run);
}

/** Brings words back from the reserve, if there is now much more room than when they were chosen. */
export async function restore(before: Compaction, measured: Measured, run: ActiveRun): Promise<boolean> {
  const room = Math.floor(measured.room - ownSize(run));
  if (room <= GROWTH * (before.room ?? Infinity)) return false;
  const { words, dropped } = await keepWords(before.words, sharesOf(room, false), await Scribe.open(measured, run));
  return record({ ...before, words, room, omitted: before.omitted + dropped }, measured, run);
}
