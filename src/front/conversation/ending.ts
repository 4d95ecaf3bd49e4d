import { oneLine } from '../../lib/clip.ts';
import type { RunResult } from '../../protocol/index.ts';
import type { Tone } from './view.ts';

const VERDICTS = {
  verified: ['Verified', 'good'],
  rejected: ['Rejected', 'error'],
  unchecked: ['Unchecked', 'warning'],
} as const;

/** Any other run's best attempt is only what the person has just watched. */
export const isWorthShowing = ({ stop }: RunResult): boolean => stop === 'answered' || stop === 'budget_exhausted';

function wayOn({ stop, cause }: RunResult): [string, Tone][] {
  if (stop === 'answered') return [];
  if (stop === 'cancelled')
    return [['Interrupted. The work so far is kept: say what to do next, or /continue.', 'warning']];
  if (stop === 'waiting') return [['The question is left open. /continue asks it again.', 'dim']];
  const raise = cause?.limit === undefined ? '' : ` --${cause.code.replace('_', '-')} ${cause.limit * 2}`;
  return [
    [cause?.message ?? 'The run failed.', 'error'],
    [`To go on: /continue${raise}`, 'dim'],
  ];
}

/** What follows a run's answer and receipt. */
export function describeEnding(result: RunResult, { withWayOn = true } = {}): [text: string, tone: Tone][] {
  const { verdict, receipt, files, requireVerified } = result;
  const [name, tone] = VERDICTS[verdict];
  const wasAssessed =
    isWorthShowing(result) && (receipt.criteria.length + receipt.checks.length > 0 || requireVerified);
  const lines: ([string, Tone] | false | undefined)[] = [
    wasAssessed && [`${name}. ${receipt.reason}`, tone],
    files.length > 0 && [`Changed ${oneLine(files.join(', '), 300)}. /diff shows it, and /undo takes it back.`, 'dim'],
  ];
  return [...lines.filter((line) => !!line), ...(withWayOn ? wayOn(result) : [])];
}
