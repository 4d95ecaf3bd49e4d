import { defineCommand, emitStored, findRun, produced, runName } from 'heddle/pack';
import * as z from 'zod';

export const runsEvents = defineCommand({
  name: 'runs events',
  description: "Show a run's stored events again, or follow them from any terminal.",
  permissions: ['read'],
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      after: z.int().min(0).default(0).describe('Only the events whose seq is above this'),
      follow: z.boolean().default(false).describe('Go on until the run stops'),
    }),
  run: async ({ run, ...range }, ctx) =>
    produced(await emitStored(await findRun(run, ctx, { orChild: true }), range, ctx)),
  render: ({ runId, status }) => `Run ${runId}: ${status}.`,
  cli: { positional: ['run'], events: true },
});
