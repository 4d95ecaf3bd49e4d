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
import { runCommand, runExercise } from './run-check.ts';

/** Where they run follows today's settings: consent that was given for the run has ended with it. */
export async function rerunChecks(input: { run: string; sandbox?: string; sandboxNetwork?: boolean }, outer: Context) {
  const run = await findRun(input.run, outer);
  const runId = run.id;
  const entries = await readHistory(await outer.require(Journal), runId);
  const { start, terms, assessment } = replay(entries);
  const inReceipt = (name: string) =>
    assessment?.receipt.checks.some((check) => check.kind === 'exercise' && check.name === name && check.passed);
  const exercises = latestExercises(historyOf(entries).actions).filter(({ name, passed }) =>
    assessment ? inReceipt(name) : passed,
  );
  const commands = terms.checks ?? [];
  const checks: Check[] = [];
  if (commands.length + exercises.length === 0) return { runId, checks };
  const { place } = placeOfRun(run, start, outer);
  if (place.workspace === null || !existsSync(place.workspace))
    throw new HeddleError(
      'not_ready',
      `This run's workspace, ${place.workspace}, is gone. Put it back to verify the run.`,
    );

  if (run.importedSeq) {
    const listed = [...commands, ...exercises.map(({ input }) => input)].map((what) => `\n${JSON.stringify(what)}`);
    const summary = `Run ${runId} was imported, so its file may have chosen what would run:${listed.join('')}\n`;
    const refusal = await seekConsent(outer, { command: 'runs verify', input, permissions: ['write'], summary });
    if (refusal) throw new HeddleError(refusal.code, refusal.reason);
  }

  const { altered = [] } = assessment?.receipt ?? {};
  if (altered.length > 0)
    outer.emit(
      warning(`This run changed ${altered.join(', ')}, which its checks rest on. They run on today's files alone.`),
    );
  const flags = { sandbox: { mode: input.sandbox, network: input.sandboxNetwork } };
  await using ctx = outer.scope({ place, settings: [{ values: flags, origin: () => 'A flag' }] });
  await (await ctx.require(snapshots)).step({ runId: `verify ${runId}`, step: 1 }, ctx, async () => {
    for (const command of commands) checks.push(await runCommand(command, ctx));
    for (const exercise of exercises) checks.push(await runExercise(exercise, ctx));
  });
  return { runId, checks };
}
