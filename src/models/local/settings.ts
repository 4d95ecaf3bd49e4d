import { availableParallelism } from 'node:os';
import * as z from 'zod';
import { type Context, defineSettings } from '../../kernel/index.ts';

export const localSettings = defineSettings({
  section: 'local',
  schema: z.strictObject({
    offline: z.boolean().default(false).describe('Never download a model or its runtime'),
    hub_url: z
      .url({ protocol: /^https?$/ })
      .default('https://huggingface.co')
      .describe('The model hub, or a mirror of it'),
    hub_token: z.string().optional().describe('A token for models that the hub restricts'),
    threads: z.int().min(1).optional().describe('How many threads a local model uses; one for each core by default'),
  }),
  env: { HEDDLE_OFFLINE: 'offline', HF_ENDPOINT: 'hub_url', HF_TOKEN: 'hub_token' },
  needsTrust: (key, value) => key.startsWith('hub_') || (key === 'offline' && value === false),
  isSecret: (key) => key === 'hub_token',
});

/** On a large machine the runtime chooses, because it can tell cores from hyperthreads. */
export const threadsOf = async (ctx: Context): Promise<number | undefined> =>
  (await ctx.settings(localSettings)).threads ?? (availableParallelism() <= 4 ? availableParallelism() : undefined);
