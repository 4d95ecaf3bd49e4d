import { type Context, CurrentRun, frontEndOf, HeddleError, type Layer, tighten, toFailure } from '../kernel/index.ts';
import { Meter, Models } from '../models/roles.ts';
import {
  type Guards,
  type JournalEvent,
  type Limits,
  type LiveEvent,
  notice,
  type Place,
  type RunEvent,
  type RunResult,
  type Terms,
} from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import { prepareWorkspace } from '../workspace/index.ts';
import { DEFAULT_OUTPUT_LIMIT, OutputLimit } from '../workspace/output.ts';
import { Secrets } from '../workspace/secrets/secrets.ts';
import { earlierMemory } from './earlier-memory.ts';
import { begin } from './fold.ts';
import { Halt, watch } from './halt.ts';
import { type Handled, type HeldRun, hooksOf, type RunRequest, type Trace, Watcher } from './hooks.ts';
import { currentInstructions, systemPromptOf } from './instructions.ts';
import { RunLog, withoutSecrets } from './log.ts';
import { loop, meterFor } from './loop.ts';
import type { TermsInput } from './options.ts';
import { resultOf } from './result.ts';
import { ActiveRun, ParentRun } from './run.ts';
import { SharedBudget } from './shared-budget.ts';
import type { Ending, EventOf } from './state.ts';
import { addedTerms, askedGuards, configuredLimits, limitsFor } from './terms.ts';
import { loadEarlier } from './window/earlier.ts';

/** One segment of a run, from a start or a resume to the next stop. */
export interface Segment {
  readonly runId: string;
  readonly sessionId: string;
  readonly place: Place;
  readonly input: TermsInput;
  /** The mode that a new run starts in. */
  readonly mode?: string;
  /** Settings that win over all others: a start's flags, or what the run pinned. */
  readonly settings: Layer;
  /** What a resume goes on from. */
  readonly from?: HeldRun & { readonly imported?: boolean };
  /** In place of the journal's own. */
  readonly append?: Journal['append'];
  /** The events that open the segment. */
  opening(terms: Terms, system: string, ctx: Context): Promise<readonly JournalEvent[]>;
}

/** How long a call that is under way gets to finish after an abort, so that its outcome is known. */
const GRACE_MS = 300;

const guardsFor = ({ input, place, from }: Segment): Guards =>
  tighten({ ...askedGuards(input), readOnly: input.readOnly || place.readOnly }, from?.state.terms.guards);

async function checkedLimits({ input, from }: Segment, ctx: Context): Promise<Limits> {
  const limits = limitsFor(input, from?.state.terms.limits ?? (await configuredLimits(ctx)));
  const [unpriced] =
    (limits.maxCost ?? ctx.bound(SharedBudget)?.maxCost) ? await (await ctx.require(Models)).unpriced('agent') : [];
  if (!unpriced) return limits;
  const advice = `Set its input and output prices under [models.catalog."${unpriced}"], or limit the calls in place of the cost.`;
  throw new HeddleError(
    'not_ready',
    `A limit in dollars cannot be kept, because the price of ${unpriced} is unknown. ${advice}`,
  );
}

function endingOf(error: unknown, ctx: Context, outer: Context): Ending {
  const reason = ctx.signal.aborted ? ctx.signal.reason : error;
  if (reason instanceof Halt) return { stop: reason.stop, cause: reason.cause };
  if (outer.signal.aborted)
    return { stop: 'cancelled', cause: { code: 'cancelled', message: 'The run was interrupted.' } };
  const { code, reason: message } = toFailure(reason);
  return { stop: 'failed', cause: { code, message } };
}

/** Waits for the loop, but not for long after an abort: a tool that ignores the signal must not hold the run up. */
async function unlessAbandoned(looping: Promise<void>, signal: AbortSignal): Promise<void> {
  const abandoned = Promise.withResolvers<never>();
  let timer: NodeJS.Timeout | undefined;
  const giveUpSoon = () => {
    timer = setTimeout(() => abandoned.reject(signal.reason), GRACE_MS);
  };
  signal.addEventListener('abort', giveUpSoon);
  try {
    await Promise.race([looping, abandoned.promise]);
  } finally {
    signal.removeEventListener('abort', giveUpSoon);
    clearTimeout(timer);
  }
}

/**
 * The one path that `run`, `stream` and `resume` take. It throws only if the segment cannot begin. Once it has
 * begun, whatever ends it, the result holds the best attempt so far and the real cause.
 */
export async function drive(segment: Segment, outer: Context): Promise<RunResult> {
  const { runId, sessionId, place, input, from } = segment;
  const halt = new AbortController();
  const last = from?.entries.at(-1) ?? { seq: 0, clock: 0 };
  const chosenModel = input.model ?? from?.state.terms.chosenModel;
  let show = (event: LiveEvent) => publish({ ...event, runId, seq: last.seq });
  let over = false;
  // What a watcher invokes is held to the run's guards, and is not among its events.
  const watchers =
    outer.names(Watcher).length > 0
      ? (await import('./watchers.ts')).watchersOf(outer.with({ guards: guardsFor(segment), onEvent() {} }), (event) =>
          show(event),
        )
      : undefined;
  function publish(event: RunEvent): void {
    try {
      if (over) return;
      outer.emit(event);
      watchers?.tell(event);
    } catch (error) {
      halt.abort(error);
    }
  }

  let result: RunResult;
  {
    await using ctx = outer.scope({
      place,
      caller: 'model',
      trust: input.trust,
      signal: halt.signal,
      guards: guardsFor(segment),
      settings: [
        {
          values: { models: { default: from?.state.terms.model || undefined } },
          origin: () => `run ${runId}`,
          fallback: true,
        },
        segment.settings,
        { values: { models: { default: chosenModel } }, origin: () => '--model' },
      ],
      onEvent: (event) => show(event as LiveEvent),
    });
    // It is given back before the scope closes, so that whoever reads of the stop in the journal finds it free.
    using _slot = frontEndOf(outer).takeSlot?.();
    const hooks = (await hooksOf(ctx)).map(([, one]) => one);
    await prepareWorkspace(ctx);
    for (const one of hooks) await one.beforeStart?.(ctx);
    const limits = await checkedLimits(segment, ctx);
    const model = await (await ctx.require(Models)).prepare('agent');
    if (from?.state.terms.model && !input.model && from.state.terms.model !== model.id)
      ctx.emit(notice(`This run was on ${from.state.terms.model}, and goes on with ${model.id}.`));
    const journal = await ctx.require(Journal);
    const secrets = await ctx.require(Secrets);
    let trace: Trace | undefined;
    for (const one of hooks) trace ??= await one.trace?.({ runId, sessionId, earlier: from?.entries ?? [] }, ctx);

    const terms = {
      model: model.id,
      chosenModel,
      guards: ctx.guards,
      limits,
      requireVerified: input.requireVerified || from?.state.terms.requireVerified,
      ...(await addedTerms(
        {
          input,
          before: from?.state.terms,
          imported: from?.imported,
          hasWorkspace: place.workspace !== null,
          isFallback: model.isFallback,
        },
        ctx,
      )),
      span: trace?.ids,
    };
    const instructions = await currentInstructions(from?.state.start ?? segment, terms, ctx);
    const opening = await segment.opening(terms, systemPromptOf(instructions), ctx);
    const state = from?.state ?? begin(withoutSecrets(opening[0] as EventOf<'run.started'>, secrets));
    const earlier = await loadEarlier({ runId, isStored: from !== undefined }, state, ctx);
    const log = new RunLog({
      journal,
      append: segment.append,
      runId,
      lease: from?.lease,
      state,
      last,
      secrets,
      trace,
      publish,
    });
    show = (event) => log.show(event);
    ctx.bind(CurrentRun, {
      runId,
      sessionId,
      instructions,
      get step() {
        return log.state.steps;
      },
      replies: () => log.state.steps,
      recall: (key) => log.state.memory[key],
      recallEarlier: earlierMemory(journal, sessionId, runId),
    });
    const run = new ActiveRun({ log, ctx, earlier, instructions });
    ctx.bind(ParentRun, run);
    ctx.bind(Meter, meterFor(log, ctx));
    ctx.bind(OutputLimit, Math.min(DEFAULT_OUTPUT_LIMIT, model.contextTokens ?? Infinity));
    for (const event of opening) log.record(event);
    await log.flush();

    try {
      using _watching = watch(log, journal, (reason) => halt.abort(reason));
      await unlessAbandoned(loop(run), ctx.signal);
    } catch (error) {
      log.record({ type: 'run.stopped', ...endingOf(error, ctx, outer), draft: log.draft || undefined });
    }
    result = resultOf({ runId, seq: log.seq }, log.state, await storeEnding(log));
    if (log.lease) await journal.release(log.lease);
    trace?.end(result);
  }
  await watchers?.finish(result);
  // After the scope has closed, so that the result is the last event, whatever closing had to say.
  publish(result);
  over = true;
  return result;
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

/** Passes a start or a resume through each pack's `aroundRun`, and then to `perform`. */
export async function throughHooks<Request extends RunRequest>(
  request: Request,
  ctx: Context,
  perform: (request: Request) => Promise<Handled>,
): Promise<Handled> {
  const wrapping = (await hooksOf(ctx)).filter(([, hooks]) => hooks.aroundRun);
  const from =
    (index: number) =>
    (current: RunRequest): Promise<Handled> =>
      wrapping[index]?.[1].aroundRun?.(current, ctx, from(index + 1)) ?? perform(current as Request);
  return from(0)(request);
}
