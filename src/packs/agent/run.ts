import type { RunResult, Stop } from '../../contracts/index.ts';
import { defineCommand, produced } from '../../kernel/index.ts';
import { runInput } from './options.ts';
import { startRun } from './start.ts';

const EXIT_CODES: Readonly<Record<Stop, number>> = {
  answered: 0,
  waiting: 4,
  budget_exhausted: 1,
  no_decision: 1,
  failed: 1,
  cancelled: 130,
};

export function exitCode({ stop, verdict }: RunResult, input: Readonly<Record<string, unknown>>): number {
  const refused = verdict === 'rejected' || (verdict === 'unchecked' && input.requireVerified === true);
  return stop === 'answered' && refused ? 5 : EXIT_CODES[stop];
}

export const run = defineCommand({
  name: 'run',
  description: 'Drive a goal to an answer.',
  // Every call inside a run is gated on its own.
  permissions: ['write'],
  input: runInput,
  run: async (input, ctx) => produced(await startRun(input, ctx)),
  render: ({ answer }) => answer,
  cli: { positional: ['goal'], stdin: 'goal', events: true, exitCode },
});
