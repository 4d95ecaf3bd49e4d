import {
  type Check,
  type Citation,
  currentSecrets,
  defineService,
  type Finishing,
  type Review,
  type Run,
  unjudged,
  verifying,
} from 'heddle/pack';
import { plural } from '../../lib/format.ts';
import { type Action, actionsOf } from './call-history.ts';
import { isCode, isProse, isTest } from './classify-files.ts';
import type { Observed } from './experiment/experiment.ts';
import { judge } from './judge.ts';
import { userPictures } from './looks/references.ts';
import { disputeIn, objectionTo } from './objections.ts';
import { observeRun } from './observe-run.ts';
import { type Planner, userWords } from './planner.ts';
import { type Changed, changedFiles, lateChanges } from './run-changes.ts';
import { verifySettings } from './settings.ts';
import { decideVerdict, type VerdictInput } from './verdict.ts';

/** What the last answer was assessed on. An answer that follows it with no call between needs nothing run again. */
const lastSeen = defineService('run', () => new Map<string, Awaited<ReturnType<typeof observeRun>>>());

/** Citations show what a source says. They show nothing if the run wrote that source, or of whether code or data works. */
function citationCheck(citations: readonly Citation[], work: readonly Changed[]): Check[] {
  if (citations.length === 0) return [];
  const problems = citations.flatMap((citation) => (citation.supported ? [] : citation.problem));
  const isSound = (citation: Citation) =>
    citation.supported && !citation.stale && !work.some(({ shown }) => shown === citation.source);
  // Code can neither read a figure nor vouch for a script, so a citation of either counts neither way.
  const unchecked = citations.filter((it) => it.supported && (it.figure || it.computed)).length;
  return [
    {
      kind: 'citations',
      name: plural(citations.length, 'citation'),
      chosenBy: 'model',
      passed: problems.length === 0,
      output: problems.join('\n'),
      provesNothing:
        work.some(({ shown }) => !isProse(shown)) || !citations.every(isSound) || unchecked === citations.length,
      unchecked: unchecked || undefined,
    },
  ];
}

/** A program writes its output when it is run, so of a command's changes only those to code count as the last. */
function commandsSinceLastChange(actions: readonly Action[]) {
  const last = actions.findLastIndex(({ files, evidence }) => files.some((file) => !evidence || isCode(file)));
  return actions
    .slice(actions[last]?.evidence ? last : last + 1)
    .flatMap(({ step, evidence }) =>
      evidence?.kind === 'command' ? { step, command: evidence.command, exitCode: evidence.exitCode } : [],
    );
}

/** Why the work cannot be verified, whatever its tests show. */
function obstacleTo({ state }: Run, { stop }: Finishing, { refusal }: Observed): string | undefined {
  if (stop !== 'answered') return 'The run stopped before its work was judged.';
  if (!state.terms.verify) return 'Verification was off.';
  if (state.plan?.failed) return 'No criteria could be written.';
  // An exercise may prove a change, but only the project's tests can show what it broke.
  return state.terms.checks?.length ? undefined : refusal;
}

/** Runs the checks, has the criteria judged, and records the verdict. It gives what should go back to the agent, if anything. */
export async function assess(run: Run, finishing: Finishing, planner: Planner): Promise<Review | undefined> {
  const { ctx } = run;
  const { terms, attempt } = run.state;
  // A run that has made no call may not have waited for the secret files to be found, and a check may print one.
  if (terms.checks?.length) await currentSecrets(ctx);
  const actions = await actionsOf(run);
  const changed = await changedFiles(run, actions);
  const work = changed.filter(({ isOutput, isBrought }) => !isOutput && !isBrought);
  const hasWork = work.length > 0;
  const isVerified = hasWork && !!terms.verify && finishing.stop === 'answered';
  const citations = citationCheck(attempt.reviewed?.citations ?? [], work);
  if (!isVerified && !terms.checks?.length && citations.length === 0) return undefined;

  const intent = isVerified ? planner.update(run).then(() => run.state.plan?.intent ?? 'change') : undefined;
  const touchesOldCode = work.some(({ shown, existed }) => existed && (isCode(shown) || isTest(shown)));
  const isErrand = !terms.checks?.length && !touchesOldCode && (await intent) === 'errand';
  const isProtected = (await ctx.settings(verifySettings)).protect.length > 0;
  const compares = terms.checks?.length ? !!terms.verify || isProtected : isVerified && !isErrand;
  const seen = await ctx.require(lastSeen);
  const key = JSON.stringify([actions.length, work.map(({ lastChange }) => lastChange), userWords(run).length]);
  const isRepeated = seen.has(key);
  const keepsBehaviour = async () => (await intent) === 'refactor' && 'asked';
  const { observed, checked } =
    seen.get(key) ?? (await observeRun(run, { actions, changed, compares, keepsBehaviour }));
  seen.set(key, { observed, checked });

  const dispute = disputeIn(finishing.answer);
  const asked = { changed: work.map(({ shown }) => shown), wantsProof: (await intent) === 'change', actions };
  const objection = finishing.mayRetry && !dispute && !isRepeated ? await objectionTo(observed, asked, run) : undefined;

  const criteria = isVerified ? (run.state.plan?.criteria ?? []) : [];
  let input: VerdictInput = {
    ...observed,
    subject: hasWork ? observed.subject : undefined,
    checks: [...observed.checks, ...citations],
    criteria: unjudged(criteria),
    obstacle: obstacleTo(run, finishing, observed),
  };
  if (criteria.length > 0 && !objection && decideVerdict(input).verdict !== 'rejected') {
    ctx.emit(verifying('Judging the work against its criteria'));
    const files = work.map(({ shown, versions }) => ({ path: shown, ...versions() }));
    const looks = run.state.plan?.looks;
    const pictures = await userPictures(run.state.start, ctx);
    const record = { id: run.id, actions, answer: finishing.answer, step: run.state.steps, pictures };
    input = {
      ...input,
      ...(await judge({ words: userWords(run), criteria, looks, files, observed: input, run: record }, ctx)),
    };
  }
  if (decideVerdict(input).verdict === 'verified')
    input = { ...input, obstacle: await lateChanges(run, actions, checked) };

  const { verdict, reason } = decideVerdict(input);
  const { checks, altered, lines, specialCases } = input;
  const hidesFailure = checks.some(({ counts }) => counts?.bypassed || counts?.removed);
  const isWorthTelling =
    verdict !== 'unchecked' || terms.checks?.length || citations.length > 0 || dispute || hidesFailure;
  if ((await intent) === 'errand' && !isWorthTelling) return undefined;
  const commands = commandsSinceLastChange(actions);
  const receipt = { reason, criteria: input.criteria, checks, commands, altered, lines, specialCases, dispute };
  run.record({ type: 'assessed', verdict, receipt });
  return objection;
}
