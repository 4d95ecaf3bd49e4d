import { randomBytes } from 'node:crypto';
import { constants, cpSync, existsSync } from 'node:fs';
import {
  type Context,
  HeddleError,
  isGoing,
  Journal,
  type JournalEntry,
  type JournalEvent,
  picturesFolder,
  type RunRecord,
  readHistory,
  removeSession,
  sharedSnapshots,
} from 'heddle/pack';
import { copyNotes } from './pending-notes.ts';

// A fork holds copies of the turns, so it needs nothing of the original afterwards.

const newId = () => randomBytes(6).toString('hex');

export function checkForkable(turns: readonly RunRecord[]): void {
  const going = turns.find(({ status }) => isGoing(status));
  if (going)
    throw new HeddleError('run_busy', `Run ${going.id} is still going. Stop it first: heddle runs cancel ${going.id}`);
  const queued = turns.find(({ queued }) => queued);
  if (queued)
    throw new HeddleError(
      'invalid_input',
      `Run ${queued.id} worked in a worker's own checkout, which cannot be copied. Go on in its session, or start a new one.`,
    );
}

/** Only ids that no request shows are changed, so the model is sent the same bytes. Children travel inside their parent. */
async function copyOf(turn: RunRecord, sessionId: string, ids: ReadonlyMap<string, string>, journal: Journal) {
  const entries = await readHistory(journal, turn.id);
  const moved = <At extends { runId: string }>(at: At): At => ({ ...at, runId: ids.get(at.runId) ?? at.runId });
  function copy(event: JournalEvent): JournalEvent {
    if (event.type === 'compacted')
      return { ...event, from: event.from && moved(event.from), whole: moved(event.whole) };
    if (event.type !== 'run.started') return event;
    return { ...event, sessionId, inherited: { runId: event.inherited?.runId ?? turn.id, seq: entries.length } };
  }
  return {
    id: ids.get(turn.id) as string,
    entries: entries.map((entry): JournalEntry => ({ ...entry, event: copy(entry.event) })),
  };
}

/** Makes a session of some turns, oldest first, and gives its id. Consent that was given for their session stays there. */
export async function fork(turns: readonly RunRecord[], title: string, ctx: Context): Promise<string> {
  checkForkable(turns);
  const journal = await ctx.require(Journal);
  const id = newId();
  const ids = new Map(turns.map((turn) => [turn.id, newId()]));
  // What came from a file must not become trusted by being copied.
  const foreign = turns.slice(0, turns.findLastIndex(({ importedSeq }) => importedSeq !== undefined) + 1);
  try {
    const runs = await Promise.all(foreign.map((turn) => copyOf(turn, id, ids, journal)));
    if (foreign[0]) await journal.importSession({ id, title, runs }, foreign[0].workspace);
    for (const turn of turns.slice(foreign.length)) {
      ctx.signal.throwIfAborted();
      const copy = await copyOf(turn, id, ids, journal);
      await journal.release(await journal.create(copy.id, copy.entries));
    }
    await journal.renameSession(id, title);
    for (const [from, to] of ids)
      if (existsSync(picturesFolder(from, ctx)))
        cpSync(picturesFolder(from, ctx), picturesFolder(to, ctx), {
          recursive: true,
          mode: constants.COPYFILE_FICLONE,
        });
    await (await ctx.require(sharedSnapshots)).shareChanges(ids, ctx);
    if (turns[0]) copyNotes(turns[0].sessionId, id, ctx);
    return id;
  } catch (error) {
    await removeSession(id, ctx).catch(() => {});
    throw error;
  }
}
