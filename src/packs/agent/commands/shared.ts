import type { RunResult, Stop } from '../../../contracts/index.ts';

const EXIT_CODES: Readonly<Record<Stop, number>> = {
  answered: 0,
  waiting: 4,
  budget_exhausted: 1,
  no_decision: 1,
  failed: 1,
  cancelled: 130,
};

export function exitCode(
  { stop, verdict, requireVerified }: RunResult,
  input: Readonly<Record<string, unknown>>,
): number {
  const refused =
    verdict === 'rejected' || (verdict === 'unchecked' && (requireVerified || input.requireVerified === true));
  return stop === 'answered' && refused ? 5 : EXIT_CODES[stop];
}

export const renderResult = ({ answer }: RunResult): string => answer;
