import { setImmediate } from 'node:timers/promises';
import {
  type CollectionOwner,
  type Context,
  type CurrentRun,
  Journal,
  type NewChunk,
  type RunRecord,
  readHistory,
  runSecrets,
} from 'heddle/pack';
import { tail } from '../../../lib/clip.ts';
import { split } from '../../../lib/split.ts';
import { TERMS_VERSION, termsOf } from '../../../lib/terms.ts';
import { type Item, itemsOf } from './read-journal.ts';
import {
  type Checkpoint,
  checkpointOf,
  checkpointsIn,
  fingerprint,
  lock,
  nameOf,
  type Origin,
  pagesOf,
  type RecallIndex,
  readCheckpoints,
  removeRuns,
  speakerTerm,
  turnTerm,
} from './storage.ts';

// Keeps the index up to date with the journals.

/** Raise the first number when a journal would give other pages, so that they are built again. */
const FORMAT = `2.${TERMS_VERSION}`;

const SAID_BYTES = 1500;
const DONE_BYTES = 800;
const PAGE = 32;
/** How much of the message before is embedded with a reply, which often means little by itself. */
const LEAD_IN = 200;

function labelsOf(roles: readonly string[], { speaker, turnId, runId, step }: Item['origin']): string[] {
  const ids = new Set([turnId, runId, ...(step ? [`${runId}#${step}`, `${turnId}#${step}`] : [])]);
  return [...[...ids].map(turnTerm), ...new Set([...roles, speaker].map(speakerTerm))];
}

/** Every term that a stored piece may have been given. Its role is not stored. */
const vocabularyOf = (text: string, origin: Origin): string[] => [
  ...termsOf(`${origin.names?.join(' ') ?? ''} ${text}`),
  ...labelsOf(['user', 'assistant', 'tool'], origin),
];

function piecesOf({ role, text, origin }: Item, before: Item | undefined): NewChunk<Origin>[] {
  const { speaker, names = [], tool } = origin;
  const labels = labelsOf([role], origin);
  const name = text.startsWith(`${speaker}:`) ? '' : names.join(' ');
  return split(text, tool ? DONE_BYTES : SAID_BYTES).map((piece, part) => {
    const leadIn = part === 0 && before ? tail(before.text, LEAD_IN) : '';
    return {
      text: piece,
      context: tool ? '' : `${leadIn}\n${name && `${name}:`}`.trim().toWellFormed(),
      where: { ...origin, part },
      terms: [...termsOf(`${name} ${piece}`), ...labels],
    };
  });
}

/** Items as sources whose names start with `prefix`. A run that grows changes only its last page. */
function paginate(items: readonly Item[], prefix: string) {
  const pieces = items.flatMap((item, i) => piecesOf(item, items[i - 1]));
  return Array.from({ length: Math.ceil(pieces.length / PAGE) }, (_, page) => {
    const chunks = pieces.slice(page * PAGE, (page + 1) * PAGE);
    const times = chunks.map(({ where }) => Date.parse(where.at));
    const facts = { from: Math.min(...times), to: Math.max(...times) };
    return { name: prefix + String(page).padStart(6, '0'), facts, chunks };
  });
}

/** Runs that are stored in one transaction. */
const BATCH = 100;
const NEWEST = 4;

const keyOf = ({ role, text }: Item) => fingerprint(`${role} ${text.trim()}`);

/** A session that is searched by itself must hold all of its own history. */
const isCurrent = (run: RunRecord, checkpoint: Checkpoint | undefined, sessionId: string | undefined) =>
  checkpoint?.recipe === FORMAT && checkpoint.seq === run.seq && !(checkpoint.borrows && sessionId !== undefined);

/** Leaves out the messages of a caller's history that another run holds. */
function withoutRepeats(run: RunRecord, said: readonly Item[], checkpoints: ReadonlyMap<string, Checkpoint>) {
  const here = new Set<string>();
  const anywhere = new Set<string>();
  const own = checkpointOf(run);
  const session = checkpointsIn(run.sessionId);
  for (const [name, { holds }] of said.some(({ mayRepeat }) => mayRepeat) ? checkpoints : []) {
    for (const key of name === own ? [] : holds) {
      anywhere.add(key);
      if (name.startsWith(session)) here.add(key);
    }
  }
  const isRepeat = (one: Item) => one.mayRepeat && anywhere.has(keyOf(one));
  return {
    kept: said.filter((one) => !isRepeat(one)),
    borrows: said.some((one) => isRepeat(one) && !here.has(keyOf(one))),
  };
}

/** The caller holds the lock. `runs` are oldest first, and `checkpoints` are those of the session or of the workspace. */
async function indexRuns(index: RecallIndex, runs: readonly RunRecord[], sessionId: string | undefined, ctx: Context) {
  const journal = await ctx.require(Journal);
  const checkpoints = await readCheckpoints(index, runs.map(checkpointOf));
  const secrets = await ctx.require(runSecrets);
  let hasAllCheckpoints = false;
  for (let start = 0; start < runs.length; start += BATCH) {
    const changes = [];
    for (const run of runs.slice(start, start + BATCH)) {
      await setImmediate(undefined, { signal: ctx.signal });
      const name = checkpointOf(run);
      const old = checkpoints.get(name);
      const entries = isCurrent(run, old, sessionId) ? [] : await readHistory(journal, run.id);
      const seq = entries.at(-1)?.seq;
      if (seq === undefined) continue;
      if (old && old.recipe !== FORMAT) await removeRuns(index, [name]);

      const items = itemsOf(run, entries).map((one) => ({ ...one, text: secrets.hide(one.text) }));
      const { said = [], done = [] } = Object.groupBy(items, ({ role }) => (role === 'tool' ? 'done' : 'said'));
      if (!hasAllCheckpoints && said.some(({ mayRepeat }) => mayRepeat)) {
        for (const [other, checkpoint] of await readCheckpoints(index, [checkpointsIn(sessionId)]))
          if (!checkpoints.has(other)) checkpoints.set(other, checkpoint);
        hasAllCheckpoints = true;
      }
      const { kept, borrows } = withoutRepeats(run, said, checkpoints);
      const facts = { recipe: FORMAT, seq, holds: kept.map(keyOf), borrows };
      checkpoints.set(name, facts);
      changes.push({
        checkpoint: { name, facts },
        said: paginate(kept, pagesOf(name)),
        done: paginate(done, pagesOf(name)),
      });
    }
    const done = changes.flatMap((change) => change.done);
    if (done.length > 0) await index.done.put(await withoutStored(done, index));
    // The checkpoints go last, so that a kill leaves the run to be indexed again.
    await index.checkpoints.put(changes.flatMap(({ said, checkpoint }) => [...said, checkpoint]));
  }
}

/** Calls and results are only ever added, so a page that has as many pieces as before is the same. */
async function withoutStored(pages: ReturnType<typeof paginate>, { done }: RecallIndex) {
  const stored = new Map((await done.sources(pages.map(({ name }) => name))).map(({ name, chunks }) => [name, chunks]));
  return pages.filter(({ name, chunks }) => stored.get(name) !== chunks.length);
}

/** Makes the index agree with the journals, for one session or for all. */
export async function catchUp(index: RecallIndex, sessionId: string | undefined, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  using _lock = await lock(index.workspace, ctx);
  const runs = (await journal.list({ workspace: index.workspace, sessionId })).toReversed();
  const names = new Set(runs.map(checkpointOf));
  let checkpoints = await readCheckpoints(index, [checkpointsIn(sessionId)]);
  const gone = [...checkpoints.keys()].filter((name) => !names.has(name));
  if (gone.length > 0) {
    await removeRuns(index, gone);
    checkpoints = await readCheckpoints(index, [checkpointsIn(sessionId)]);
  }
  const behind = runs.filter((run) => !isCurrent(run, checkpoints.get(checkpointOf(run)), sessionId));
  await indexRuns(index, behind, sessionId, ctx);
}

/** Goes back through a session's earlier turns only as far as one that is indexed, so it costs the same at any length. */
export async function catchUpOnNewest(
  index: RecallIndex,
  { runId, sessionId }: CurrentRun,
  ctx: Context,
): Promise<void> {
  const journal = await ctx.require(Journal);
  using _lock = await lock(index.workspace, ctx);
  const behind: RunRecord[] = [];
  for (let before: string | undefined = runId; before; ) {
    const runs: RunRecord[] = await journal.list({ workspace: index.workspace, sessionId, before, limit: NEWEST });
    const checkpoints = await readCheckpoints(index, runs.map(checkpointOf));
    const stale = runs.filter((run) => !isCurrent(run, checkpoints.get(checkpointOf(run)), sessionId));
    behind.push(...stale);
    before = stale.length === NEWEST ? runs.at(-1)?.id : undefined;
  }
  await indexRuns(index, behind.toReversed(), sessionId, ctx);
}

/** "done" sorts before "said", whose checkpoints have no pieces. So, as in indexing, no checkpoint is copied before its pages. */
const KINDS = ['done', 'said'] as const;

export const collectionOwner: CollectionOwner = {
  namesFor: (workspace) => KINDS.map((kind) => nameOf(kind, workspace)),
  plan(name, _options, ctx) {
    const kind = KINDS.find((one) => name.startsWith(nameOf(one, null)));
    if (!kind) return undefined;
    const workspace = name.slice(nameOf(kind, null).length) || null;
    return {
      label: `Recall of what was ${kind} in ${workspace ?? 'no workspace'}`,
      noun: 'page',
      begin: () => lock(workspace, ctx),
      vocabulary: ({ text, where }) => vocabularyOf(text, where as Origin),
      runOf: (source) => / (.*?)(?:\/\d{6})?$/s.exec(source)?.[1],
    };
  },
};
