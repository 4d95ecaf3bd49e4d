import { resolve } from 'node:path';
import {
  DEFAULT_OUTPUT_LIMIT,
  Journal,
  type LiveEvent,
  Meter,
  Models,
  OutputLimit,
  type RunEvent,
  type RunResult,
  renderPrompt,
  warning,
} from '../../contracts/index.ts';
import { type Context, findPlace, type Place, realFolder, toFailure } from '../../kernel/index.ts';
import { formatTime } from '../../text/format.ts';
import { RunLog } from './log.ts';
import { loop, meterFor } from './loop.ts';
import type { RunInput } from './options.ts';
import { project, resultOf } from './projection.ts';
import { agentSettings } from './settings.ts';
import { begin, type EventOf } from './state.ts';

const newId = () =>
  Math.floor(Math.random() * 2 ** 48)
    .toString(16)
    .padStart(12, '0');

function placeFor({ workspace, addDir }: RunInput, ctx: Context): Place {
  const place = workspace === undefined ? ctx.place : findPlace(ctx.cwd, workspace);
  return { ...place, extraDirs: [...place.extraDirs, ...addDir.map((folder) => realFolder(resolve(ctx.cwd, folder)))] };
}

function systemPrompt(ctx: Context): Promise<string> {
  const { workspace, extraDirs } = ctx.place;
  const others = extraDirs.length > 0 ? ` You may also use ${extraDirs.join(', ')}.` : '';
  const access = ctx.guards.readOnly ? ' You may read but not change anything.' : '';
  return renderPrompt(ctx, 'agent.system', {
    date: formatTime(Date.now()).slice(0, 10),
    workspace: workspace
      ? `The workspace is ${workspace}; give paths relative to it.${others}${access}`
      : 'There is no workspace.',
  });
}

/** Settles once the signal is aborted, so that a tool that ignores it cannot hold a run up. */
const aborted = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason), { once: true }));

export async function startRun(input: RunInput, outer: Context): Promise<RunResult> {
  const runId = newId();
  const place = placeFor(input, outer);
  const broken = new AbortController();
  let log: RunLog | undefined;
  const publish = (event: RunEvent) => {
    try {
      outer.emit(event);
    } catch (error) {
      broken.abort(error);
    }
  };

  await using ctx = outer.scope({
    place,
    caller: 'model',
    trust: input.trust,
    signal: broken.signal,
    guards: { readOnly: input.readOnly || place.readOnly, noNetwork: !input.network },
    settings: {
      values: { agent: { max_steps: input.maxSteps, max_calls: input.maxCalls }, models: { default: input.model } },
      origin: () => 'a flag',
    },
    onEvent: (event) => (log ? log.show(event as LiveEvent) : publish({ ...(event as LiveEvent), runId, seq: 0 })),
  });
  const { max_steps, max_calls } = await ctx.settings(agentSettings);
  const model = await (await ctx.require(Models)).prepare('agent');
  const journal = await ctx.require(Journal);
  if (place.readOnly && !input.readOnly) {
    ctx.emit(
      warning(
        `${place.workspace} holds your whole home folder, so this run is read-only. Name it with --workspace to allow changes.`,
      ),
    );
  }

  const start: EventOf<'run.started'> = {
    type: 'run.started',
    sessionId: newId(),
    goal: input.goal,
    system: await systemPrompt(ctx),
    model: model.id,
    place,
    guards: ctx.guards,
    limits: { maxSteps: max_steps, maxCalls: max_calls },
  };
  const lease = await journal.create(runId, { seq: 1, at: Date.now(), event: start });
  log = new RunLog({ journal, lease, state: begin(start), seq: 1, publish });
  ctx.bind(Meter, meterFor(log));
  ctx.bind(OutputLimit, Math.min(DEFAULT_OUTPUT_LIMIT, model.contextTokens ?? Infinity));
  const started = project(start, log.state);
  if (started) publish({ ...started, runId, seq: 1 });

  try {
    await Promise.race([loop(log, ctx), aborted(ctx.signal)]);
  } catch (error) {
    const { code, reason } = outer.signal.aborted
      ? { code: 'cancelled', reason: 'The run was interrupted.' }
      : toFailure(error);
    log.record({
      type: 'run.stopped',
      stop: outer.signal.aborted ? 'cancelled' : 'failed',
      cause: { code, message: reason },
    });
  }
  const { state, seq } = log;
  await log.flush();
  await journal.release(lease);
  const result = resultOf(runId, seq, state, state.stopped as EventOf<'run.stopped'>);
  publish(result);
  return result;
}
