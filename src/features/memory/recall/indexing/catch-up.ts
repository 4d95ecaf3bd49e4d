import { setImmediate } from 'node:timers/promises';
import { type Context, type CurrentRun, Journal, type RunRecord, Secrets } from 'heddle/pack';
import { type Archive, fingerprint, lock, type Mark, markOf, marksIn, pagesOf, readMarks } from '../archive.ts';
import { removeRuns } from './forget.ts';
import { paginate, RECIPE } from './pages.ts';
import { type Utterance, utterancesOf } from './utterances.ts';

/** Runs that are stored in one transaction. */
const BATCH = 100;
const NEWEST = 4;

const keyOf = ({ role, text }: Utterance) => fingerprint(`${role} ${text.trim()}`);

/** A session that is searched by itself must hold all of its own history. */
const isCurrent = (run: RunRecord, mark: Mark | undefined, sessionId: string | undefined) =>
  mark?.recipe === RECIPE && mark.seq === run.seq && !(mark.borrows && sessionId !== undefined);

/** Leaves out the messages of a caller's history that another run holds. */
function withoutRepeats(run: RunRecord, said: readonly Utterance[], marks: ReadonlyMap<string, Mark>) {
  const here = new Set<string>();
  const anywhere = new Set<string>();
  const own = markOf(run);
  const session = marksIn(run.sessionId);
  for (const [name, { holds }] of said.some(({ mayRepeat }) => mayRepeat) ? marks : []) {
    for (const key of name === own ? [] : holds) {
      anywhere.add(key);
      if (name.startsWith(session)) here.add(key);
    }
  }
  const isRepeat = (one: Utterance) => one.mayRepeat && anywhere.has(keyOf(one));
  return {
    kept: said.filter((one) => !isRepeat(one)),
    borrows: said.some((one) => isRepeat(one) && !here.has(keyOf(one))),
  };
}

/** The caller holds the lock. `runs` are oldest first, and `marks` are those of the session or of the workspace. */
async function indexRuns(archive: Archive, runs: readonly RunRecord[], sessionId: string | undefined, ctx: Context) {
  const journal = await ctx.require(Journal);
  const marks = await readMarks(archive, runs.map(markOf));
  const secrets = await ctx.require(Secrets);
  let hasAllMarks = false;
  for (let start = 0; start < runs.length; start += BATCH) {
    const changes = [];
    for (const run of runs.slice(start, start + BATCH)) {
      await setImmediate(undefined, { signal: ctx.signal });
      const name = markOf(run);
      const old = marks.get(name);
      const entries = isCurrent(run, old, sessionId) ? [] : await journal.read(run.id);
      const seq = entries.at(-1)?.seq;
      if (seq === undefined) continue;
      if (old && old.recipe !== RECIPE) await removeRuns(archive, [name]);

      const utterances = utterancesOf(run, entries).map((one) => ({ ...one, text: secrets.hide(one.text) }));
      const { said = [], done = [] } = Object.groupBy(utterances, ({ role }) => (role === 'tool' ? 'done' : 'said'));
      if (!hasAllMarks && said.some(({ mayRepeat }) => mayRepeat)) {
        for (const [other, mark] of await readMarks(archive, [marksIn(sessionId)]))
          if (!marks.has(other)) marks.set(other, mark);
        hasAllMarks = true;
      }
      const { kept, borrows } = withoutRepeats(run, said, marks);
      const facts = { recipe: RECIPE, seq, holds: kept.map(keyOf), borrows };
      marks.set(name, facts);
      changes.push({ mark: { name, facts }, said: paginate(kept, pagesOf(name)), done: paginate(done, pagesOf(name)) });
    }
    const done = changes.flatMap((change) => change.done);
    if (done.length > 0) await archive.done.put(await withoutStored(done, archive));
    // The marks go last, so that a kill leaves the run to be indexed again.
    await archive.marks.put(changes.flatMap(({ said, mark }) => [...said, mark]));
  }
}

/** Calls and results are only ever added, so a page that has as many pieces as before is the same. */
async function withoutStored(pages: ReturnType<typeof paginate>, { done }: Archive) {
  const stored = new Map((await done.sources(pages.map(({ name }) => name))).map(({ name, chunks }) => [name, chunks]));
  return pages.filter(({ name, chunks }) => stored.get(name) !== chunks.length);
}

/** Makes the archive agree with the journals, for one session or for all. */
export async function catchUp(archive: Archive, sessionId: string | undefined, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  using _lock = await lock(archive.workspace, ctx);
  const runs = (await journal.list({ workspace: archive.workspace, sessionId })).toReversed();
  const names = new Set(runs.map(markOf));
  let marks = await readMarks(archive, [marksIn(sessionId)]);
  const gone = [...marks.keys()].filter((name) => !names.has(name));
  if (gone.length > 0) {
    await removeRuns(archive, gone);
    marks = await readMarks(archive, [marksIn(sessionId)]);
  }
  const behind = runs.filter((run) => !isCurrent(run, marks.get(markOf(run)), sessionId));
  await indexRuns(archive, behind, sessionId, ctx);
}

/** Goes back through a session's earlier turns only as far as one that is indexed, so it costs the same at any length. */
export async function catchUpOnNewest(archive: Archive, { runId, sessionId }: CurrentRun, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  using _lock = await lock(archive.workspace, ctx);
  const behind: RunRecord[] = [];
  for (let before: string | undefined = runId; before; ) {
    const runs: RunRecord[] = await journal.list({ workspace: archive.workspace, sessionId, before, limit: NEWEST });
    const marks = await readMarks(archive, runs.map(markOf));
    const stale = runs.filter((run) => !isCurrent(run, marks.get(markOf(run)), sessionId));
    behind.push(...stale);
    before = stale.length === NEWEST ? runs.at(-1)?.id : undefined;
  }
  await indexRuns(archive, behind.toReversed(), sessionId, ctx);
}
