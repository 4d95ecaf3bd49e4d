import * as z from 'zod';
import { defineCommand, renderPrompt } from '../../kernel/index.ts';
import { produced } from '../../protocol/index.ts';
import { Models } from '../models.ts';

export const checkModel = defineCommand({
  name: 'models check',
  description: "Make one small request, to see that the agent's model answers.",
  permissions: ['read'],
  input: () =>
    z.strictObject({
      model: z.string().trim().min(1).optional().describe('As provider/name; by default the configured one'),
    }),
  async run({ model: chosen }, outer) {
    const values = { models: { default: chosen, retries: 0 } };
    await using ctx = outer.scope({ settings: [{ values, origin: () => 'models check' }] });
    const models = await ctx.require(Models);
    await models.prepare('agent');
    const text = await renderPrompt(ctx, 'models.check');
    const started = performance.now();
    const { model } = await models.decide('agent', { system: '', messages: [{ role: 'user', text }], tools: [] });
    return produced({ model, ms: Math.round(performance.now() - started) });
  },
  render: ({ model, ms }) => `${model} answered in ${(ms / 1000).toFixed(1)} s.`,
  cli: { positional: ['model'] },
});
