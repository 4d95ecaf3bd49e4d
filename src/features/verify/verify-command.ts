import { defineCommand, isAccepted, produced, runInput } from 'heddle/pack';
import * as z from 'zod';
import { lineOf, verdictRows } from '../../lib/receipt.ts';
import type { DiffVerdict, PlannedChecks } from './verify-diff.ts';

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
    dryRun: z
      .boolean()
      .optional()
      .describe("Only name the checks: those that are set, or else the project's test commands"),
    markdown: z.boolean().optional().describe('Give the receipt as Markdown, for a pull request'),
    requireVerified: runInput.shape.requireVerified.meta({
      description: 'Exit with 5 unless the change was verified',
      forClients: 'Count the change as a failure unless it was verified',
    }),
    ...runInput.pick({ sandbox: true, sandboxNetwork: true }).shape,
  });

function describe(result: DiffVerdict | PlannedChecks, isFull: boolean): string {
  if ('verdict' in result) return result.markdown ?? verdictRows(result, { isFull }).map(lineOf).join('\n');
  return result.checks.map(({ name }) => name).join('\n') || 'No test command was found. Name one with --check.';
}

export const verify = defineCommand({
  name: 'verify',
  description:
    "Run the project's tests with and without the changes in the working tree or a branch, and give a verdict. It works on a copy, and needs no model.",
  // It changes none of the user's files, but it runs the project's code.
  permissions: ['write'],
  surfaces: ['cli', 'mcp'],
  input,
  run: async (input, ctx) => produced(await (await import('./verify-diff.ts')).verifyDiff(input, ctx)),
  render: (result) => describe(result, false),
  observe: (result) => describe(result, true),
  cli: { exitCode: (result) => ('verdict' in result && !isAccepted(result, result.requireVerified) ? 5 : 0) },
});
