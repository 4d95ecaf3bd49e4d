import type { Check, Criterion, Verdict } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';

export interface VerdictInput {
  readonly criteria: readonly Criterion[];
  readonly checks: readonly Check[];
  /** Whether a file that `verify.protect` matches is among those altered. */
  readonly alteredGuarded: boolean;
  /** Why the criteria were not judged, or the checks are not of the final tree, if so. */
  readonly obstacle?: string;
}

const nameOf = ({ kind, name }: Check) =>
  kind === 'citations'
    ? 'The check of the citations'
    : `The ${kind === 'command' ? 'check' : kind} "${oneLine(name, 80)}"`;

function rejection({ criteria, checks, alteredGuarded }: VerdictInput): string | undefined {
  // An exercise that fails may have found the very fault that was asked about, so that is left to the judge.
  const failed = checks.find(({ kind, passed }) => !passed && kind !== 'exercise');
  if (failed) return `${nameOf(failed)} failed.`;
  const weakened = checks.find(({ kind, passedOnOriginals }) => kind === 'command' && passedOnOriginals === false);
  if (weakened && alteredGuarded)
    return `${nameOf(weakened)} passes only with the run's own changes to the tests or their set-up.`;
  const unmet = criteria.findIndex(({ status }) => status === 'unmet');
  return unmet === -1 ? undefined : `Criterion ${unmet + 1} is not met.`;
}

function shortfall({ criteria, checks, obstacle }: VerdictInput): string | undefined {
  if (obstacle) return obstacle;
  const open = criteria.findIndex(({ status }) => status !== 'met');
  if (open !== -1)
    return `Criterion ${open + 1} is ${criteria[open]?.status === 'blocked' ? 'blocked by the environment' : 'not proven'}.`;
  const failed = checks.find(({ passed }) => !passed);
  if (failed) return `${nameOf(failed)} failed.`;
  const untried = checks.find(({ trouble }) => trouble);
  if (untried) return `${nameOf(untried)} could not be tried with the original files, because ${untried.trouble}`;
  const leaning = checks.find(({ passedOnOriginals }) => passedOnOriginals === false);
  if (leaning) return `${nameOf(leaning)} rests on a file that the run changed, and fails with the original.`;
  if (checks.some(({ provesNothing }) => !provesNothing)) return undefined;
  const [idle] = checks;
  return idle
    ? `${nameOf(idle)} shows nothing about this run's work.`
    : 'The criteria were judged met, but Heddle ran no check, exercise or citation check on the final tree.';
}

/** The one place where a verdict is set. No model has a say but through the criteria, and then only against. */
export function decideVerdict(input: VerdictInput): { verdict: Verdict; reason: string } {
  const rejected = rejection(input);
  if (rejected) return { verdict: 'rejected', reason: rejected };
  const short = shortfall(input) ?? (input.criteria.length === 0 ? 'There were no criteria.' : undefined);
  if (short) return { verdict: 'unchecked', reason: short };
  const choosers = new Set(
    input.checks.filter(({ provesNothing }) => !provesNothing).map(({ chosenBy }) => `the ${chosenBy}`),
  );
  return {
    verdict: 'verified',
    reason: `Every criterion is met, on evidence that ${[...choosers].join(' and ')} chose.`,
  };
}
