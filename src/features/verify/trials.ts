// A command and an exercise, each as a check that can be run on the workspace or on a copy.

import {
  assessReach,
  type Context,
  CopiedFrom,
  currentSecrets,
  HeddleError,
  type Reach,
  seekConsent,
} from 'heddle/pack';
import { clip } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import type { Owner } from './exercise/camera.ts';
import type { Trial } from './experiment/lab.ts';
import { runSuite } from './runners/run-suite.ts';
import type { SuiteRun } from './runners/suite-run.ts';

const MAX_OUTPUT_LENGTH = 4000;

/** Where the run's own commands would run. A check runs code that a model wrote, so it gets no more than they do. */
async function reachFor(what: string, ctx: Context): Promise<Reach> {
  const { reach, permissions, ask, why = '' } = await assessReach(ctx, {});
  if (ctx.guards.noNetwork && permissions.includes('network'))
    throw new HeddleError('forbidden', 'Outside the sandbox it would have the network, which this run may not use.');
  const refusal =
    ask.length > 0 &&
    (await seekConsent(ctx, { command: 'check', input: { command: what }, permissions: ask, summary: why }));
  if (refusal) throw new HeddleError(refusal.code, refusal.reason);
  return reach;
}

/** On a copy that commands see at a path of its own, the workspace's path must not lead them back to the real files. */
function relocated(text: string, ctx: Context): string {
  const { root, isInPlace } = ctx.bound(CopiedFrom) ?? {};
  if (!root || isInPlace) return text;
  return text.replace(
    new RegExp(`(?<![\\w./-])${RegExp.escape(root)}(?![\\w.-])`, 'g'),
    () => ctx.place.workspace ?? '',
  );
}

/** The result of a check that is one test. */
const singleResult = (exitCode: number, output: string, seconds = 0): SuiteRun => ({
  runners: [],
  tests: [],
  broken: [],
  exitCode,
  output,
  seconds,
});

export function commandTrial(command: string, chosenBy: Trial['chosenBy']): Trial {
  // Consent to a check covers each tree that it is tried on.
  let reach: Reach | undefined;
  return {
    kind: 'command',
    name: command,
    chosenBy,
    definition: command,
    async run(options, ctx) {
      reach ??= await reachFor(command, ctx);
      return runSuite(relocated(command, ctx), { ...options, reach }, ctx);
    },
  };
}

export const exerciseTrial = (name: string, input: unknown, owner: Owner): Trial => ({
  kind: 'exercise',
  name,
  chosenBy: 'model',
  // A kept result would name another run's screenshots, and rest on pictures that are in no tree.
  definition: owner.runId && /"(looksLike|screenshot)":/.test(JSON.stringify(input)) ? [input, owner.runId] : input,
  async run(_options, ctx) {
    await reachFor(`the exercise "${name}"`, ctx);
    const steps = JSON.parse(JSON.stringify(input), (key, value) =>
      typeof value === 'string' && key !== 'looksLike' ? relocated(value, ctx) : value,
    );
    const started = performance.now();
    const { passed, report, views } = await (await import('./exercise/perform.ts')).performAgain(steps, owner, ctx);
    const output = clip((await currentSecrets(ctx)).hide(report), MAX_OUTPUT_LENGTH);
    return { ...singleResult(passed ? 0 : 1, output, (performance.now() - started) / 1000), views };
  },
});

/** Runs a check once, where `ctx` is. One that cannot run, or that takes too long, has not passed. */
export async function runOnce(trial: Trial, seconds: number, ctx: Context): Promise<SuiteRun> {
  try {
    const run = await trial.run({ seconds }, ctx);
    if (run.exitCode !== undefined) return run;
    return { ...run, output: `It was stopped after ${seconds} s (verify.check_seconds).\n${run.output}`.trim() };
  } catch (error) {
    ctx.signal.throwIfAborted();
    return { ...singleResult(1, `It could not run: ${messageOf(error)}`), exitCode: undefined };
  }
}
