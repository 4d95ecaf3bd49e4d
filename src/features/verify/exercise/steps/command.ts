import { StepFailure, TEXT_FIELDS, unmetExit, unmetText } from '../expectations.ts';
import { MAX_BYTES } from '../harness.ts';
import type { StepKind } from './step-kind.ts';

export const command: StepKind = {
  actions: ['run'],
  fields: ['stdin', 'exitCode', ...TEXT_FIELDS],
  seconds: 60,
  canFail: () => true,
  describe: ({ run }) => `run ${run}`,
  async perform(step, harness, seconds) {
    const program = await harness.start(step.run ?? '');
    if (step.stdin) program.process.write(step.stdin);
    program.process.endInput();
    await harness.until(seconds, () => program.exitCode !== undefined || program.bytes > MAX_BYTES);

    const { output, exitCode, bytes } = program;
    const seen = { 'The output': output };
    if (bytes > MAX_BYTES) throw new StepFailure(`It wrote over ${MAX_BYTES / 1e6} MB. Send that to a file.`, seen);
    if (exitCode === undefined) {
      const advice = 'Give it a larger timeoutSeconds, or start it with "serve" or "terminal".';
      throw new StepFailure(`Expected it to end within ${seconds} s. ${advice}`, seen);
    }
    const unmet = unmetExit(step.exitCode ?? 0, exitCode) ?? unmetText(step, 'the output', output);
    if (unmet) throw new StepFailure(unmet, seen);
  },
};
