import * as z from 'zod';
import { defineCommand } from '../kernel/index.ts';
import { failed, produced } from '../protocol/index.ts';
import type { ChildResult } from './child.ts';
import { AGENT_GROUP, findMode, modeName, USUAL_MODE } from './modes.ts';
import { ParentRun } from './run.ts';

function observe({ answer, files }: ChildResult): string {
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
      mode: modeName.default(USUAL_MODE),
      maxSteps: z.int().min(1).max(50).default(20),
    }),
  async run(input, ctx) {
    const parent = ctx.bound(ParentRun);
    if (!parent) return failed('invalid_input', 'Only a run can delegate. Start one with: heddle run "GOAL"');
    const result = await (await import('./child.ts')).runChild(input, parent, ctx);
    return result.stop === 'answered'
      ? produced(result)
      : failed(result.stop, `The helper did not finish: ${result.cause}\n${observe(result)}`.trim());
  },
  observe,
});
