import * as z from 'zod';
import { defineCommand } from '../../kernel/index.ts';
import { failed, produced, type RunResult } from '../../protocol/index.ts';
import { AGENT_GROUP, findMode, modeName, USUAL_MODE } from '../modes.ts';
import { ThisRun } from '../run.ts';
import { CurrentCall } from './toolbox.ts';

function observe({ answer, files }: RunResult): string {
  return [answer, files.length > 0 && `[It changed: ${files.join(', ')}]`].filter(Boolean).join('\n');
}

export const delegate = defineCommand({
  name: 'delegate',
  description:
    'Hand one job to a helper, and get its answer. It sees only the task that you write, and spends your budget.',
  permissions: ['read'],
  paths: () => [],
  permissionsFor: async ({ mode }, ctx) =>
    ctx.guards.readOnly || (await findMode(mode, ctx)).readOnly ? [] : ['write'],
  nests: true,
  surfaces: ['model'],
  group: AGENT_GROUP,
  input: () =>
    z.strictObject({
      task: z.string().trim().min(1).describe('The whole job, with all that the helper must know'),
      agent: z.string().trim().optional().describe('A sub-agent, if any are listed'),
      mode: modeName.default(USUAL_MODE),
      maxSteps: z.int().min(1).max(50).default(20),
    }),
  async run(input, ctx) {
    const [parent, call] = [ctx.bound(ThisRun), ctx.bound(CurrentCall)];
    if (!parent || !call) return failed('invalid_input', 'Only a run can delegate. Start one with: heddle run "GOAL"');
    const result = await (await import('../children.ts')).runHelper(input, { parent, index: call.index }, ctx);
    if (result.stop === 'answered') return produced(result);
    const why = result.stop === 'budget_exhausted' ? 'it ran out of budget.' : result.cause?.message;
    return failed(result.stop, `The helper did not finish: ${why}\n${observe(result)}`.trim());
  },
  observe,
});
