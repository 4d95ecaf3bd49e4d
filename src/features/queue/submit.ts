import {
  addedTerms,
  apply,
  askedGuards,
  begin,
  Carrier,
  type Context,
  configuredLimits,
  type EventOf,
  HeddleError,
  type JournalEntry,
  type JournalEvent,
  type Lease,
  limitsFor,
  NOWHERE,
  notice,
  type Place,
  pinnedIn,
  project,
  Queue,
  type Queued,
  QueuedFiles,
  type QueuedResult,
  Repositories,
  type RunInput,
  type RunState,
  Secrets,
  SharedFile,
  settingsOf,
  type Terms,
  type TermsInput,
  tighten,
  valueAt,
  withoutSecrets,
} from 'heddle/pack';
import { describeRevision } from '../../lib/run.ts';

interface Handing {
  readonly runId: string;
  readonly last: Pick<JournalEntry, 'seq' | 'clock'>;
  readonly state?: RunState;
  store(entries: readonly JournalEntry[]): Promise<void>;
}

/** Stores some events and then `run.queued`, and shows them. */
async function handOver(events: readonly JournalEvent[], handing: Handing, ctx: Context): Promise<QueuedResult> {
  const { runId, last } = handing;
  const secrets = await ctx.require(Secrets);
  const entries = [...events, { type: 'run.queued' } as const].map((event, i) => ({
    seq: last.seq + i + 1,
    at: Date.now(),
    clock: last.clock,
    event: withoutSecrets(event, secrets),
  }));
  await handing.store(entries);
  let state = handing.state ?? begin(entries[0]?.event as EventOf<'run.started'>);
  for (const { seq, event } of entries) {
    state = apply(state, event);
    const shown = project(event, state);
    if (shown) ctx.emit({ ...shown, runId, seq });
  }
  return { type: 'run.queued', runId, seq: last.seq + entries.length, sessionId: state.start.sessionId };
}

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
  const repositories = await ctx.require(Repositories);
  const revision = await repositories.resolve({ repo, commit }, ctx);
  const isHere = repo === undefined && commit === undefined;
  ctx.emit(notice(`It starts from ${describeRevision(revision)}${isHere ? ', without uncommitted changes' : ''}.`));
  // This workspace's files of settings are in force here, so whatever in them needs trust has it.
  const files = ['heddle.toml', ...ctx.names(SharedFile)];
  const { workspace } = ctx.place;
  const isVetted = async () =>
    repo === undefined && workspace !== null && repositories.areAsAt(revision.commit, workspace, files, ctx);
  return { revision, trust: ctx.trust || (await isVetted()) || undefined };
}

/** Stores a new run with its terms. Whatever needs a model or the workspace is left to the worker. */
export async function submit(
  { runId, sessionId, place, input }: { runId: string; sessionId: string; place: Place; input: RunInput },
  outer: Context,
): Promise<QueuedResult> {
  const queue = await outer.require(Queue);
  await using here = outer.scope({ place, trust: input.trust, settings: [settingsOf(input)] });
  const source = await sourceFor(input, here);
  // Another repository is not this workspace's to configure. A commit made on a worker would be lost with its checkout.
  await using ctx = here.scope({
    place: input.repo === undefined ? place : NOWHERE,
    guards: tighten(askedGuards(input), { withheld: ['commit'] }),
  });
  const collection = valueAt((await ctx.configuration()).values, ['search', 'collection']) as string | undefined;
  const hasWorkspace = Boolean(source.revision ?? source.given);
  const start: JournalEvent = {
    type: 'run.started',
    sessionId,
    goal: input.goal,
    history: input.history,
    mode: input.mode,
    system: '',
    place: { ...NOWHERE, workspace: place.workspace },
    pinned: await pinnedIn(ctx),
    queued: { ...source, collection },
    model: input.model ?? '',
    chosenModel: input.model,
    guards: ctx.guards,
    limits: limitsFor(input, await configuredLimits(ctx)),
    requireVerified: input.requireVerified || undefined,
    ...(await addedTerms({ input, hasWorkspace, isFallback: false }, ctx)),
  };
  const files = ctx.bound(QueuedFiles);
  const cargo = files && (await ctx.require(Carrier)).pack(files.folder);
  const store = (entries: readonly JournalEntry[]) => queue.submit(runId, entries, cargo);
  return await handOver([start], { runId, last: { seq: 0, clock: 0 }, store }, ctx);
}

/** Hands a stopped run back to the workers, on terms that a resume could set. */
export async function resubmit(
  { lease, last, state }: { lease: Lease; last: JournalEntry; state: RunState },
  input: TermsInput,
  answer: readonly JournalEvent[],
  outer: Context,
): Promise<QueuedResult> {
  // The run has its settings, so those of the folder where this is typed play no part.
  await using ctx = outer.scope({ place: NOWHERE, guards: tighten(askedGuards(input), state.terms.guards) });
  const { terms: before, start } = state;
  const hasWorkspace = Boolean(start.queued?.revision ?? start.queued?.given);
  const terms: Terms = {
    model: input.model ?? before.model,
    chosenModel: input.model ?? before.chosenModel,
    guards: ctx.guards,
    limits: limitsFor(input, before.limits),
    requireVerified: input.requireVerified || before.requireVerified,
    ...(await addedTerms({ input, before, hasWorkspace, isFallback: false }, ctx)),
  };
  const queue = await ctx.require(Queue);
  const store = (entries: readonly JournalEntry[]) => queue.append(lease, entries);
  return await handOver(
    [{ type: 'run.resumed', ...terms }, ...answer],
    { runId: lease.runId, last, state, store },
    ctx,
  );
}
