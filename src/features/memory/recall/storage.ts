import { hash } from 'node:crypto';
import {
  type Chunk,
  type Cleanup,
  type Collection,
  type Context,
  Index,
  indexLocks,
  publicChunks,
  type RunRecord,
} from 'heddle/pack';
import type { Passage } from './passages.ts';

// How sessions are laid out in the index. Text is cut into pieces, and the pieces of a run are stored in pages.

/** Where a piece of text comes from. */
export interface Origin extends Omit<Passage, 'text'> {
  readonly runId: string;
  /** Counts the run's messages, calls and results. */
  readonly order: number;
  /** Counts the pieces of a long text. */
  readonly part: number;
  /** What a query may call the speaker. Some are guesses, so they are never shown. */
  readonly names?: readonly string[];
  readonly isGoal?: true;
}

export type Piece = Chunk<Origin>;

/** The times of a page's first and last pieces, in milliseconds since the epoch. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export const overlaps = (a: Span, b: Span): boolean => a.from <= b.to && b.from <= a.to;

export const contains = ({ from, to }: Span, time: number): boolean => from <= time && time <= to;

/** How far a run is indexed. It is a source with no pieces, so that it changes together with the run's pages. */
export interface Checkpoint {
  readonly recipe: string;
  readonly seq: number;
  /** A fingerprint of each message that the run's pages hold. */
  readonly holds: readonly string[];
  /** Whether some of its history was left out because another session holds it. */
  readonly borrows: boolean;
}

/** Each source is a page of pieces that follow each other in a run. A session's pages sort oldest first. */
export type Pages = Collection<Span, Origin>;

/** What is indexed of one workspace's runs. Calls and results are many and long, so they have no vectors. */
export interface RecallIndex {
  readonly workspace: string | null;
  readonly said: Pages;
  readonly done: Pages;
  /** The same collection as `said`. */
  readonly checkpoints: Collection<Checkpoint | Span, Origin>;
}

export const nameOf = (kind: 'said' | 'done', workspace: string | null): string => `recall ${kind} ${workspace ?? ''}`;

export async function openRecallIndex(workspace: string | null, ctx: Context): Promise<RecallIndex> {
  const index = await ctx.require(Index);
  return {
    workspace,
    said: publicChunks(await index.open(nameOf('said', workspace)), ctx),
    done: publicChunks(await index.open(nameOf('done', workspace)), ctx),
    checkpoints: await index.open(nameOf('said', workspace)),
  };
}

async function hasRecallIndex(workspace: string | null, ctx: Context): Promise<boolean> {
  const index = await ctx.require(Index);
  return (await index.has(nameOf('said', workspace))) || index.has(nameOf('done', workspace));
}

export const fingerprint = (text: string): string => hash('sha256', text, 'base64url').slice(0, 12);

/** Held from the reading of a journal to the storing of its pages, so that a removal cannot come between the two. */
export const lock = async (workspace: string | null, ctx: Context): Promise<Disposable> =>
  (await ctx.require(indexLocks)).acquire(`recall ${fingerprint(workspace ?? '')}`, { signal: ctx.signal });

const folder = (root: string, sessionId?: string) =>
  sessionId === undefined ? `${root}/` : `${root}/${encodeURIComponent(sessionId.toWellFormed())}/`;

/** The filter for a session's pages, or for all. */
export const pagesIn = (sessionId?: string): string => folder('pages', sessionId);
// Stored names call a checkpoint a mark.
export const checkpointsIn = (sessionId?: string): string => folder('marks', sessionId);

export const checkpointOf = ({ sessionId, startedAt, id }: RunRecord): string =>
  `${checkpointsIn(sessionId)}${startedAt} ${id}`;
export const pagesOf = (checkpoint: string): string => `${checkpoint.replace(checkpointsIn(), pagesIn())}/`;

export async function readCheckpoints(
  { checkpoints }: RecallIndex,
  within: readonly string[],
): Promise<Map<string, Checkpoint>> {
  const sources = await checkpoints.sources(within);
  return new Map(sources.flatMap(({ name, facts }) => ('seq' in facts ? [[name, facts]] : [])));
}

// These terms have a space, which no term of a text has.
export const turnTerm = (id: string): string => `turn ${id}`;
export const speakerTerm = (name: string): string => `by ${name.normalize('NFC').toLowerCase()}`;

/** Takes runs out, by the names of their checkpoints. The caller holds the lock. */
export async function removeRuns(index: RecallIndex, names: readonly string[]): Promise<void> {
  const { said, done, checkpoints } = index;
  const namesIn = async (pages: RecallIndex['said']) =>
    (await pages.sources(names.map(pagesOf))).map(({ name }) => name);
  // A run that left its history to one of these has to be indexed again.
  const borrowers = [...(await readCheckpoints(index, [checkpointsIn()]))].filter(([, { borrows }]) => borrows);
  await checkpoints.put(borrowers.map(([name, facts]) => ({ name, facts: { ...facts, seq: 0 } })));
  await done.remove(await namesIn(done));
  await said.remove([...(await namesIn(said)), ...names]);
}

export const forgetSession: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  for (const [workspace, there] of Map.groupBy(runs, (run) => run.workspace)) {
    using _lock = await lock(workspace, ctx);
    if (await hasRecallIndex(workspace, ctx))
      await removeRuns(await openRecallIndex(workspace, ctx), there.map(checkpointOf));
  }
};
