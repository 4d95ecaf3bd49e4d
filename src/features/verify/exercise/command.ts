import { TEXT_FIELDS, unmetExit, unmetText } from './expect.ts';
import { type Kind, Unmet } from './kind.ts';
import { MAX_BYTES } from './stage.ts';

export const command: Kind = {
  actions: ['run'],
  fields: ['stdin', 'exitCode', ...TEXT_FIELDS],
  seconds: 60,
  canFail: () => true,
  describe: ({ run }) => `run ${run}`,
  async perform(step, stage, seconds) {
    const program = await stage.start(step.run ?? '');
    if (step.stdin) program.process.write(step.stdin);
    program.process.endInput();
    await stage.until(seconds, () => program.exitCode !== undefined || program.bytes > MAX_BYTES);

    const { output, exitCode, bytes } = program;
    const seen = { 'The output': output };
    if (bytes > MAX_BYTES) throw new Unmet(`It wrote over ${MAX_BYTES / 1e6} MB. Send that to a file.`, seen);
    if (exitCode === undefined) {
      const advice = 'Give it a larger timeoutSeconds, or start it with "serve" or "terminal".';
      throw new Unmet(`Expected it to end within ${seconds} s. ${advice}`, seen);
    }
    const unmet = unmetExit(step.exitCode ?? 0, exitCode) ?? unmetText(step, 'the output', output);
    if (unmet) throw new Unmet(unmet, seen);
  },
};
