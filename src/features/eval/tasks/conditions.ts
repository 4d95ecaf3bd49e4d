import { readdirSync } from 'node:fs';
import { type Context, HeddleError, isTable, type Layer, Models, Queue, type Scope, valueAt } from 'heddle/pack';
import type { EvalInput } from './options.ts';
import { keyOf, type Task } from './read-task.ts';
import { hidesCheckers, makeScratch, scopeIn } from './sandbox.ts';

/** The sections of the configuration that bear on how a trial goes. */
const SECTIONS = ['models', 'agent', 'verify', 'sandbox'];
/** These are what a person changes after an outage, and they alter no reply. */
const RETRY_KEYS = ['retries', 'idle_seconds'];

/** This module is bundled among the others, whose names hold digests of their code. A clone's version number would not tell builds apart. */
const buildOf = () => readdirSync(new URL('.', import.meta.url)).sort();

/** What every trial of an evaluation has in common. */
export interface Conditions {
  readonly key: string;
  readonly model: string;
  readonly limits: unknown;
  readonly checkersHidden: boolean;
  readonly isQueued: boolean;
}

/** A scope in which the flags are settings, so that a limit is the same however it was given. */
export function withFlags(input: EvalInput, ctx: Context): Scope {
  const values = {
    models: { default: input.model },
    agent: { max_steps: input.maxSteps, max_calls: input.maxCalls, max_cost: input.maxCost, timeout: input.timeout },
    sandbox: { mode: input.sandbox },
  };
  const flags: Layer = { values, origin: () => 'A flag' };
  return ctx.scope({ settings: [flags] });
}

/** Works out the conditions in an empty workspace, as a trial will meet them. Throws if no trial could start. */
export async function settleConditions(tasks: readonly Task[], isQueued: boolean, outer: Context): Promise<Conditions> {
  using empty = makeScratch(outer);
  await using ctx = scopeIn(outer, empty.folder);
  const { values } = await ctx.configuration();
  const checkersHidden = await hidesCheckers(tasks, ctx);
  const named = valueAt(values, ['models', 'agent']);
  if (isQueued) await ctx.require(Queue);
  if (isQueued && !named)
    throw new HeddleError('invalid_input', 'Workers may differ in their models, so name one with --model.');
  const ready = isQueued ? undefined : await (await ctx.require(Models)).prepare('agent');
  // Which model of a chain is ready first depends on recent outages, so the chain as a whole is the name.
  const model = String(named ?? ready?.id);
  const settings = SECTIONS.map((name) => values[name]).map(
    (section) => isTable(section) && Object.entries(section).filter(([key]) => !RETRY_KEYS.includes(key)),
  );
  const key = keyOf([buildOf(), model, settings, ...(isQueued ? ['queued'] : [])]);
  return { key, model, limits: values.agent, checkersHidden, isQueued };
}
