import { type Context, defineContract, HeddleError, requireAll } from '../kernel/index.ts';
import { suggest } from '../lib/suggest.ts';
import type { ChatRole, Guards } from '../protocol/index.ts';

/** A helper with instructions of its own, which `delegate` can name. */
export interface SubAgent {
  readonly name: string;
  readonly instructions: string;
  /** In place of its mode's. */
  readonly role?: ChatRole;
  /** Added to those of the run that calls it. */
  readonly guards?: Guards;
}

/** The sub-agents of a run. Whoever provides them tells the model of them, in `instructions` of the same name. */
export type SubAgents = (ctx: Context) => Promise<readonly SubAgent[]>;

export const SubAgents = defineContract<SubAgents>('SubAgents');

export async function subAgentsOf(ctx: Context): Promise<SubAgent[]> {
  return (await Promise.all((await requireAll(ctx, SubAgents)).map(([, list]) => list(ctx)))).flat();
}

export async function findSubAgent(name: string, ctx: Context): Promise<SubAgent> {
  const all = await subAgentsOf(ctx);
  const found = all.find((agent) => agent.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const names = all.map((agent) => agent.name);
  throw new HeddleError('invalid_input', `There is no sub-agent "${name}". ${suggest(name, names)}`);
}
