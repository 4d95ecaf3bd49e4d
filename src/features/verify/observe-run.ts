// Runs all that can be run of a run's work: the user's checks on the workspace, and the experiment on a copy.

import { assessReach, type Check, copies, Journal, type Run, snapshots, verifying, vetoOf } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { type Action, latestExercises } from './call-history.ts';
import { isCode } from './classify-files.ts';
import { checkOf } from './experiment/compare.ts';
import { experiment, type Observed, type Setup } from './experiment/experiment.ts';
import type { Trial } from './experiment/lab.ts';
import { withoutOwnPictures } from './looks/criteria.ts';
import { type Changed, changedBetween, changedFiles } from './run-changes.ts';
import { environmentFault } from './runners/environment-faults.ts';
import { testCommandIn } from './runners/find-command.ts';
import type { SuiteRun } from './runners/suite-run.ts';
import { type OnRunningServer, onRunningServer, portsOf } from './running-server.ts';
import { verifySettings } from './settings.ts';
import { commandTrial, exerciseTrial, runOnce } from './trials.ts';

const MAX_AGENT_COMMANDS = 3;
const MAX_EARLIER_TURNS = 100;

type Ran = Trial & { readonly result: SuiteRun };

/** As a step of the run, so that what they change can be undone. A read-only run's checks get a copy. */
async function runChecks({ id, ctx, state }: Run): Promise<Ran[]> {
  const { check_seconds: seconds } = await ctx.settings(verifySettings);
  const commands = state.terms.checks ?? [];
  await using copy =
    ctx.guards.readOnly && commands.length > 0 ? await (await ctx.require(copies)).copyWorkspace(ctx) : undefined;
  const ran: Ran[] = [];
  for (const trial of commands.map((command) => commandTrial(command, 'user'))) {
    ctx.emit(verifying(`Checking: ${oneLine(trial.name, 200)}`));
    const once = () => runOnce(trial, seconds, copy?.ctx ?? ctx);
    const result = await (copy
      ? once()
      : (await ctx.require(snapshots)).step({ runId: id, step: state.steps }, ctx, once));
    ran.push({ ...trial, result });
  }
  return ran;
}

/** Nobody asked for these commands, so they get no more than the model's own shell would get without asking. */
async function refusalOf(command: string, { ctx }: Run): Promise<string | undefined> {
  const shell = (await ctx.catalogue()).find(({ name }) => name === 'shell');
  if (!shell || ctx.guards.readOnly) return 'This run may run no command, so no test was run.';
  const { ask, why, permissions } = await assessReach(ctx, {});
  if (ask.length > 0) return `No test was run without consent. ${why} To allow one, name it with --check.`;
  const veto = await vetoOf({ command: shell, input: { command }, permissions: ['write', ...permissions] }, ctx);
  return veto && `No test was run: ${veto.reason}`;
}

/** The agent's exercises as trials, and by name, those that used a running server. */
async function agentsExercises(actions: readonly Action[], run: Run) {
  const owner = { ctx: run.ctx, session: run.state.start, runId: run.id };
  const trials: Trial[] = [];
  const live = new Map<string, OnRunningServer>();
  for (const exercise of latestExercises(actions)) {
    const { name, input } = exercise;
    if (portsOf(input).length > 0) live.set(name, await onRunningServer(exercise, actions, owner));
    const trial = live.has(name) ? live.get(name)?.trial : exerciseTrial(name, input, owner);
    if (trial) trials.push(trial);
  }
  return { trials, live };
}

function withExercises(
  observed: Observed,
  live: ReadonlyMap<string, OnRunningServer>,
  unlisted: readonly string[],
): Observed {
  const isLive = ({ kind, name }: Check) => kind === 'exercise' && live.has(name);
  const onCopies = observed.checks.filter(isLive);
  const settled = [...live].flatMap(
    ([name, { settle }]) => settle(onCopies.find((check) => check.name === name)) ?? [],
  );
  const checks = [...observed.checks.filter((check) => !isLive(check)), ...settled];
  return { ...observed, checks: checks.map((check) => withoutOwnPictures(check, unlisted)) };
}

/** The test commands and the exercises that the agent ran, the latest first. */
function agentsTests(actions: readonly Action[], exercises: readonly Trial[]): Pick<Setup, 'fallbacks' | 'extras'> {
  const commands = actions
    .flatMap(({ evidence }) => (evidence?.kind === 'command' && testCommandIn(evidence.command)) || [])
    .reverse();
  const latest = (texts: readonly string[]) => [...new Set(texts)].slice(0, MAX_AGENT_COMMANDS);
  return {
    fallbacks: latest(commands.map(({ whole }) => whole)),
    extras: [
      ...exercises.map((trial) => ({ ...trial, isDue: true })),
      ...latest(commands.map(({ command }) => command)).map((command) => ({
        ...commandTrial(command, 'model'),
        isDue: false,
      })),
    ],
  };
}

/** A package that an earlier turn edited is still edited. */
async function sessionStart({ ctx, state }: Run): Promise<number> {
  const turns = await (await ctx.require(Journal)).list({ sessionId: state.start.sessionId, limit: MAX_EARLIER_TURNS });
  return Math.min(Date.now(), ...turns.map(({ startedAt }) => Date.parse(startedAt)));
}

const commandEnds = async (run: Run): Promise<number[]> =>
  // The journal's times are rounded down to a millisecond, and those of files are not.
  (await run.entries()).flatMap(({ at, event }) =>
    event.type === 'tool.finished' && event.evidence?.kind === 'command' ? at + 1 : [],
  );

export interface RunWork {
  readonly actions: readonly Action[];
  readonly changed: readonly Changed[];
  /** Whether the checks are to be compared with the original files. */
  readonly compares: boolean;
  readonly keepsBehaviour: Setup['keepsBehaviour'];
}

/** Gives what was seen, and the run's files as the checks found them. */
export async function observeRun(
  run: Run,
  work: RunWork,
): Promise<{ observed: Observed; checked: readonly Changed[] }> {
  const { ctx } = run;
  const { actions, keepsBehaviour } = work;
  let checked = work.changed;
  let ran = await runChecks(run);
  let now = ran.length > 0 ? await changedFiles(run, actions) : checked;
  const havePassed = () => ran.every(({ result }) => result.exitCode === 0);
  // A formatter among them has made another tree, and it is the final one that counts.
  if (havePassed() && changedBetween(checked, now).some(({ shown }) => isCode(shown))) {
    checked = now;
    ran = await runChecks(run);
    now = await changedFiles(run, actions);
  }

  const plain: Check[] = ran.map((trial) => checkOf(trial, trial.result));
  // Only the original can say whether a missing program is the work's fault.
  const mayBeEnvironment = ran.some(
    ({ result }) => result.exitCode !== 0 && environmentFault(result)?.certain === false,
  );
  if (!work.compares || !(havePassed() || mayBeEnvironment))
    return { observed: { checks: plain, altered: [] }, checked };

  try {
    // What a merge brought stays on every tree, so that it proves nothing of the agent's own edits.
    const changes = now
      .filter(({ isBrought }) => !isBrought)
      .flatMap(({ shown: path, isOutput, isInWorkspace, versions }) => {
        const { before } = versions();
        if (before && !before.content && !isOutput) throw new Error(`the original of ${path} was too large to keep.`);
        return isInWorkspace && (!before || before.content) ? { path, before, isOutput } : [];
      });
    // What an imported file says that the agent ran, nobody here has agreed to run.
    const own = actions.filter(({ isImported }) => !isImported);
    const hasWork = changes.some(({ isOutput }) => !isOutput);
    const { trials, live } = await agentsExercises(hasWork ? own : [], run);
    const tests = hasWork && agentsTests(own, trials);
    const refusal = (command: string) => refusalOf(command, run);
    const times = { since: await sessionStart(run), commandEnds: await commandEnds(run) };
    const observed = await experiment({ changes, ...times, checks: ran, ...tests, refusal, keepsBehaviour }, ctx);
    const listed = new Set(actions.flatMap(({ files }) => files));
    const unlisted = now.flatMap(({ shown }) => (listed.has(shown) ? [] : shown));
    return { observed: withExercises(observed, live, unlisted), checked };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const refusal = `The change could not be tried on a copy: ${oneLine(messageOf(error), 300)}`;
    return { observed: { checks: plain, altered: [], subject: 'code', refusal, isUntried: true }, checked };
  }
}
