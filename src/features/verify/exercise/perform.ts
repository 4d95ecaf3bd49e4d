// Runs an exercise's steps in turn, and writes its report.
import {
  assessReach,
  Browser,
  type Context,
  connectToLocalServer,
  displayFor,
  HeddleError,
  Http,
  keepPicture,
  type PageView,
  type Reach,
  Runner,
} from 'heddle/pack';
import { clip, oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { inert } from '../../../lib/terminal.ts';
import { Camera, Mismatch, type Owner } from './camera.ts';
import { describeExpectations, StepFailure } from './expectations.ts';
import { Harness } from './harness.ts';
import { type ExerciseInput, exerciseInput } from './input.ts';
import { type Planned, plan, runningPorts } from './plan.ts';
import { PAGE_KINDS, screenshotOf } from './steps/page.ts';

const MAX_SECONDS = 600;
/** Room for a whole screen. */
const MAX_SHOWN = 2400;
const LINES_AT_EACH_END = 30;

interface StepResult {
  readonly description: string;
  readonly status: 'passed' | 'failed' | 'skipped';
  /** What was expected and what was seen, if it failed. */
  readonly failure?: string;
  /** How the page compares with a picture, if it passed. */
  readonly remark?: string;
}

export interface Result {
  readonly name: string;
  readonly passed: boolean;
  readonly steps: readonly StepResult[];
  readonly report: string;
  readonly views?: readonly PageView[];
}

interface Options {
  readonly reach: Reach;
  readonly owner: Owner;
  /** Seeks consent for a server that is the user's. */
  ask?(port: number): Promise<unknown>;
}

function describeStep({ kind, step }: Planned): string {
  const expectations = describeExpectations(step).join(', ');
  return oneLine(kind.describe(step), 160) + (expectations && ` → ${expectations}`);
}

function bothEnds(text: string): string {
  const lines = text.trimEnd().split('\n');
  const extra = lines.length - 2 * LINES_AT_EACH_END;
  if (extra > 1) lines.splice(LINES_AT_EACH_END, extra, `[… ${extra} lines left out …]`);
  return clip(lines.join('\n'), MAX_SHOWN);
}

/** A margin sets what a program wrote apart from what Heddle says. */
function describeFailure({ message, seen }: StepFailure): string {
  const sections = Object.entries(seen).map(([title, text]) =>
    text.trim() ? `${title}:\n${inert(bothEnds(text)).replace(/^/gm, '| ')}` : `${title} is empty.`,
  );
  return [message, ...sections].join('\n');
}

function writeReport(name: string, steps: readonly StepResult[]): string {
  const failedAt = steps.findIndex(({ status }) => status === 'failed') + 1;
  const verdict = failedAt ? `failed at step ${failedAt} of ${steps.length}` : 'passed';
  const lines = steps
    .filter(({ status }) => status !== 'skipped')
    .flatMap(({ description, failure, remark }, index) =>
      failure
        ? [`${index + 1}. FAILED ${description}`, failure]
        : [`${index + 1}. ok ${description}`, remark ?? []].flat(),
    );
  return inert([`Exercise "${oneLine(name, 200)}" ${verdict}.`, ...lines].join('\n'));
}

/** A server that is not there says nothing of the work, so it is an error and no failure. */
async function requireServer(port: number, ctx: Context): Promise<void> {
  try {
    (await connectToLocalServer(port, ctx)).destroy();
  } catch (error) {
    const problem = `Nothing was run, because no server was reached on port ${port}. ${messageOf(error)}`;
    throw new HeddleError('not_listening', `${problem} A "serve" step starts one.`);
  }
}

export async function perform(
  { name, steps }: ExerciseInput,
  { reach, owner, ask }: Options,
  ctx: Context,
): Promise<Result> {
  const planned = plan(steps);
  const camera = await Camera.open(steps, owner);
  const ports = runningPorts(steps);
  for (const port of ports) {
    await ask?.(port);
    await requireServer(port, ctx);
  }
  const overdue = AbortSignal.timeout(MAX_SECONDS * 1000);
  await using harness = new Harness(
    await ctx.require(Runner),
    await ctx.require(Http),
    reach,
    AbortSignal.any([ctx.signal, overdue]),
  );
  harness.camera = camera;
  for (const port of ports) harness.running.set(port, () => connectToLocalServer(port, ctx));
  // Started or not, so that an exercise behaves the same when it is replayed.
  harness.env = await (await displayFor(ctx, reach))?.envFor({ lasting: true }, ctx);
  // Before any step, so that the lack of a browser is never hidden behind a step that fails.
  if (planned.some(({ kind }) => PAGE_KINDS.includes(kind)))
    harness.page = await (await ctx.require(Browser)).newPage({ localOnly: true });
  const results: StepResult[] = planned.map((each) => ({ description: describeStep(each), status: 'skipped' }));
  for (const [index, { kind, step }] of planned.entries()) {
    const description = describeStep({ kind, step });
    let isOver = false;
    camera.remark = undefined;
    const taken = camera.views.length;
    try {
      await kind.perform(step, harness, step.timeoutSeconds ?? kind.seconds);
      results[index] = { description, status: 'passed', remark: camera.remark };
    } catch (error) {
      ctx.signal.throwIfAborted();
      const unmet = overdue.aborted
        ? new StepFailure(`An exercise may take ${MAX_SECONDS} s in all. Split it.`)
        : error;
      if (!(unmet instanceof StepFailure)) throw error;
      results[index] = { description, status: 'failed', failure: describeFailure(unmet) };
      isOver = !(unmet instanceof Mismatch);
    }
    const isWanted = owner.isCall && PAGE_KINDS.includes(kind) && camera.views.length === taken;
    const picture = isWanted && (await screenshotOf(harness));
    if (picture) keepPicture(picture, `${index + 1}. ${isOver ? 'FAILED ' : ''}${description}`, ctx);
    if (isOver) break;
  }
  const views = owner.runId && camera.views.length > 0 ? camera.views : undefined;
  const passed = results.every(({ status }) => status === 'passed');
  return { name, passed, steps: results, report: writeReport(name, results), views };
}

/** What cannot be run throws, because a failure on the original files counts in an exercise's favour. */
export const performAgain = async (raw: unknown, owner: Owner, ctx: Context) => {
  const { data: input, error } = exerciseInput().safeParse(raw);
  if (!input) {
    const problems = error.issues.map(({ path, message }) => `"${path.join('.')}": ${message}.`);
    throw new HeddleError('invalid_input', `That is not an exercise. ${problems.slice(0, 5).join(' ')}`);
  }
  const { reach, ask, why } = await assessReach(ctx, {});
  // No gate stands before this, so nobody has been asked.
  if (ask.length > 0) throw new HeddleError('not_ready', `The exercise "${input.name}" was not run again. ${why}`);
  return perform(input, { reach, owner }, ctx);
};
