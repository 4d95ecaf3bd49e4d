import {
  type Check,
  currentSecrets,
  notice,
  type Review,
  type Run,
  renderPrompt,
  type Stop,
  unjudged,
  warning,
} from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { indent } from '../../lib/format.ts';
import { dueHold } from './ask-for-evidence.ts';
import { type CheckedFinding, checkFinding } from './check-findings.ts';
import { citationCheck, exerciseChecks, userChecks } from './checks.ts';
import { isCode } from './classify-files.ts';
import { type Facts, gatherFacts } from './facts.ts';
import { judge } from './judge.ts';
import { judgeInputFor } from './judge-input.ts';
import { lateObstacle } from './late-changes.ts';
import { decideVerdict, type VerdictInput } from './verdict.ts';

/** How often each kind of fault goes back to the agent. */
const MAX_OBJECTIONS = { checks: 2, originals: 1, judge: 2 } as const;

type Objection = Pick<Review, 'by' | 'objection' | 'mustCall'>;

/** Why the criteria are not put to the judge, if they are not. */
function whyUnjudged({ state }: Run, stop: Stop): string | undefined {
  if (stop !== 'answered') return 'The run stopped before its work was judged.';
  if (!state.terms.verify) return 'Verification was off, so there were no criteria.';
  if (state.plan?.failed) return 'No criteria could be written.';
  return state.plan?.criteria.length ? undefined : 'There was nothing to verify.';
}

async function judgeCriteria(
  run: Run,
  facts: Facts,
  checks: readonly Check[],
): Promise<{ criteria?: CheckedFinding[]; obstacle?: string }> {
  const { ctx } = run;
  const texts = run.state.plan?.criteria ?? [];
  ctx.emit(notice('Judging the work against its criteria'));
  try {
    const findings = await judge(await judgeInputFor(run, facts, checks), texts.length, ctx);
    return { criteria: findings.map((finding, i) => checkFinding(texts[i] ?? '', finding, facts, run.state.steps)) };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const obstacle = `The judge failed: ${oneLine(messageOf(error), 300)}`;
    ctx.emit(warning(obstacle));
    return { obstacle };
  }
}

const describeFailures = (checks: readonly Check[]) =>
  checks
    .map(
      ({ name, exitCode, passed, output }) =>
        `The check "${name}" failed${exitCode && !passed ? ` with exit code ${exitCode}` : ''}:\n${indent(output || '(no output)')}`,
    )
    .join('\n');

async function objectionTo(
  { checks, alteredGuarded }: VerdictInput,
  criteria: readonly CheckedFinding[],
  facts: Facts,
  run: Run,
): Promise<Objection | undefined> {
  const { ctx } = run;
  const raise = async (by: keyof typeof MAX_OBJECTIONS, prompt: string, values: Record<string, string>) =>
    (run.state.objections[by] ?? 0) < MAX_OBJECTIONS[by]
      ? // Words cannot make a check pass, and a small model would only say the same again.
        { by, objection: await renderPrompt(ctx, prompt, values), mustCall: by === 'checks' || undefined }
      : undefined;
  const commands = checks.filter(({ kind }) => kind === 'command');
  const failed = commands.filter(({ passed }) => !passed);
  if (failed.length > 0)
    return raise('checks', 'verify.failed', {
      failures: describeFailures(failed),
      changed: facts.changed.map(({ shown }) => shown).join(', '),
    });
  const weakened = commands.filter(({ passedOnOriginals }) => passedOnOriginals === false);
  if (weakened.length > 0 && alteredGuarded)
    return raise('originals', 'verify.weakened', {
      files: facts.altered.map(({ shown }) => shown).join(', '),
      failures: describeFailures(weakened),
    });
  const reasons = criteria.flatMap(({ text, status, outdated, reason }) =>
    status === 'unmet' || outdated ? `- ${text} ${reason}` : [],
  );
  return reasons.length > 0 ? raise('judge', 'verify.rejected', { reasons: reasons.join('\n') }) : undefined;
}

/** Runs the checks, has the criteria judged, and records the verdict. It gives what should go back to the agent, if anything. */
export async function assess(
  run: Run,
  { stop, mayRetry }: { stop: Stop; mayRetry?: boolean },
): Promise<Objection | undefined> {
  const { state } = run;
  // A run that has made no call may not have waited for the secret files to be found, and a check may print one.
  if (state.terms.checks?.length) await currentSecrets(run.ctx);
  const facts = await gatherFacts(run);
  const skipped = whyUnjudged(run, stop);
  const hold = mayRetry && state.terms.verify && (await dueHold(run, facts));
  if (hold) return hold;

  const { checks: commands, checked } = await userChecks(run, facts);
  const changedCode = facts.changed.some(({ shown }) => isCode(shown));
  const citations = citationCheck(state.attempt.reviewed?.citations ?? [], facts, changedCode);
  const alteredGuarded = facts.altered.some(({ guarded }) => guarded);
  const mayPass =
    !skipped &&
    decideVerdict({ criteria: [], checks: [...commands, ...citations], alteredGuarded }).verdict !== 'rejected';
  // Where the user's checks have passed, the verdict does not rest on the model's exercises.
  const exercises = await exerciseChecks(run, facts, { relied: mayPass && commands.length === 0 });
  const checks = [...commands, ...exercises, ...citations];
  const { criteria = unjudged(state), obstacle = skipped } = mayPass ? await judgeCriteria(run, facts, checks) : {};

  const input = { criteria, checks, alteredGuarded, obstacle };
  const objection = mayRetry ? await objectionTo(input, criteria, facts, run) : undefined;
  const looksVerified = decideVerdict(input).verdict === 'verified';
  const { verdict, reason } = decideVerdict(
    looksVerified ? { ...input, obstacle: await lateObstacle(run, checked, facts) } : input,
  );
  const receipt = {
    reason,
    criteria: criteria.map(({ text, status, reason, steps }) => ({ text, status, reason, steps })),
    checks,
    commands: facts.commands,
    altered: facts.altered.map(({ shown }) => shown),
  };
  run.record({ type: 'assessed', verdict, receipt });
  return objection;
}
