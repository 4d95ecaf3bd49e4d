import { type Context, toFailure } from '../../kernel/index.ts';
import { Models } from '../../models/models.ts';
import { warning } from '../../protocol/index.ts';
import type { ActiveRun } from '../run.ts';
import { ASSUMED_WINDOW, type MeasuredRequest } from './size.ts';

const SHARE_OF_WINDOW = 0.55;
/** A longer request is slow, and models attend to its middle badly. */
const MAX_REQUEST_TOKENS = 60_000;

/** The `fast` role, as one compaction uses it. */
export async function openCompactionModel(agent: MeasuredRequest, { conversation, ctx, log }: ActiveRun) {
  const models = await ctx.require(Models);
  // If it cannot be had, its first request says why.
  const fast = await models.prepare('fast').catch(() => undefined);
  const window = fast?.id === agent.modelId ? agent.window : (fast?.contextTokens ?? ASSUMED_WINDOW);
  const failed = new Set<string>();
  return {
    /** What the text of one request may take. */
    maxTokens: Math.min(MAX_REQUEST_TOKENS, (SHARE_OF_WINDOW * window) / conversation.density),

    /** Gives undefined if the request fails, and warns once of the `consequence`: compaction must go on all the same. */
    async attempt<T>(
      consequence: string,
      request: (models: Models, ctx: Context) => Promise<T>,
    ): Promise<T | undefined> {
      // The run's last request is kept for its answer.
      if (log.state.lastCall || failed.has(consequence)) return undefined;
      try {
        return await request(models, ctx);
      } catch (error) {
        ctx.signal.throwIfAborted();
        failed.add(consequence);
        const { code, reason } = toFailure(error);
        if (code !== 'budget_exhausted') ctx.emit(warning(`${consequence}. ${reason}`));
        return undefined;
      }
    },
  };
}

export type CompactionModel = Awaited<ReturnType<typeof openCompactionModel>>;
