import { type Check, defineCommand, failed, produced, runInput, runName } from 'heddle/pack';
import * as z from 'zod';
import { indent } from '../../lib/format.ts';
import { lineOf, receiptRows } from '../../lib/receipt.ts';

/** A check has `counts` here only if all that fails in it failed before the run too. */
const holds = ({ passed, counts }: Check) => passed || !!counts?.failing;

function describe(check: Check): string {
  const rows = receiptRows({ checks: [check], criteria: [], altered: [] }, { isFull: true }).map(lineOf);
  return [...rows, ...(holds(check) || !check.output ? [] : [indent(check.output, '    ')])].join('\n');
}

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
    return produced({ runId, passed: checks.every(holds), checks });
  },
  render: ({ checks }) => checks.map(describe).join('\n'),
  cli: { positional: ['run'], exitCode: ({ passed }) => (passed ? 0 : 5) },
});
