import {
  type Context,
  canRun,
  HeddleError,
  isRemote,
  type RunRequest,
  servedFlags,
  settingsOf,
  vetoOf,
} from 'heddle/pack';
import { historyOf, latestExercises } from './call-history.ts';
import { verifySettings } from './settings.ts';

const refused = (why: string) => new HeddleError('forbidden', why);

/** A check runs whatever the run's guards, as a person's own command. A client's gets no more than a call of the shell. */
async function vetChecks(
  checks: readonly string[],
  served: ReturnType<typeof servedFlags>,
  ctx: Context,
): Promise<void> {
  if (served.readOnly || ctx.place.readOnly)
    throw refused('This server is read-only, so a request cannot name a "check" to run.');
  await using asRun = ctx.scope({
    caller: 'model',
    guards: { noNetwork: !served.network },
    settings: [settingsOf(served)],
  });
  if (!served.queue && !(await canRun(asRun, 'check')))
    throw refused(
      'This server can run no command, so a request cannot name a "check". "heddle doctor" says what it lacks.',
    );
  const shell = ctx.command('shell');
  for (const command of checks) {
    const veto = shell && (await vetoOf({ command: shell, input: { command }, permissions: ['write'] }, ctx));
    if (veto) throw new HeddleError(veto.code, `The check cannot run: ${veto.reason}`);
  }
}

async function heldToServer<Request extends RunRequest>(request: Request, ctx: Context): Promise<Request> {
  const { input } = request;
  const served = servedFlags(ctx);
  const mustVerify = served.verify ?? (await ctx.settings(verifySettings)).enabled;
  if (mustVerify && input.verify === false) throw refused('Verification cannot be turned off on this server.');
  const clientsOwn = input.check.slice(served.check.length);
  if (clientsOwn.length > 0) await vetChecks(clientsOwn, served, ctx);
  return { ...request, input: { ...input, verify: input.verify ?? mustVerify } };
}

/** A failing exercise is run again before the verdict, which a run that has its answer reaches only for a new check. */
const wouldRerunExercise = ({ state, input, entries }: Extract<RunRequest, { kind: 'resume' }>): boolean =>
  (state.stopped?.stop !== 'answered' || input.check.length > 0) &&
  latestExercises(historyOf(entries).actions).some(({ passed }) => !passed);

/** Verification runs commands with no gate, so a server's client and an imported file may not choose them freely. */
export async function admit(request: RunRequest, ctx: Context): Promise<RunRequest> {
  if (request.kind === 'resume' && request.imported && wouldRerunExercise(request)) {
    const advice = `To go on, start a turn with: heddle run --session ${request.record.sessionId} "…"`;
    throw new HeddleError(
      'invalid_input',
      `Run ${request.runId} was imported, and resuming it would run an exercise from its file. ${advice}`,
    );
  }
  return isRemote(ctx.caller) ? heldToServer(request, ctx) : request;
}
