import { isAccepted, type QueuedResult, type RunResult, type Stop } from '../../protocol/index.ts';

// How the command line shows the result of `run` and `resume`.

const NOT_VERIFIED = 5;

const EXIT_CODES: Readonly<Record<Stop, number>> = {
  answered: 0,
  waiting: 4,
  budget_exhausted: 1,
  no_decision: 1,
  failed: 1,
  cancelled: 130,
};

export function exitCode(result: RunResult | QueuedResult, input: Readonly<Record<string, unknown>>): number {
  if (result.type === 'run.queued') return 0;
  const strict = result.requireVerified || input.requireVerified === true;
  return result.stop === 'answered' && !isAccepted(result, strict) ? NOT_VERIFIED : EXIT_CODES[result.stop];
}

export const renderResult = (result: RunResult | QueuedResult): string =>
  result.type === 'run.queued' ? result.runId : result.answer;
