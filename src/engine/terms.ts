import { type Context, type Table, tighten } from '../kernel/index.ts';
import type { Guards, Limits, Terms } from '../protocol/index.ts';
import { type AskedTerms, hooksOf } from './hooks.ts';
import type { TermsInput } from './inputs.ts';
import { agentSettings } from './settings.ts';
import { askUser } from './tools/ask-user.ts';

// How the flags and the settings become the terms of a start or a resume.

export const guardsFor = ({ readOnly, network, ask }: TermsInput, before?: Terms): Guards =>
  tighten({ readOnly, noNetwork: !network, withheld: ask ? undefined : [askUser.name] }, before?.guards);

export async function configuredLimits(ctx: Context): Promise<Limits> {
  const { max_steps: maxSteps, max_calls: maxCalls, max_cost: maxCost, timeout } = await ctx.settings(agentSettings);
  return { maxSteps, maxCalls, maxCost, timeout };
}

export function limitsFor({ maxSteps, maxCalls, maxCost, timeout }: TermsInput, before: Limits): Limits {
  return {
    maxSteps: maxSteps ?? before.maxSteps,
    maxCalls: maxCalls ?? before.maxCalls,
    maxCost: maxCost ?? before.maxCost,
    timeout: timeout ?? before.timeout,
  };
}

/** Some limits, each lowered to the configured one if that is less. */
export async function cappedLimits(limits: Limits, ctx: Context): Promise<Limits> {
  const own = await configuredLimits(ctx);
  const lower = (a: number | undefined, b: number | undefined) => (a === undefined ? b : Math.min(a, b ?? a));
  return {
    maxSteps: Math.min(limits.maxSteps, own.maxSteps),
    maxCalls: Math.min(limits.maxCalls, own.maxCalls),
    maxCost: lower(limits.maxCost, own.maxCost),
    timeout: lower(limits.timeout, own.timeout),
  };
}

/** The sections of the configuration that hold guards, which a run keeps from its start. */
export async function pinnedSettings(ctx: Context): Promise<Table> {
  const { sections, values } = await ctx.configuration();
  return Object.fromEntries(sections.filter(({ pinned }) => pinned).map(({ section }) => [section, values[section]]));
}

/** The terms of a start or a resume, with those that packs add. `model` is empty if none has been named yet. */
export async function termsFor(asked: AskedTerms, outer: Context): Promise<Terms> {
  const { input, before } = asked;
  const ctx = outer.with({ guards: guardsFor(input, before) });
  const terms: Terms = {
    model: input.model ?? before?.model ?? '',
    chosenModel: input.model ?? before?.chosenModel,
    effort: input.effort ?? before?.effort,
    guards: ctx.guards,
    limits: limitsFor(input, before?.limits ?? (await configuredLimits(ctx))),
    requireVerified: input.requireVerified || before?.requireVerified,
  };
  for (const [, hooks] of await hooksOf(ctx)) Object.assign(terms, await hooks.terms?.(asked, ctx));
  return terms;
}
