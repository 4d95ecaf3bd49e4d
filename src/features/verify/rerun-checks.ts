import { existsSync } from 'node:fs';
import {
  type Check,
  type Context,
  findRun,
  HeddleError,
  Journal,
  placeOfRun,
  readHistory,
  replay,
  seekConsent,
  snapshots,
  warning,
} from 'heddle/pack';
import { historyOf, latestExercises } from './call-history.ts';
import { checkOf } from './experiment/compare.ts';
import type { SuiteRun } from './runners/suite-run.ts';
import { withServer } from './running-server.ts';
import { verifySettings } from './settings.ts';
import { commandTrial, exerciseTrial, runOnce } from './trials.ts';

/** A test that failed before the run did not count against it then, and so does not now. */
function withOldFailures(check: Check, { tests, broken }: SuiteRun, earlier: readonly Check[]): Check {
  const known = earlier.find(({ name }) => name === check.name)?.tests ?? [];
  const failed = [
    ...tests.flatMap(({ id, status }) => (status === 'failed' ? id : [])),
    ...broken.map(({ group }) => group),
  ];
  const old = known.filter(({ name, finding }) => finding === 'failing' && failed.includes(name));
  if (!check.exitCode || old.length === 0 || !failed.every((id) => old.some(({ name }) => name === id))) return check;
  return { ...check, tests: old, counts: { failing: old.length } };
}

/** Where they run follows today's settings: consent that was given for the run has ended with it. */
export async function rerunChecks(input: { run: string; sandbox?: string; sandboxNetwork?: boolean }, outer: Context) {
  const run = await findRun(input.run, outer);
  const runId = run.id;
  const entries = await readHistory(await outer.require(Journal), runId);
  const { start, terms, assessment } = replay(entries);
  const inReceipt = (name: string) =>
    assessment?.receipt.checks.find((check) => check.kind === 'exercise' && check.name === name && check.passed);
  const exercises = latestExercises(historyOf(entries)).filter(({ name, passed }) =>
    assessment ? inReceipt(name) : passed,
  );
  const found =
    assessment?.receipt.checks.filter(({ kind, chosenBy }) => kind === 'command' && chosenBy !== 'user') ?? [];
  const commands = [
    ...(terms.checks ?? []).map((command) => commandTrial(command, 'user')),
    ...found.map(({ name, chosenBy }) => commandTrial(name, chosenBy)),
  ];
  const checks: Check[] = [];
  if (commands.length + exercises.length === 0) return { runId, checks };
  const { place } = placeOfRun(run, start, outer);
  if (place.workspace === null || !existsSync(place.workspace))
    throw new HeddleError(
      'not_ready',
      `This run's workspace, ${place.workspace}, is gone. Put it back to verify the run.`,
    );

  const flags = { sandbox: { mode: input.sandbox, network: input.sandboxNetwork } };
  await using ctx = outer.scope({ place, settings: [{ values: flags, origin: () => 'A flag' }] });
  const trials = [
    ...commands,
    ...exercises.map(({ name, input }) => {
      const server = inReceipt(name)?.server;
      return exerciseTrial(name, server ? withServer(input, server) : input, { ctx, session: start });
    }),
  ];
  if (run.importedSeq) {
    const listed = trials.map(({ definition }) => `\n${JSON.stringify(definition)}`);
    const summary = `Run ${runId} was imported, so its file may have chosen what would run:${listed.join('')}\n`;
    const refusal = await seekConsent(outer, { command: 'runs verify', input, permissions: ['write'], summary });
    if (refusal) throw new HeddleError(refusal.code, refusal.reason);
  }

  const { altered = [] } = assessment?.receipt ?? {};
  if (altered.length > 0)
    outer.emit(
      warning(`This run changed ${altered.join(', ')}, which its checks rest on. They run on today's files alone.`),
    );
  const { check_seconds: seconds } = await ctx.settings(verifySettings);
  await (await ctx.require(snapshots)).step({ runId: `verify ${runId}`, step: 1 }, ctx, async () => {
    for (const trial of trials) {
      const result = await runOnce(trial, seconds, ctx);
      checks.push(withOldFailures(checkOf(trial, result), result, found));
    }
  });
  return { runId, checks };
}
