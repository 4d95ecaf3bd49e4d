import { defineCommand, isAccepted, produced, runInput } from 'heddle/pack';
import * as z from 'zod';
import { lineOf, verdictRows } from '../../lib/receipt.ts';

const input = () =>
  z.strictObject({
    base: z.string().trim().min(1).max(2000).optional().meta({
      description:
        'Verify all that differs from where HEAD left this branch, with its settings; by default, what is not committed',
      valueName: 'ref',
    }),
    check: runInput.shape.check.meta({
      description: "A command that must pass, in place of the project's own tests",
      valueName: 'command',
    }),
    goal: runInput.shape.goal
      .optional()
      .meta({ description: 'What the change is for. A model then judges it too', valueName: 'text' }),
    markdown: z.boolean().optional().describe('Give the receipt as Markdown, for a pull request'),
    requireVerified: runInput.shape.requireVerified.meta({
      description: 'Exit with 5 unless the change was verified',
      forClients: 'Count the change as a failure unless it was verified',
    }),
    ...runInput.pick({ sandbox: true, sandboxNetwork: true }).shape,
  });

export const verify = defineCommand({
  name: 'verify',
  description:
    "Run the project's tests with and without the changes in the working tree or a branch, and give a verdict. It works on a copy, and needs no model.",
  // It changes none of the user's files, but it runs the project's code.
  permissions: ['write'],
  surfaces: ['cli', 'mcp'],
  input,
  run: async (input, ctx) => produced(await (await import('./verify-diff.ts')).verifyDiff(input, ctx)),
  render: (result) => result.markdown ?? verdictRows(result).map(lineOf).join('\n'),
  observe: (result) => result.markdown ?? verdictRows(result, { isFull: true }).map(lineOf).join('\n'),
  cli: { exitCode: (result) => (isAccepted(result, result.requireVerified) ? 0 : 5) },
});
