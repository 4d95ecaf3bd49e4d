import { defineCommand, failed, produced, runInput, runName } from 'heddle/pack';
import * as z from 'zod';
import { indent } from '../../lib/format.ts';
import { checkRow, lineOf } from '../../lib/receipt.ts';

export const runsVerify = defineCommand({
  name: 'runs verify',
  description: "Run a run's checks and exercises again on today's files, with no model.",
  permissions: ['write'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      ...runInput.pick({ sandbox: true, sandboxNetwork: true }).shape,
    }),
  async run(input, ctx) {
    const { runId, checks } = await (await import('./rerun-checks.ts')).rerunChecks(input, ctx);
    if (checks.length === 0)
      return failed(
        'nothing_to_verify',
        `Run ${runId} has no test command in its receipt, and no exercise that passed.`,
      );
    return produced({ runId, passed: checks.every(({ passed }) => passed), checks });
  },
  render: ({ checks }) =>
    checks
      .map(
        (check) => lineOf(checkRow(check)) + (check.passed || !check.output ? '' : `\n${indent(check.output, '    ')}`),
      )
      .join('\n'),
  cli: { positional: ['run'], exitCode: ({ passed }) => (passed ? 0 : 5) },
});
