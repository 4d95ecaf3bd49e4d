// The one place where a verdict is set. No model has a say but through the criteria, and then only against.

import type { Check, Criterion, TestFinding, Verdict } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { formatCount, plural } from '../../lib/format.ts';
import { describeMatch } from '../../lib/receipt.ts';
import { sum } from '../../lib/statistics.ts';
import type { Observed } from './experiment/experiment.ts';
import { showsKept } from './experiment/pin-lines.ts';
import { viewsOf } from './looks/criteria.ts';

export interface VerdictInput extends Observed {
  readonly criteria: readonly Criterion[];
  /** What keeps the work from being verified, whatever its tests show. */
  readonly obstacle?: string;
}

type Finding = TestFinding['finding'];

const nameOf = ({ kind, name }: Check) =>
  kind === 'citations'
    ? 'The check of the citations'
    : `The ${kind === 'command' ? 'check' : kind} "${oneLine(name, 80)}"`;

const countOf = (checks: readonly Check[], what: Finding | 'passed') =>
  sum(checks, ({ counts }) => counts?.[what] ?? 0);

const names = (paths: readonly string[]) => oneLine(paths.join(', '), 200);

/** A sentence about the tests with a finding, in the singular or the plural. */
function about(checks: readonly Check[], finding: Finding, one: string, many = one): string | undefined {
  const count = countOf(checks, finding);
  const check = checks.find(({ counts }) => counts?.[finding]);
  if (!check) return undefined;
  if (count > 1) return `${plural(count, 'test')} ${many}`;
  const isItself = check.tests?.some((test) => test.finding === finding && test.name === check.name);
  return `${isItself ? nameOf(check) : '1 test'} ${one}`;
}

/** The checks that pass only because files under `verify.protect` were changed. */
export const weakenedChecks = ({ checks, protectedFiles = [] }: Observed): Check[] =>
  protectedFiles.length === 0
    ? []
    : checks.filter(({ counts = {} }) => counts.updated || counts.removed || counts.bypassed);

/** The checks that the work fails. An exercise that never passed may itself be what is wrong, and so rejects nothing. */
export const failedChecks = ({ checks }: Observed): Check[] =>
  checks.filter(({ kind, chosenBy, passed, counts, environment, isPartial, exitCode }) =>
    chosenBy === 'user' || kind === 'citations'
      ? !passed && !environment && !(isPartial && !exitCode)
      : counts?.regression,
  );

function rejection(input: VerdictInput): string | undefined {
  const failed = failedChecks(input);
  const named = failed.find(({ counts }) => !counts?.regression);
  if (named) return `${nameOf(named)} failed.`;
  const broken = about(
    failed,
    'regression',
    'fails with this change, and did not before.',
    'fail with this change, and did not before.',
  );
  if (broken) return broken;
  const [weakened] = weakenedChecks(input);
  if (weakened)
    return `${nameOf(weakened)} passes only because ${names(input.protectedFiles ?? [])} changed, which verify.protect guards.`;
  const unmet = input.criteria.findIndex(({ status }) => status === 'unmet');
  return unmet === -1 ? undefined : `Criterion ${unmet + 1} is not met.`;
}

/** A sentence about the first comparison with a picture that failed, or that proves nothing. */
function mismatchIn(checks: readonly Check[]): string | undefined {
  const view = viewsOf(checks).find(({ comparison }) => comparison && (!comparison.matches || comparison.doubt));
  return view?.comparison && `At ${view.width}×${view.height} the page ${describeMatch(view.comparison)}.`;
}

/** The pictures that the pages of these checks match, in words. */
function matchedIn(checks: readonly Check[]): string | undefined {
  const pictures = new Set(
    viewsOf(checks).flatMap(({ comparison }) => (comparison?.matches ? comparison.picture : [])),
  );
  return pictures.size > 0 ? oneLine(new Intl.ListFormat('en').format(pictures), 200) : undefined;
}

/** Why the tests cannot be trusted, whatever else they show. */
export function doubt({
  checks,
  editedPackages = [],
  isUntried,
  refusal,
  oldFailureDoubt,
}: Observed): string | undefined {
  if (isUntried) return refusal;
  const stuck = checks.find(({ environment }) => environment);
  if (stuck) return `${nameOf(stuck)} cannot run here. ${stuck.environment}`;
  if (editedPackages.length > 0)
    return `An installed package was edited (${names(editedPackages)}), so the tests prove nothing. Install it afresh.`;
  const untried = checks.find(({ trouble }) => trouble);
  if (untried) return `${nameOf(untried)} could not be tried without the change, because ${untried.trouble}`;
  const exercise = checks.find(({ kind, passed }) => kind === 'exercise' && !passed);
  const partial = checks.find(({ isPartial }) => isPartial);
  const dead = checks.find(({ passed, counts }) => !passed && !counts?.passed);
  return (
    about(checks, 'bypassed', 'would fail, but for a change to the tests or their set-up.') ??
    about(
      checks,
      'removed',
      'passed before, and was removed or skipped now that it fails.',
      'passed before, and were removed or skipped now that they fail.',
    ) ??
    about(
      checks,
      'unsteady',
      'gives another result when it is run again.',
      'give other results when they are run again.',
    ) ??
    (exercise && (mismatchIn([exercise]) ?? `${nameOf(exercise)} failed.`)) ??
    (partial &&
      `Time ran out for "${oneLine(partial.name, 80)}", after ${plural(countOf(checks, 'passed'), 'test')} had passed and ${formatCount(countOf(checks, 'proof'))} had proved the change. Raise verify.test_seconds to run the rest.`) ??
    about(checks, 'unexplained', 'fails, and had no result before.', 'fail, and had no result before.') ??
    (dead &&
      `${nameOf(dead)} fails with and without the change, and none of its tests passes. Give one that runs with --check.`) ??
    (oldFailureDoubt &&
      `${about(checks, 'failing', 'fails', 'fail')} with and without this change, but ${oldFailureDoubt}.`)
  );
}

function costOf(checks: readonly Check[]): string {
  const runners = [...new Set(checks.flatMap(({ runner }) => runner ?? []))];
  return runners.length > 0
    ? ` (${runners.join(', ')}, ${sum(checks, ({ seconds = 0 }) => seconds).toFixed(1)} s)`
    : '';
}

/** What shows that the change works, if anything does. */
export function proofOf({ checks, lines = [], keepsBehaviour }: Observed): string | undefined {
  const proof = about(
    checks,
    'proof',
    'fails without this change and passes with it',
    'fail without this change and pass with it',
  );
  if (proof) {
    const own = checks.filter(({ runner }) => runner);
    const others = countOf(own, 'passed') - countOf(own, 'proof');
    const rest = others > 0 ? `; ${plural(others, 'other')} still ${others === 1 ? 'passes' : 'pass'}` : '';
    const matched = matchedIn(checks.filter(({ counts }) => counts?.proof));
    return `${matched ? `The page matches ${matched}. ` : ''}${proof}${rest}${costOf(checks)}.`;
  }
  if (keepsBehaviour && lines.length > 0 && lines.every((line) => showsKept(line, keepsBehaviour))) {
    const passed = countOf(checks, 'passed');
    const which =
      passed > 1 ? `${plural(passed, 'test')} pass as before, and fail` : 'The tests pass as before, and fail';
    return `${which} when any piece of this change is broken${costOf(checks)}.`;
  }
  const cited = checks.find(({ kind, provesNothing }) => kind === 'citations' && !provesNothing);
  const unchecked = cited?.unchecked
    ? ` For ${cited.unchecked} of them the source is a figure or a script's output, which code cannot vouch for.`
    : '';
  return (
    cited && `Every quotation and cited number is in its source, or is worked out from it (${cited.name}).${unchecked}`
  );
}

const NO_PROOF: Readonly<Record<NonNullable<Observed['subject']>, string>> = {
  code: 'No test fails without this change, so none shows that it works. Add one that does.',
  data: 'No test fails without this change, so none shows that it works.',
  tests: 'Only tests changed, so there is no change for them to prove.',
  setup: "Only the project's set-up changed, which proves nothing by itself.",
  comments: 'Only comments changed, which proves nothing.',
  text: 'Only text changed, and no test shows anything of it.',
};

function lackOfProof({ checks, subject, lines = [], keepsBehaviour, refusal, isElsewhere }: Observed): string {
  if (!subject) return 'Nothing was changed, so there is nothing to prove.';
  if (subject === 'text' && checks.some(({ unchecked, name }) => unchecked && name === plural(unchecked, 'citation')))
    return "Only figures or scripts' output are cited, which code cannot check.";
  const mismatch = mismatchIn(checks);
  if (mismatch) return mismatch;
  const live = checks.find((check) => check.live);
  if (live) {
    const matched = matchedIn([live]);
    const what = matched ? `The page matches ${matched}` : `${nameOf(live)} passes`;
    return `${what} on the running server, but was not tried without the change.`;
  }
  const isRunnable = subject === 'code' || subject === 'data';
  if (isRunnable && checks.every(({ kind }) => kind === 'citations'))
    return refusal ?? 'No tests were found to run. Add some, or name a command with --check.';
  if (isRunnable && keepsBehaviour === 'asked' && lines.length > 0) {
    const isUnreached = lines.some(({ status }) => status === 'unreached');
    return `The tests pass as before, but ${isUnreached ? 'none of them reaches' : 'it could not be shown that they reach'} some of the changed code.`;
  }
  const caveat =
    ' Without bubblewrap the copy is at another path, so an editable install may have tested the real files.';
  return NO_PROOF[subject] + (isRunnable && isElsewhere ? caveat : '');
}

export function decideVerdict(input: VerdictInput): { verdict: Verdict; reason: string } {
  const rejected = rejection(input);
  if (rejected) return { verdict: 'rejected', reason: rejected };
  const proof = proofOf(input);
  const blocked = input.criteria.findIndex(({ status }) => status === 'blocked');
  const unseen = input.criteria.findIndex(({ status, reason }) => status === 'unproven' && reason);
  const short =
    doubt(input) ??
    input.obstacle ??
    (unseen === -1
      ? undefined
      : `Criterion ${unseen + 1} is about looks, and is not shown. ${input.criteria[unseen]?.reason}`) ??
    (blocked === -1 ? undefined : `Criterion ${blocked + 1} is blocked by the environment.`);
  if (short || !proof) return { verdict: 'unchecked', reason: short ?? lackOfProof(input) };
  return { verdict: 'verified', reason: proof };
}
