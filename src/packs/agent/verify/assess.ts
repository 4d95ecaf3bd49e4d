import { type Check, notice, renderPrompt, type Stop, warning } from '../../../contracts/index.ts';
import { messageOf } from '../../../kernel/index.ts';
import { oneLine } from '../../../text/clip.ts';
import { indent } from '../../../text/format.ts';
import { unjudged } from '../result.ts';
import type { Run } from '../run.ts';
import { caseFor } from './case.ts';
import { citationCheck, exerciseChecks, userChecks } from './checks.ts';
import { lastDoubt } from './doubts.ts';
import { type Facts, gatherFacts } from './evidence.ts';
import { isCode } from './files.ts';
import { dueHold } from './holds.ts';
import { judge } from './judge.ts';
import { decideVerdict, type Grounds } from './verdict.ts';
import { type Weighed, weigh } from './weigh.ts';

/** How often each kind of fault goes back to the agent. */
const MOST_OBJECTIONS = { checks: 2, originals: 1, judge: 2 } as const;

interface Objection {
  readonly by: string;
  readonly objection: string;
}

/** Why the criteria are not put to the judge, if they are not. */
function whyUnjudged({ log: { state } }: Run, stop: Stop): string | undefined {
  if (stop !== 'answered') return 'The run stopped before its work was judged.';
  if (!state.terms.verify) return 'Verification was off, so there were no criteria.';
  if (state.plan?.failed) return 'No criteria could be written.';
  return state.plan?.criteria.length ? undefined : 'There was nothing to verify.';
}

async function judgeCriteria(
  run: Run,
  facts: Facts,
  checks: readonly Check[],
): Promise<{ criteria?: Weighed[]; doubt?: string }> {
  const { ctx, log } = run;
  const texts = log.state.plan?.criteria ?? [];
  ctx.emit(notice('Judging the work against its criteria'));
  try {
    const findings = await judge(await caseFor(run, facts, checks), texts.length, ctx);
    return { criteria: findings.map((finding, i) => weigh(texts[i] ?? '', finding, facts, log.state.steps)) };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const doubt = `The judge failed: ${oneLine(messageOf(error), 300)}`;
    ctx.emit(warning(doubt));
    return { doubt };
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
  { checks, alteredGuarded }: Grounds,
  criteria: readonly Weighed[],
  facts: Facts,
  { ctx, log }: Run,
): Promise<Objection | undefined> {
  const raise = async (by: keyof typeof MOST_OBJECTIONS, prompt: string, values: Record<string, string>) =>
    (log.state.objections[by] ?? 0) < MOST_OBJECTIONS[by]
      ? { by, objection: await renderPrompt(ctx, prompt, values) }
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
  const { state } = run.log;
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
  const { criteria = unjudged(state), doubt = skipped } = mayPass ? await judgeCriteria(run, facts, checks) : {};

  const grounds = { criteria, checks, alteredGuarded, doubt };
  const objection = mayRetry ? await objectionTo(grounds, criteria, facts, run) : undefined;
  const looksVerified = decideVerdict(grounds).verdict === 'verified';
  const { verdict, reason } = decideVerdict(
    looksVerified ? { ...grounds, doubt: await lastDoubt(run, checked, facts) } : grounds,
  );
  const receipt = {
    reason,
    criteria: criteria.map(({ text, status, reason, steps }) => ({ text, status, reason, steps })),
    checks,
    commands: facts.commands,
    altered: facts.altered.map(({ shown }) => shown),
  };
  run.log.record({ type: 'assessed', verdict, receipt });
  return objection;
}
