import { type Context, canRun, HeddleError, type RunRequest, servedFlags, settingsOf, vetoOf } from 'heddle/pack';
import { verifySettings } from './settings.ts';

const refused = (why: string) => new HeddleError('forbidden', why);

export async function refusalToClient(command: string, ctx: Context): Promise<string | undefined> {
  const shell = ctx.command('shell');
  const veto = shell && (await vetoOf({ command: shell, input: { command }, permissions: ['write'] }, ctx));
  return veto && `The check cannot run: ${veto.reason}`;
}

/** A check runs whatever the run's guards, as a person's own command. A client's gets no more than a call of the shell. */
export async function vetChecks(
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
  for (const command of checks) {
    const reason = await refusalToClient(command, ctx);
    if (reason) throw new HeddleError('vetoed', reason);
  }
}

/** Verification runs a request's checks with no gate, so a server's client may not choose them freely. */
export async function heldToServer<Request extends RunRequest>(request: Request, ctx: Context): Promise<Request> {
  const { input } = request;
  const served = servedFlags(ctx);
  const mustVerify = served.verify ?? (await ctx.settings(verifySettings)).enabled;
  if (mustVerify && input.verify === false) throw refused('Verification cannot be turned off on this server.');
  const clientsOwn = input.check.slice(served.check.length);
  if (clientsOwn.length > 0) await vetChecks(clientsOwn, served, ctx);
  return { ...request, input: { ...input, verify: input.verify ?? mustVerify } };
}
