import {
  assessReach,
  Browser,
  type Context,
  displayFor,
  HeddleError,
  Http,
  type keepPicture,
  type Reach,
  Runner,
} from 'heddle/pack';
import { type ExerciseInput, exerciseInput } from './input.ts';
import { Unmet } from './kind.ts';
import { PAGE_KINDS, screenshotOf } from './page.ts';
import { plan } from './plan.ts';
import { describeFailure, describeStep, type StepResult, writeReport } from './report.ts';
import { Stage } from './stage.ts';

const MAX_SECONDS = 600;

export interface Result {
  readonly name: string;
  readonly passed: boolean;
  readonly steps: readonly StepResult[];
  readonly report: string;
}

export async function perform(
  { name, steps }: ExerciseInput,
  reach: Reach,
  ctx: Context,
  keep?: typeof keepPicture,
): Promise<Result> {
  const planned = plan(steps);
  const overdue = AbortSignal.timeout(MAX_SECONDS * 1000);
  await using stage = new Stage(
    await ctx.require(Runner),
    await ctx.require(Http),
    reach,
    AbortSignal.any([ctx.signal, overdue]),
  );
  // Started or not, so that an exercise behaves the same when it is replayed.
  stage.env = await (await displayFor(ctx, reach))?.envFor({ lasting: true }, ctx);
  // Before any step, so that the lack of a browser is never hidden behind a step that fails.
  if (planned.some(({ kind }) => PAGE_KINDS.includes(kind)))
    stage.page = await (await ctx.require(Browser)).newPage({ localOnly: true });
  const results: StepResult[] = planned.map((each) => ({ description: describeStep(each), status: 'skipped' }));
  for (const [index, { kind, step }] of planned.entries()) {
    const description = describeStep({ kind, step });
    try {
      await kind.perform(step, stage, step.timeoutSeconds ?? kind.seconds);
      results[index] = { description, status: 'passed' };
    } catch (error) {
      ctx.signal.throwIfAborted();
      const unmet = overdue.aborted ? new Unmet(`An exercise may take ${MAX_SECONDS} s in all. Split it.`) : error;
      if (!(unmet instanceof Unmet)) throw error;
      results[index] = { description, status: 'failed', failure: describeFailure(unmet) };
    }
    const hasFailed = results[index].status === 'failed';
    const picture = keep && PAGE_KINDS.includes(kind) && (await screenshotOf(stage));
    if (picture) await keep(picture, `${index + 1}. ${hasFailed ? 'FAILED ' : ''}${description}`, ctx);
    if (hasFailed) break;
  }
  const passed = results.every(({ status }) => status === 'passed');
  return { name, passed, steps: results, report: writeReport(name, results) };
}

/** What cannot be run throws, because a failure on the original files counts in an exercise's favour. */
export const performAgain = async (raw: unknown, ctx: Context) => {
  const { data: input, error } = exerciseInput().safeParse(raw);
  if (!input) {
    const problems = error.issues.map(({ path, message }) => `"${path.join('.')}": ${message}.`);
    throw new HeddleError('invalid_input', `That is not an exercise. ${problems.slice(0, 5).join(' ')}`);
  }
  const { reach, ask, why } = await assessReach(ctx, {});
  // No gate stands before this, so nobody has been asked.
  if (ask.length > 0) throw new HeddleError('not_ready', `The exercise "${input.name}" was not run again. ${why}`);
  return perform(input, reach, ctx);
};
