import type { Context } from '../kernel/index.ts';
import { Models } from '../models/models.ts';

const MAX_SMALL_WINDOW = 16_384;

/** Whether the agent is a local model, or has a small window. It is then given a short prompt, and no tool that it can do without. */
export async function hasSmallModel(ctx: Context): Promise<boolean> {
  const { id, contextTokens = Infinity } = await (await ctx.require(Models)).prepare('agent');
  return id.startsWith('local/') || contextTokens <= MAX_SMALL_WINDOW;
}
