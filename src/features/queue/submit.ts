import { existsSync } from 'node:fs';
import { relative } from 'node:path';
// Hands a run to the workers, and follows it.

import {
  type Context,
  cancelRun,
  emitStored,
  findRun,
  frontEndOf,
  type Handled,
  HeddleError,
  Journal,
  type JournalEvent,
  NOWHERE,
  notice,
  pinnedSettings,
  Queue,
  type Queued,
  QueuedFiles,
  type QueuedResult,
  type RunInput,
  type RunRequest,
  type RunResult,
  recordEvents,
  replay,
  resultOf,
  type StartRequest,
  settingsFiles,
  settingsOf,
  snapshotBundles,
  standingResult,
  termsFor,
  valueAt,
  valueFrom,
} from 'heddle/pack';
import { describeRevision } from '../../lib/run.ts';
import { matchCommit, resolveRevision } from './revision.ts';

const QUEUED = { type: 'run.queued' } as const;

async function sourceFor(input: RunInput, ctx: Context): Promise<Queued> {
  const { repo, commit } = input;
  const given = ctx.bound(QueuedFiles);
  if (given) return { given: { index: given.index } };
  if (input.addDir.length > 0)
    throw new HeddleError('invalid_input', 'A queued run cannot have --add-dir, since a worker has only its commit.');
  if (repo === undefined && ctx.place.workspace === null) {
    if (commit === undefined) return {};
    throw new HeddleError('invalid_input', 'With no workspace, --commit needs --repo.');
  }
  const revision = await resolveRevision({ repo, commit }, ctx);
  const isHere = repo === undefined && commit === undefined;
  ctx.emit(notice(`It starts from ${describeRevision(revision)}${isHere ? ', without uncommitted changes' : ''}.`));
  // This workspace's files of settings are in force here, unless left out, so whatever in them needs trust has it.
  const [settings, layers] = [await ctx.require(settingsFiles), await ctx.layers()];
  const { workspace } = ctx.place;
  async function isVetted() {
    if (repo !== undefined || workspace === null || layers.some(({ isLeftOut }) => isLeftOut)) return false;
    const scripts = layers.flatMap((layer) => Object.keys(layer.scripts ?? {}));
    await settings.checkScripts(scripts);
    const files = [...settings.names, ...scripts.filter(existsSync).map((path) => relative(workspace, path))];
    return matchCommit(revision.commit, workspace, files, ctx);
  }
  return { revision, trust: ctx.trust || (await isVetted()) || undefined };
}

/** Stores a new run with its terms. Whatever needs a model or the workspace is left to the worker. */
async function submit(request: StartRequest, outer: Context): Promise<QueuedResult> {
  const { runId, sessionId, place, input } = request;
  const queue = await outer.require(Queue);
  await using here = outer.scope({ place, trust: input.trust, settings: [settingsOf(input)] });
  const source = await sourceFor(input, here);
  // Another repository is not this workspace's to configure. A commit made on a worker would be lost with its checkout.
  await using ctx = here.scope({
    place: input.repo === undefined ? place : NOWHERE,
    guards: { ...request.guards, withheld: ['commit', ...(request.guards?.withheld ?? [])] },
  });
  const collection = valueAt((await ctx.configuration()).values, ['search', 'collection']) as string | undefined;
  const hasWorkspace = Boolean(source.revision ?? source.given);
  const start: JournalEvent = {
    type: 'run.started',
    sessionId,
    goal: input.goal,
    prompt: request.prompt,
    role: request.role,
    history: input.history,
    mode: input.mode,
    system: '',
    place: { ...NOWHERE, workspace: place.workspace },
    pinned: await pinnedSettings(ctx),
    queued: { ...source, collection },
    ...(await termsFor({ input, hasWorkspace, isFallback: false }, ctx)),
  };
  const files = ctx.bound(QueuedFiles);
  const bundle = files && (await ctx.require(snapshotBundles)).pack(files.folder);
  const seq = await recordEvents(
    [start, QUEUED],
    { runId, write: (entries) => queue.submit(runId, entries, bundle) },
    ctx,
  );
  return { ...QUEUED, runId, seq, sessionId };
}

/** Hands a stopped run back to the workers, on terms that a resume could set. */
async function resubmit(request: Extract<RunRequest, { kind: 'resume' }>, outer: Context): Promise<QueuedResult> {
  const { runId, lease, input, answer } = request;
  const { terms: before, start } = request.state;
  // The run has its settings, so those of the folder where this is typed play no part.
  await using ctx = outer.scope({ place: NOWHERE });
  const hasWorkspace = Boolean(start.queued?.revision ?? start.queued?.given);
  const terms = await termsFor({ input, before, hasWorkspace, isFallback: false }, ctx);
  const queue = await ctx.require(Queue);
  const seq = await recordEvents(
    [{ type: 'run.resumed', ...terms }, ...answer, QUEUED],
    { runId, from: request, write: (entries) => queue.append(lease, entries) },
    ctx,
  );
  return { ...QUEUED, runId, seq, sessionId: start.sessionId };
}

async function untilStopped({ runId, seq: after }: QueuedResult, ctx: Context): Promise<RunResult> {
  const journal = await ctx.require(Journal);
  try {
    await emitStored(await findRun(runId, ctx), { after }, ctx);
  } catch (error) {
    if (!ctx.signal.aborted) throw error;
    await cancelRun(journal, runId);
  }
  const entries = await journal.read(runId);
  const stopped = entries.slice(0, entries.findLastIndex(({ event }) => event.type === 'run.stopped') + 1);
  const state = replay(stopped);
  if (!state.stopped) throw new HeddleError('conflict', `Run ${runId} has not stopped. See: heddle runs show ${runId}`);
  return resultOf({ runId, seq: stopped.length }, state, state.stopped);
}

/** Stays with a queued run as if it ran here: a person at hand is asked its questions, and an interrupt cancels it. */
async function follow(enqueue: (ctx: Context) => Promise<Handled>, outer: Context): Promise<RunResult> {
  const ctx = outer.with({ onEvent: (event) => event.type === 'result' || outer.emit(event) });
  const queued = await enqueue(ctx);
  const result = queued.type === 'result' ? queued : await untilStopped(queued, ctx);
  const { runId: run, seq, question } = result;
  const answer = question && (await frontEndOf(ctx).ask?.(question, ctx.signal));
  if (!answer) {
    outer.emit(result);
    return result;
  }
  return valueFrom(await outer.invoke('resume', { run, seq, answer }));
}

/** Hands a start or a resume to the workers, and stays with it unless the caller wants only its id. */
export async function dispatch(request: RunRequest, outer: Context): Promise<Handled> {
  async function enqueue(ctx: Context): Promise<Handled> {
    if (request.kind === 'start') return submit(request, ctx);
    try {
      return standingResult(request, { canAsk: false }, ctx) ?? (await resubmit(request, ctx));
    } finally {
      await (await ctx.require(Journal)).release(request.lease);
    }
  }
  // Over HTTP, a client follows a run by its stream.
  const follows = request.kind === 'start' ? request.input.follow : !request.input.queue && outer.caller !== 'http';
  return follows ? follow(enqueue, outer) : enqueue(outer);
}
