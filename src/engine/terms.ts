import type { Context, Table } from '../kernel/index.ts';
import type { Guards, Limits, Terms } from '../protocol/index.ts';
import { type AskedTerms, hooksOf } from './hooks.ts';
import type { TermsInput } from './options.ts';
import { askUser } from './questions.ts';
import { agentSettings } from './settings.ts';

// How the flags and the settings become the terms of a start or a resume.

export const askedGuards = ({ readOnly, network, ask }: TermsInput): Guards => ({
  readOnly,
  noNetwork: !network,
  withheld: ask ? undefined : [askUser.name],
});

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

/** Of two limits, either of which may be unset. */
export const lower = (a: number | undefined, b: number | undefined) => (a === undefined ? b : Math.min(a, b ?? a));

/** The sections of the configuration that hold guards. */
export async function pinnedIn(ctx: Context): Promise<Table> {
  const { sections, values } = await ctx.configuration();
  return Object.fromEntries(sections.filter(({ pinned }) => pinned).map(({ section }) => [section, values[section]]));
}

/** The terms that packs add. */
export async function addedTerms(asked: AskedTerms, ctx: Context): Promise<Partial<Terms>> {
  const added: Partial<Terms> = {};
  for (const [, hooks] of await hooksOf(ctx)) Object.assign(added, await hooks.terms?.(asked, ctx));
  return added;
}
