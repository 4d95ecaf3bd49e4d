import { type Context, HeddleError, type Layer } from '../kernel/index.ts';
import { Models } from '../models/models.ts';
import {
  type JournalEntry,
  type JournalEvent,
  notice,
  type Place,
  type RunResult,
  type Terms,
  warning,
} from '../protocol/index.ts';
import { prepareWorkspace } from '../workspace/index.ts';
import { DEFAULT_OUTPUT_LIMIT, OutputLimit } from '../workspace/output.ts';
import { runSecrets } from '../workspace/secrets/secrets.ts';
import { SharedBudget } from './budget.ts';
import { drive, type Segment } from './drive.ts';
import { type Handled, type HeldRun, hooksOf, type RunRequest, type StartRequest } from './hooks.ts';
import { settingsOf, type TermsInput } from './inputs.ts';
import { currentInstructions, systemPromptOf } from './instructions.ts';
import { RunLog } from './log.ts';
import { withMentioned } from './mentioned.ts';
import type { EventOf } from './state.ts';
import { configuredLimits, guardsFor, limitsFor, pinnedSettings, termsFor } from './terms.ts';

// Starts and resumes a turn. That is a run with no parent, which gets its own workspace, model, terms and instructions ready.

/** Where and on what terms a stored run goes on. */
export interface Resumption {
  readonly input: TermsInput;
  readonly place: Place;
  /** The sections of the configuration that hold guards. They take the place of those in force. */
  readonly pinned: Layer['values'];
  /** Its terms so far came from an imported file. */
  readonly imported?: boolean;
  /** What the model is told that the workspace is, in place of its path. */
  readonly workspaceName?: string;
  /** Adds to the `run.resumed` event, given the system prompt as it now stands. */
  describe?(system: string): Partial<EventOf<'run.resumed'>>;
  /** Events that follow that one. */
  readonly following?: readonly JournalEvent[];
  /** Stores the run's entries, in the journal's place. */
  write?(entries: readonly JournalEntry[]): Promise<void>;
}

interface Turn extends Omit<Segment, 'scope' | 'open'>, Omit<Resumption, 'pinned' | 'describe' | 'write'> {
  readonly start: { readonly mode?: string; readonly cwd?: string };
  /** Settings that win over all others. */
  readonly settings: Layer;
  opening(terms: Terms, system: string, ctx: Context): Promise<EventOf<'run.started' | 'run.resumed'>>;
}

async function checkPriced({ input, from }: Turn, ctx: Context): Promise<void> {
  const { maxCost } = limitsFor(input, from?.state.terms.limits ?? (await configuredLimits(ctx)));
  if (!(maxCost ?? ctx.bound(SharedBudget)?.maxCost)) return;
  const [unpriced] = await (await ctx.require(Models)).unpriced('agent');
  if (!unpriced) return;
  const advice = `Set its input and output prices under [models.catalog."${unpriced}"], or limit the calls in place of the cost.`;
  throw new HeddleError(
    'not_ready',
    `A limit in dollars cannot be kept, because the price of ${unpriced} is unknown. ${advice}`,
  );
}

function driveTurn(turn: Turn, outer: Context): Promise<RunResult> {
  const { runId, place, input, imported } = turn;
  const before = turn.from?.state.terms;
  const scope = {
    place,
    trust: input.trust,
    guards: guardsFor({ ...input, readOnly: input.readOnly || place.readOnly }, before),
    settings: [
      { values: { models: { default: before?.model || undefined } }, origin: () => `run ${runId}`, fallback: true },
      turn.settings,
      { values: { models: { default: input.model ?? before?.chosenModel } }, origin: () => '--model' },
      { values: { models: { effort: input.effort ?? before?.effort } }, origin: () => '--effort' },
    ],
  };
  const open: Segment['open'] = async (ctx) => {
    await prepareWorkspace(ctx);
    for (const [, hooks] of await hooksOf(ctx)) await hooks.beforeStart?.(ctx);
    await checkPriced(turn, ctx);
    const { id: model, isFallback, contextTokens = Infinity } = await (await ctx.require(Models)).prepare('agent');
    if (before?.model && !input.model && before.model !== model)
      ctx.emit(notice(`This run was on ${before.model}, and goes on with ${model}.`));
    const hasWorkspace = place.workspace !== null;
    const terms = { ...(await termsFor({ input, before, imported, hasWorkspace, isFallback }, ctx)), model };
    const instructions = await currentInstructions({ ...turn.start, workspaceName: turn.workspaceName }, terms, ctx);
    ctx.bind(OutputLimit, Math.min(DEFAULT_OUTPUT_LIMIT, contextTokens));
    const following = await Promise.all((turn.following ?? []).map((event) => withMentioned(event, runId, ctx)));
    return { event: await turn.opening(terms, systemPromptOf(instructions), ctx), following, instructions };
  };
  return drive({ ...turn, scope, open }, outer);
}

export function startRun(request: StartRequest, outer: Context): Promise<RunResult> {
  const { runId, sessionId, place, input, attachments } = request;
  const { goal, history, mode } = input;
  const opening: Turn['opening'] = async (terms, system, ctx) => {
    const why = `${place.workspace} holds your whole home folder, so this run is read-only.`;
    if (place.readOnly && !input.readOnly) ctx.emit(warning(`${why} Name it with --workspace to allow changes.`));
    const pinned = await pinnedSettings(ctx);
    const attached = attachments && (await import('./attachments.ts')).keepAttachments(attachments, runId, ctx);
    return {
      type: 'run.started',
      sessionId,
      goal,
      prompt: request.prompt,
      role: request.role,
      history,
      place,
      cwd: ctx.cwd,
      pinned,
      mode,
      system,
      ...terms,
      ...attached,
    };
  };
  return driveTurn(
    { ...request, start: { mode }, settings: settingsOf(input), opening },
    outer.with({ guards: request.guards }),
  );
}

/** Drives a stored run to its next stop, in this process. It gives the lease back, unless it throws because the run cannot go on. */
export function resumeRun(from: HeldRun, { pinned, describe, ...how }: Resumption, outer: Context): Promise<RunResult> {
  const { runId } = from.lease;
  const { start } = from.state;
  const settings = { values: pinned, exact: true, origin: () => `run ${runId}` };
  const opening: Turn['opening'] = async (terms, system) => ({ type: 'run.resumed', ...terms, ...describe?.(system) });
  return driveTurn({ ...how, runId, sessionId: start.sessionId, from, start, settings, opening }, outer);
}

/**
 * Adds events to a run that is to be driven elsewhere: hides their secrets, has `write` store them, and emits them. With no
 * `from`, the first is `run.started`. It gives the `seq` of the last.
 */
export async function recordEvents(
  events: readonly JournalEvent[],
  { runId, from, write }: { runId: string; from?: HeldRun } & Required<Pick<Resumption, 'write'>>,
  ctx: Context,
): Promise<number> {
  const secrets = await ctx.require(runSecrets);
  const log = new RunLog({
    runId,
    from: from ?? (events[0] as EventOf<'run.started'>),
    secrets,
    write,
    publish: ctx.emit,
  });
  log.clock.wait(1);
  for (const event of events) log.record(event);
  await log.flush();
  return log.seq;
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
