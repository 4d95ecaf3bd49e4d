import { defineCommand, produced } from 'heddle/pack';
import { evalInput } from './options.ts';
import { renderReport, renderValidation } from './render.ts';

const INTERRUPTED = 130;

export const evalTasks = defineCommand({
  name: 'eval tasks',
  description: 'Run task folders with and without verification, and score them by their hidden checkers.',
  // Every call inside a trial is gated on its own, and a checker has no more reach than the trial's shell.
  permissions: ['write'],
  input: evalInput,
  run: async (input, ctx) =>
    produced(
      input.validate
        ? await (await import('./validate.ts')).validate(input, ctx)
        : await (await import('./evaluate.ts')).evaluate(input, ctx),
    ),
  render: (value) => ('valid' in value ? renderValidation(value) : renderReport(value)),
  cli: {
    positional: ['dir'],
    exitCode(value) {
      if ('valid' in value) return value.valid ? 0 : 1;
      if (value.stopped === 'interrupted') return INTERRUPTED;
      return value.stopped || value.arms.every(({ score }) => !score) ? 1 : 0;
    },
  },
});
