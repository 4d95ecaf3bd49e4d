import { type Context, CurrentRun, frontEndOf, type Scope, type ScopeChanges, toFailure } from '../kernel/index.ts';
import { Meter } from '../models/metering/meter.ts';
import type { Instructions, JournalEntry, JournalEvent, LiveEvent, RunEvent, RunResult } from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import { runSecrets } from '../workspace/secrets/secrets.ts';
import { causeOf } from './budget.ts';
import { type HeldRun, hooksOf, type Trace, Watcher } from './hooks.ts';
import { BEAT_MS, Halt, watchLease } from './lease.ts';
import { RunLog } from './log.ts';
import { loop } from './loop.ts';
import { resultOf } from './result.ts';
import { ActiveRun, ThisRun } from './run.ts';
import { earlierMemory } from './session-memory.ts';
import type { Ending, EventOf } from './state.ts';
import { loadEarlier, NOTHING_EARLIER } from './window/load-earlier.ts';

/** One part of a run, from a start or a resume to the next stop. */
export interface Segment {
  readonly runId: string;
  readonly sessionId: string;
  /** What a resume goes on from. */
  readonly from?: HeldRun;
  readonly parent?: ActiveRun;
  /** How the run's scope differs from its caller's. */
  readonly scope: ScopeChanges;
  /** Gets the scope ready. It gives the event that opens the segment, any that follow it, and the system prompt. */
  open(ctx: Scope): Promise<{
    readonly event: EventOf<'run.started' | 'run.resumed'>;
    readonly following?: readonly JournalEvent[];
    readonly instructions: Instructions;
  }>;
  /** Sees each entry as it is recorded. */
  observe?(entry: JournalEntry): void;
  /** Wraps each write. `store` writes to the journal. */
  write?(entries: readonly JournalEntry[], options: { sync: boolean }, store: () => Promise<void>): Promise<void>;
}

/** How long a call that is under way gets to finish after an abort, so that its outcome is known. */
const GRACE_MS = 300;

/** For a run or a session. */
export const newId = () =>
  Math.floor(Math.random() * 2 ** 48)
    .toString(16)
    .padStart(12, '0');

/** The run as its commands see it. What a child does in its parent's scope belongs to its parent's step. */
function asCurrent(run: ActiveRun, { sessionId, parent, scope }: Segment, journal: Journal): CurrentRun {
  const owner = (scope.shares && parent) || run;
  return {
    runId: owner.id,
    sessionId,
    instructions: run.instructions,
    get step() {
      return owner.state.steps;
    },
    get model() {
      return run.state.terms.model;
    },
    stopClock() {
      const wait = (change: 1 | -1) => {
        for (let one: ActiveRun | undefined = run; one; one = one.parent) one.log.clock.wait(change);
      };
      wait(1);
      return { [Symbol.dispose]: () => wait(-1) };
    },
    replies: () => run.state.steps,
    recall: (key) => run.state.memory[key],
    recallEarlier: parent ? undefined : earlierMemory(journal, sessionId, run.id),
  };
}

/** Makes the run, and binds it in its scope. Nothing is recorded yet. */
async function openRun(segment: Segment, ctx: Scope, publish: (event: RunEvent) => void) {
  const { runId, sessionId, from, parent } = segment;
  const { event, following = [], instructions } = await segment.open(ctx);
  const journal = await ctx.require(Journal);
  let trace: Trace | undefined;
  const traced = { runId, sessionId, parentId: parent?.id, earlier: from?.entries ?? [] };
  for (const [, hooks] of await hooksOf(ctx)) trace ??= await hooks.trace?.(traced, ctx);
  const opening = { ...event, span: trace?.ids };

  // A new run has no lease until its first write.
  const held = { lease: from?.lease };
  const log = new RunLog({
    runId,
    from: from ?? (opening as EventOf<'run.started'>),
    secrets: await ctx.require(runSecrets),
    publish,
    observe(entry) {
      trace?.observe(entry);
      segment.observe?.(entry);
    },
    write(entries, options) {
      async function store() {
        if (held.lease) await journal.append(held.lease, entries, options);
        else held.lease = await journal.create(runId, entries);
      }
      return segment.write?.(entries, options, store) ?? store();
    },
  });
  const earlier = parent ? NOTHING_EARLIER : await loadEarlier({ runId, isStored: !!from }, log.state, ctx);
  const run = new ActiveRun({ log, ctx, earlier, instructions, parent });
  ctx.bind(ThisRun, run);
  ctx.bind(CurrentRun, asCurrent(run, segment, journal));
  ctx.bind(Meter, run.account);
  return { run, events: [opening, ...following], journal, held, trace };
}

/** Loops until the run stops or its time is up. After an abort it waits only a moment, since a tool may ignore the signal. */
async function loopInTime(run: ActiveRun, halt: AbortController): Promise<void> {
  const { signal } = run.ctx;
  const clock = setInterval(() => {
    const { timeout } = run.state.terms.limits;
    if (timeout !== undefined && run.log.clock.ms >= timeout * 1000)
      halt.abort(new Halt('budget_exhausted', causeOf({ code: 'timeout', limit: timeout }, run.state.fault)));
  }, BEAT_MS);
  const abandoned = Promise.withResolvers<never>();
  let grace: NodeJS.Timeout | undefined;
  const giveUpSoon = () => {
    grace = setTimeout(() => abandoned.reject(signal.reason), GRACE_MS);
  };
  signal.addEventListener('abort', giveUpSoon);
  try {
    await Promise.race([loop(run), abandoned.promise]);
  } finally {
    signal.removeEventListener('abort', giveUpSoon);
    clearTimeout(grace);
    clearInterval(clock);
  }
}

function endingOf(error: unknown, ctx: Context, outer: Context): Ending {
  const reason = ctx.signal.aborted ? ctx.signal.reason : error;
  if (reason instanceof Halt) return { stop: reason.stop, cause: reason.cause };
  if (outer.signal.aborted)
    return { stop: 'cancelled', cause: { code: 'cancelled', message: 'The run was interrupted.' } };
  const { code, reason: message } = toFailure(reason);
  return { stop: 'failed', cause: { code, message } };
}

/** If the end cannot be stored, the caller must not be told that all is well. */
async function storeEnding(log: RunLog): Promise<Ending> {
  const ending = log.state.stopped as Ending;
  try {
    await log.flush();
    return ending;
  } catch (error) {
    const { code, reason: message } = toFailure(error);
    return ending.stop === 'failed' ? ending : { stop: 'failed', cause: { code, message } };
  }
}

/**
 * The one path that every run takes, be it a turn or a child. It throws only if the segment cannot begin. Once it has
 * begun, whatever ends it, the result holds the best attempt so far and the real cause.
 */
export async function drive(segment: Segment, outer: Context): Promise<RunResult> {
  const { runId, from, scope } = segment;
  const halt = new AbortController();
  let show = (event: LiveEvent) => publish({ ...event, runId, seq: from?.entries.at(-1)?.seq ?? 0 });
  let isOver = false;
  // Watchers hear of a child as a person does, through its parent. What they invoke is held to the run's guards, and is
  // not among its events.
  const watchers =
    !segment.parent && outer.names(Watcher).length > 0
      ? (await import('./watchers.ts')).watchersOf(outer.with({ guards: scope.guards, onEvent() {} }), (event) =>
          show(event),
        )
      : undefined;
  function publish(event: RunEvent): void {
    try {
      if (isOver) return;
      outer.emit(event);
      watchers?.tell(event);
    } catch (error) {
      halt.abort(error);
    }
  }

  let result: RunResult;
  {
    await using ctx = outer.scope({
      onEvent: (event) => show(event as LiveEvent),
      ...scope,
      caller: 'model',
      signal: halt.signal,
    });
    // It is given back before the scope closes, so that whoever reads of the stop in the journal finds it free.
    using _slot = frontEndOf(outer).takeSlot?.();
    const { run, events, journal, held, trace } = await openRun(segment, ctx, publish);
    const { log, account } = run;
    show = (event) => log.show(event);
    using _running = await account.enter();
    for (const event of events) log.record(event);
    await log.flush();

    try {
      using _alive = held.lease && watchLease(held.lease, journal, (reason) => halt.abort(reason));
      await loopInTime(run, halt);
    } catch (error) {
      const ending = endingOf(error, ctx, outer);
      // No child outlives its parent.
      if (account.children.length > 0) halt.abort(error);
      await Promise.all(account.children);
      log.record({ type: 'run.stopped', ...ending, draft: log.draft || undefined });
    }
    result = resultOf({ runId, seq: log.seq }, log.state, await storeEnding(log));
    if (held.lease) await journal.release(held.lease);
    trace?.end(result);
  }
  await watchers?.finish(result);
  // After the scope has closed, so that the result is the last event, whatever closing had to say.
  publish(result);
  isOver = true;
  return result;
}
