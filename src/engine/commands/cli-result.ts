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

/** A script that asked for JSON gets that on stdout, or nothing. */
const isWithheld = (result: RunResult) => result.output !== undefined && result.stop !== 'answered';

export function renderResult(result: RunResult | QueuedResult): string {
  if (result.type === 'run.queued') return result.runId;
  return isWithheld(result) ? '' : result.answer;
}

/** What was kept from stdout, such as a question, goes to stderr. */
export const summary = (result: RunResult | QueuedResult): string =>
  result.type === 'result' && isWithheld(result) && result.answer ? `The model's last words:\n${result.answer}` : '';
